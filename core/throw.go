package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A thrown is one throw, in a list of them. Without memory for one, only its message is lost.
type thrown struct {
	next    *thrown
	code    int64
	message *byte
}

func newThrown(code int64, message *byte) *thrown {
	t := mem.New[thrown]()
	if t != nil {
		t.code, t.message = code, mem.NewCText(mem.CText(message))
	}
	return t
}

// free takes a whole list.
func (t *thrown) free() {
	for t != nil {
		t = t.freeFirst()
	}
}

func (t *thrown) freeFirst() (rest *thrown) {
	rest = t.next
	mem.Free(t.message)
	mem.Free(t)
	return rest
}

// A throwList keeps throws in order.
type throwList struct{ first, last *thrown }

func (l *throwList) add(t *thrown) {
	if t == nil {
		return
	}
	if l.first == nil {
		l.first = t
	} else {
		l.last.next = t
	}
	for l.last = t; l.last.next != nil; {
		l.last = l.last.next
	}
}

// Throw makes the newest throw the task's outcome. Earlier ones follow it in the list.
func (c *Carrier) Throw(code int64, message *byte, drop uintptr) *Fiber {
	if f := c.Current; f.task != nil {
		home := c.lockHome(f.task)
		if f.task.extra != nil || drop != 0 && c.addExtra(f.task) != nil {
			f.task.extra.dropThrown = drop
		}
		c.release(&home.lock)
		if t := newThrown(code, message); t != nil {
			t.next, f.throws = f.throws, t
		}
		f.returned, f.special, f.value, f.failure = true, true, code, status.Thrown
	}
	return c.reply(code)
}

func (f *Fiber) catch(t *thrown) {
	f.forgetCaught()
	f.caught, f.special = t, true
}

func (f *Fiber) forgetCaught() {
	f.caught.free()
	f.caught = nil
}

// ThrownMessage gives 0 for no message.
func (c *Carrier) ThrownMessage() *Fiber {
	if t := c.Current.caught; t != nil {
		return c.reply(int64(mem.Address(t.message)))
	}
	return c.reply(0)
}

func (c *Carrier) ThrownNext(code *int64) *Fiber {
	f := c.Current
	if f.caught == nil || f.caught.next == nil {
		return c.reply(0)
	}
	f.caught = f.caught.freeFirst()
	store(code, f.caught.code)
	return c.reply(1)
}

// reportUnseen prints the failure of a closed task that neither an awaiter nor a scope reports.
func (c *Carrier) reportUnseen(t *Task) {
	code := t.outcome()
	// Only a fork leaves a task cancelled, and that is no failure.
	harmless := code == status.OK || code == status.Cancelled
	if harmless || code == status.Misnested || t.state&scoped != 0 || t.extra != nil && t.extra.dropFor(code) != 0 {
		return
	}
	m := c.beginMessage()
	m.text("detached ")
	m.task(t)
	if code == status.Thrown {
		m.threw(t.word, t.throws)
	} else {
		m.text(" could not start: ")
		m.text(mem.CText(mem.At[byte](sys.StatusText(code))))
	}
	m.end()
}

// ReportCaught prints the throws of a scope whose opener left without looking at them.
func (c *Carrier) ReportCaught() *Fiber {
	c.reportAbandoned(c.Current.caught)
	return c.reply(0)
}

func (c *Carrier) reportAbandoned(list *thrown) {
	for t := list; t != nil; t = t.next {
		if t.code != int64(status.Cancelled) {
			m := c.beginMessage()
			m.text("a task of an abandoned scope")
			m.threw(t.code, t)
			m.end()
		}
	}
}
