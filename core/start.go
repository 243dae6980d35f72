package core

import (
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/stacks"
)

// startUnstarted starts the oldest task that nobody awaits, or passes it to a peer and gives nil.
func (c *Carrier) startUnstarted() *Fiber {
	c.acquire(&c.lock)
	t := c.bound.head
	if t == nil || c.fresh.head != nil && int32(c.fresh.head.serial-t.serial) < 0 {
		t = c.fresh.head
		if t == nil {
			c.release(&c.lock)
			return nil
		}
		if c.passOn(t) {
			return nil
		}
	}
	c.queueOf(t).remove(t)
	if c.leaving {
		t.state |= cancelled
	}
	return c.start(t, nil, !c.is(hosted) || pool.size.Load() == 0)
}

// mayStart reports whether f, which joins an unstarted task of this home, can run it next.
func (c *Carrier) mayStart(f *Fiber, t *Task, home *Carrier) bool {
	switch t.state & (queued | stays) {
	case queued:
		// A host may go back to its own work, and would strand a task that it is not waiting for.
		return f.inChain || pool.size.Load() == 0
	case queued | stays:
		return home == c && !c.drawsJoined()
	}
	return false
}

// takeOver moves a queued task here. It is entered with home's lock, and returns with this carrier's.
func (c *Carrier) takeOver(t *Task, home *Carrier) {
	home.queueOf(t).remove(t)
	if home != c {
		t.home.Publish(c)
		c.release(&home.lock)
		c.acquire(&c.lock)
	}
}

// start gives a task, just out of its queue, a fiber; or ends it and gives nil. It is entered with
// the carrier's lock, and releases it.
func (c *Carrier) start(t *Task, starter *Fiber, inChain bool) *Fiber {
	sanitizer.Acquire(t)
	class, special, deadline := stacks.DefaultClass, false, int64(forever)
	if t.state&laden != 0 {
		if e := t.extra; e != nil {
			class, special = e.class, e.dropResult != 0 || e.resultSize != 0
		}
		if t.member != nil {
			deadline = t.member.scope.deadline
		}
	}
	s := c.stacks.Take(class)
	if s == nil {
		if s = c.makeStack(t, class); s == nil {
			return nil
		}
	} else if c.crowded() {
		c.stacks.Foresee(s, startedSize)
	}
	f := &s.Owner
	t.fiber = f
	f.taskCancelled.Publish(uint32(t.state & cancelled))
	c.lock.Release(&c.holder)

	c.begin(f, t, starter, inChain)
	f.wrap()
	if f.special = special; deadline != forever {
		f.setLimits(f.cancelled, deadline)
		f.special = true
	}
	if tracing {
		c.traceStart(f)
	}
	return f
}

func (c *Carrier) begin(f *Fiber, t *Task, starter *Fiber, inChain bool) {
	c.live.Publish(c.live.Peek() + 1)
	f.task, f.starter, f.inChain = t, starter, inChain
	f.Prepare(t.fn, uintptr(t.word))
}

// makeStack releases the carrier's lock while it works. It returns with it, unless it gives nil.
func (c *Carrier) makeStack(t *Task, class stacks.Class) *stacks.Stack[Fiber] {
	c.release(&c.lock)
	s, code := c.newStack(class)
	if code == status.NoMemory && c.stacks.Idle() > 0 {
		c.destroyStacks(c.stacks.Idle())
		s, code = c.newStack(class)
	}
	if s == nil {
		c.abort(t, code)
		return nil
	}
	s.Owner.init(c)
	if c.crowded() {
		s.Owner.moveTimer()
	}
	c.acquire(&c.lock)
	return s
}

func (c *Carrier) newStack(class stacks.Class) (*stacks.Stack[Fiber], status.Code) {
	if !c.watchesStacks {
		if code := watchStacks(); code != status.OK {
			return nil, code
		}
		c.watchesStacks = true
	}
	s, code := c.stacks.Make(class)
	if s != nil && sanitizer.On && !c.showStack(&s.Owner) {
		s.Destroy()
		return nil, status.NoMemory
	}
	return s, code
}

// ReportOverflow prints what the fault handler has found: the current task has hit its guard.
func (c *Carrier) ReportOverflow() *Fiber {
	f := c.Current
	m := c.beginMessage()
	m.task(f.task)
	m.text(" overflowed its ")
	m.size(f.stack().Size())
	m.text(" stack")
	m.end()
	if tracing {
		c.FinishTrace(c)
	}
	return f
}
