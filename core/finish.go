package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// Exit runs when the function on a task's stack has returned: its body, or a drop after that.
func (c *Carrier) Exit(value int64) *Fiber {
	f := c.Current
	if !f.special {
		c.acquire(&c.lock)
		return c.finish(f, value)
	}
	if !f.returned {
		f.returned, f.value = true, value
	}
	if next := windDown(c, f); next != nil {
		return next
	}
	return c.next()
}

// finish ends a task that has nothing left to clean up. It is entered with the carrier's lock.
func (c *Carrier) finish(f *Fiber, value int64) *Fiber {
	t, starter := f.task, f.starter
	t.word, t.fiber = value, nil
	c.live.Publish(c.live.Load() - 1)
	if starter == nil || t.state&(watched|laden) != 0 {
		c.finishUnawaited(f)
		return c.next()
	}
	// Straight back to the await that started it.
	t.Close()
	c.lock.Release(&c.holder)
	c.ended.Publish(c.ended.Load() + 1)
	store(starter.out, value)
	c.recycle(t)
	c.stacks.Put(f.stack)
	c.unpark(starter)
	return c.proceed(starter, int64(status.OK))
}

func (c *Carrier) finishUnawaited(f *Fiber) {
	t, starter, forCloser := f.task, f.starter, f.forCloser
	f.forCloser = false
	c.stacks.Put(f.stack)
	c.markDone(t, forCloser)
	if starter != nil {
		// Ahead of the other ready fibers, as on the fast path.
		starter.then = collectAwaited
		c.unpark(starter)
		if starter.next = c.ready.head; starter.next == nil {
			c.ready.tail = starter
		}
		c.ready.head = starter
	}
}

// markDone publishes a task's outcome. It is entered with the lock of its home, and releases it.
func (c *Carrier) markDone(t *Task, forCloser bool) {
	home, state := t.home.Load(), t.state
	var m *member
	if state&laden != 0 {
		m, t.member = t.member, nil
	}
	t.state |= done
	c.ended.Publish(c.ended.Load() + 1)
	if state&watched != 0 {
		c.completeAll(&t.watchers, int64(status.OK))
	}
	if state&detached != 0 {
		t.Close()
	}
	c.release(&home.lock)
	if state&detached != 0 {
		if t.code != 0 {
			c.reportUnseen(t)
			c.takeErrand(&c.Host, t)
		}
		c.recycle(t)
	}
	if m != nil {
		c.leaveScope(m, forCloser)
	}
}

// windDown does the next piece of clean-up for a task whose body has returned. It is run again after
// each piece that waits or calls user code.
func windDown(c *Carrier, f *Fiber) *Fiber {
	c.freeExtra(f.onErrand)
	f.onErrand = nil
	if f.frames != nil && !c.abandonFrames(f, windDown) {
		return nil
	}
	if fn, arg := f.nextCleanUp(); fn != 0 {
		f.Prepare(sys.C.TaskEntry, fn, arg)
		return f
	}
	if f.held != 0 {
		c.abandonMutexes(f)
	}
	t := f.task
	if f.failure != status.OK && t.member != nil {
		c.failScope(t.member.scope, f.failure, f.value, f.throws)
	}

	c.acquire(&c.lock)
	if e := t.extra; t.state&detached != 0 && e != nil && e.dropResult != 0 && f.failure == status.OK {
		c.release(&c.lock)
		f.Prepare(sys.C.TaskEntry, e.dropResult, uintptr(f.value))
		e.dropResult = 0
		return f
	}
	t.word, t.code, t.throws, t.fiber = f.value, int16(f.failure), f.throws, nil
	t.state |= laden
	f.special, f.returned, f.failure, f.throws, f.deadline = false, false, status.OK, nil, forever
	f.forgetCaught()
	c.live.Publish(c.live.Load() - 1)
	c.finishUnawaited(f)
	return nil
}

// abort ends a task that will never run. The caller has it in hand, and holds no lock.
func (c *Carrier) abort(t *Task, code status.Code) {
	home := c.lockHome(t)
	t.code = int16(code)
	e, m := t.extra, t.member
	if e != nil && e.dropArg != 0 {
		e.fn, e.arg = e.dropArg, uintptr(t.word)
		if e.arg == mem.Address(&t.copied) {
			e.spill, e.arg = t.copied, mem.Address(&e.spill)
		}
	}
	if m != nil {
		// The argument may borrow from the scope's opener, so the close drops it.
		if e != nil && e.fn != 0 {
			t.extra = nil
		} else {
			e = nil
		}
		c.release(&home.lock)
		c.giveScopeErrand(m.scope, e)
		c.failScope(m.scope, code, 0, nil)
		c.lockHome(t)
	}
	c.markDone(t, m != nil)
}
