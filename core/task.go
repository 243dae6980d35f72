package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/stacks"
)

// A Task is the record behind a future: two cache lines, of which a plain task touches the first.
//
// Invariants:
//   - The lock of its home guards it. home changes only while the task is unstarted, under the old
//     home's lock.
//   - An unstarted task that is not queued is in the hands of one thread, which is moving or starting it.
//   - Its spawner writes it unlocked until Open, and its last user from Close on: others only lock it
//     and find the id gone. Once it has started, only its own thread writes fn, word, member and extra,
//     so that thread reads them unlocked.
//   - Pointers in the second line are nil while the record is closed.
type Task struct {
	handle.Slot
	home       atomics.Pointer[Carrier]
	next, prev *Task
	fn         uintptr
	word       int64  // the argument until it starts, the result once it is done
	fiber      *Fiber // between start and end; nil while the record is closed
	serial     uint32 // its number in messages
	code       int16  // its outcome, once done
	state      taskState

	watchers waitQueue // woken when it is done
	member   *member
	extra    *extra
	throws   *thrown
	copied   [inlineArgSize]byte
}

const inlineArgSize = 32

type taskState uint16

const (
	queued    taskState = 1 << iota // in its home's fresh queue, or its bound one
	stays                           // in the bound queue, if queued
	placed                          // moved for balance, and not to be again but to an empty carrier
	cancelled                       //
	joined                          // an await or a race has claimed the outcome
	detached                        // the handle is given up
	watched                         // watchers may not be empty
	laden                           // member, extra or throws may be set
	scoped                          // its scope reports its throw
	done                            //
)

// extra holds a task's rarer options. Afterwards it may become an errand: a drop to call.
type extra struct {
	spill      [inlineArgSize]byte // a copied argument that has outlived its task's record
	shortName  [24]byte
	name       *byte // shortName, or an allocation
	copied     *byte // an argument too large to be inline
	dropArg    uintptr
	dropResult uintptr
	dropThrown uintptr
	resultSize int  // of a result in the argument's copy; 0 for a plain one
	dropped    bool // the task has been given its own outcome to drop
	class      stacks.Class

	next    *extra
	fn, arg uintptr // the errand
}

// setName reports whether there was memory.
func (e *extra) setName(name string) bool {
	if len(name) < len(e.shortName) {
		e.name = &e.shortName[0]
		mem.Copy(e.name, mem.TextStart(name), len(name))
	} else {
		e.name = mem.NewCText(name)
	}
	return e.name != nil
}

// dropFor gives the function that drops an outcome which nobody takes, or 0.
func (e *extra) dropFor(outcome status.Code) uintptr {
	switch outcome {
	case status.OK:
		return e.dropResult
	case status.Thrown:
		return e.dropThrown
	}
	return 0
}

// owe makes an errand of a task's extra. An inline argument moves along, since the record will go.
func (e *extra) owe(t *Task, fn uintptr) {
	e.fn, e.arg = fn, uintptr(t.word)
	if e.arg == mem.Address(&t.copied) {
		e.spill, e.arg = t.copied, mem.Address(&e.spill)
	}
}

// argumentCopy is for a task with an extra.
func (t *Task) argumentCopy() *byte {
	if t.extra.copied != nil {
		return t.extra.copied
	}
	return &t.copied[0]
}

func (c *Carrier) freeExtra(e *extra) {
	if e != nil {
		if e.name != &e.shortName[0] {
			mem.Free(e.name)
		}
		mem.Free(e.copied)
		c.spares.extras.Put(e)
	}
}

// lockHome locks the carrier that guards a record. Nil if the record has been trimmed away.
func (c *Carrier) lockHome(t *Task) *Carrier {
	for {
		home := t.home.Load()
		if home == nil {
			return nil
		}
		c.acquire(&home.lock)
		if t.home.Load() == home {
			if sanitizer.On && t.state&done != 0 {
				sanitizer.Acquire(t)
			}
			return home
		}
		c.release(&home.lock)
	}
}

// lockTask finds a task, detached or not, and locks its home.
func (c *Carrier) lockTask(id handle.ID) (*Task, *Carrier) {
	t := tasks.Find(id)
	if t == nil {
		return nil, nil
	}
	home := c.lockHome(t)
	if home == nil {
		return nil, nil
	}
	if t.ID() != id {
		c.release(&home.lock)
		return nil, nil
	}
	return t, home
}

// lockFuture is lockTask for a user's handle.
func (c *Carrier) lockFuture(id handle.ID) (*Task, *Carrier) {
	t, home := c.lockTask(id)
	if t != nil && t.state&detached != 0 {
		c.release(&home.lock)
		return nil, nil
	}
	return t, home
}

func (t *Task) outcome() status.Code { return status.Code(t.code) }

// recycle takes a record that is closed, or was never opened.
func (c *Carrier) recycle(t *Task) {
	if sanitizer.On {
		t.word, t.copied = 0, [inlineArgSize]byte{} // or they would hide a leak
	}
	if t.state&laden != 0 {
		c.unload(t)
	}
	if c.caches.tasks.CanKeep(&t.Slot) {
		c.caches.tasks.Keep(t)
	} else {
		c.putSpareRecord(t)
	}
}

func (c *Carrier) unload(t *Task) {
	c.freeExtra(t.extra)
	t.throws.free()
	t.member, t.extra, t.throws = nil, nil, nil
}

// A taskQueue holds unstarted tasks, oldest first, under its carrier's lock.
type taskQueue struct {
	head, tail *Task
	// Thieves read these without the lock, as hints.
	length  atomics.Uint32
	backlog atomics.Uint32 // changes whenever the queue stops being empty
}

func (q *taskQueue) push(t *Task) {
	t.state |= queued
	q.link(t)
}

func (q *taskQueue) link(t *Task) {
	t.next, t.prev = nil, q.tail
	if q.tail == nil {
		q.head = t
		q.backlog.Publish(q.backlog.Peek() + 1)
	} else {
		q.tail.next = t
	}
	q.tail = t
	q.length.Publish(q.length.Peek() + 1)
}

func (q *taskQueue) remove(t *Task) {
	t.state &^= queued
	q.unlink(t)
}

func (q *taskQueue) unlink(t *Task) {
	if t.prev == nil {
		q.head = t.next
	} else {
		t.prev.next = t.next
	}
	if t.next == nil {
		q.tail = t.prev
	} else {
		t.next.prev = t.prev
	}
	q.length.Publish(q.length.Peek() - 1)
}

func (c *Carrier) queueOf(t *Task) *taskQueue {
	if t.state&stays != 0 {
		return &c.bound
	}
	return &c.fresh
}
