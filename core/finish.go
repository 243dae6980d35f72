package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/stacks"
)

// Exit runs when the function on a task's stack has returned: its body, or a drop after that.
// A plain task goes straight back to the await that started it, without a call.
//
//go:nosplit
func (c *Carrier) Exit(value int64) *Fiber {
	f := c.Current
	switch t, starter, s := f.task, f.starter, f.stack(); {
	case starter == nil || f.special || c.budget <= 0:
	case !c.lock.TryBiased(&c.holder):
	case t.state != joined:
	case !c.caches.tasks.CanKeep(&t.Slot):
	case !s.Shallow():
	case !starter.timer.Armed():
		t.fiber = nil
		t.Close()
		c.holder.ReleaseBiased()
		c.caches.tasks.Keep(t)
		c.stacks.PutShallow(s, stacks.DefaultClass)
		c.live.Publish(c.live.Peek() - 1)
		c.ended.Publish(c.ended.Peek() + 1)
		c.budget--
		starter.reason, starter.Result = running, int64(status.OK)
		store(starter.out, value)
		return starter
	}
	return c.exit(value)
}

//go:noinline
func (c *Carrier) exit(value int64) *Fiber {
	c.holder.ReleaseBiased()
	f := c.Current
	if c.rollCall.queued {
		c.rollCall.next.Step()
	} else if c.crowded() {
		c.prefetchReady()
	}
	f.SP = 0 // so that no dump unwinds what the function has left
	if tracing {
		c.traceExit(f)
	}
	var next *Fiber
	if !f.special {
		c.acquire(&c.lock)
		f.task.word = value
		next = c.finish(f)
	} else {
		if !f.returned {
			f.returned, f.value = true, value
		}
		next = windDown(c, f)
	}
	if next != nil {
		return next
	}
	return c.next()
}

// finish ends a task that has its outcome and nothing left to clean up. It is entered with the
// carrier's lock. It gives the fiber to go on with at once, if an await or a close started the task.
func (c *Carrier) finish(f *Fiber) *Fiber {
	t, starter, closer := f.task, f.starter, f.closer
	t.fiber, f.closer = nil, nil
	f.taskCancelled.Publish(0)
	c.live.Publish(c.live.Peek() - 1)
	c.markDone(t, starter != nil)
	c.stacks.Put(f.stack())
	if closer != nil {
		return c.returnToCloser(closer)
	}
	if starter == nil {
		return nil
	}
	c.unpark(starter)
	starter.Result = c.collect(starter, t)
	if c.budget--; c.budget >= 0 {
		return starter
	}
	c.ready.push(starter)
	return nil
}

func (c *Carrier) returnToCloser(closer *Fiber) *Fiber {
	closer.reason = running
	if c.budget--; c.budget >= 0 {
		return goOnClosing(c, closer)
	}
	closer.then = goOnClosing
	c.ready.push(closer)
	return nil
}

// markDone publishes a task's outcome, and closes it if the caller is to collect that. It is entered
// with the lock of the task's home, and releases it.
func (c *Carrier) markDone(t *Task, collect bool) {
	home, state := t.home.Load(), t.state
	var m *member
	if state&laden != 0 {
		m, t.member = t.member, nil
	}
	sanitizer.Release(t)
	sanitizer.Release(&endings)
	t.state |= done
	c.ended.Publish(c.ended.Peek() + 1)
	if state&watched != 0 {
		c.completeAll(&t.watchers, int64(status.OK))
	}
	if collect || state&detached != 0 {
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
		c.leaveScope(m)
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
		f.Prepare(fn, arg)
		f.wrap()
		return f
	}
	if f.held != 0 {
		c.abandonMutexes(f)
	}
	t := f.task
	e := t.extra
	dropped := e != nil && e.dropped
	if e != nil && e.resultSize != 0 && f.failure == status.OK {
		f.value = int64(mem.Address(t.argumentCopy()))
	}
	if f.failure != status.OK && t.member != nil && !dropped {
		c.failScope(t.member.scope, f.failure, f.value, f.throws)
	}

	c.acquire(&c.lock)
	if t.state&detached != 0 && e != nil && !dropped && e.dropFor(f.failure) != 0 {
		c.release(&c.lock)
		f.Prepare(e.dropFor(f.failure), uintptr(f.value))
		f.wrap()
		e.dropped = true
		return f
	}
	t.word, t.code, t.throws = f.value, int16(f.failure), f.throws
	t.state |= laden
	f.special, f.returned, f.failure, f.throws = false, false, status.OK, nil
	f.setLimits(f.cancelled, forever)
	f.forgetCaught()
	return c.finish(f)
}

// abort ends a task that will never run. The caller has it in hand, and holds no lock.
func (c *Carrier) abort(t *Task, code status.Code) {
	home := c.lockHome(t)
	t.code = int16(code)
	e, m := t.extra, t.member
	if e != nil && e.dropArg != 0 {
		e.owe(t, e.dropArg)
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
	c.markDone(t, false)
}
