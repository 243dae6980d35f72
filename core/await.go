package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/stacks"
)

// Await starts a plain, unstarted child of this carrier without a call. await has every other case.
//
//go:nosplit
func (c *Carrier) Await(id handle.ID, out *int64) *Fiber {
	f, t, s := c.Current, tasks.At(id), c.stacks.Peek(stacks.DefaultClass)
	if c.lock.TryBiased(&c.holder) && t.home.Peek() == c && t.Is(id) && t.state == queued && s != nil && f.inChain && f.unhindered() {
		child := &s.Owner
		c.fresh.unlink(t)
		t.state, t.fiber = joined, child
		c.holder.ReleaseBiased()
		c.stacks.Pop(s, stacks.DefaultClass)
		c.begin(child, t, f, true)
		f.out, f.waiter.task, c.pace.depthFirst = out, t, true
		f.markParked(awaiting, cancelAwaited)
		return child
	}
	return c.await(id, out)
}

//go:noinline
func (c *Carrier) await(id handle.ID, out *int64) *Fiber {
	c.holder.ReleaseBiased()
	f := c.Current
	t, home := c.lockTask(id)
	if t == nil {
		return c.refuse(f, id.Failure())
	}
	if t.state&(detached|joined) != 0 || t == f.task {
		code := t.whyNotJoin(f)
		c.release(&home.lock)
		return c.refuse(f, code)
	}
	f.out = out
	if t.state&done != 0 {
		t.Close()
		home.lock.Release(&c.holder)
		return c.proceed(f, c.collect(f, t))
	}
	t.state |= joined
	f.waiter.task = t
	if !c.mayStart(f, t, home) {
		return c.awaitRunning(f, t, home, awaiting, cancelAwaited)
	}
	if !f.unhindered() && f.hindrance() != status.OK {
		t.state |= cancelled
	}
	c.takeOver(t, home)
	child := c.start(t, f, f.inChain)
	if child == nil {
		collectAwaited(c, f)
		return c.proceed(f, f.Result)
	}
	c.pace.depthFirst = true
	c.park(f, awaiting, cancelAwaited)
	return child
}

func (t *Task) whyNotJoin(f *Fiber) status.Code {
	switch {
	case t.state&detached != 0:
		return status.BadHandle
	case t == f.task:
		return status.Deadlock
	case t.state&joined != 0:
		return status.Busy
	}
	return status.OK
}

// awaitRunning parks f until a task that it has joined is done. It releases home's lock.
func (c *Carrier) awaitRunning(f *Fiber, t *Task, home *Carrier, why reason, onInterrupt interruptHandler) *Fiber {
	c.watch(t, home, f.firmWaiter())
	c.pace.expectsReply = c.pace.expectsReply || home != c
	f.then = endAwait
	c.suspect(f)
	c.park(f, why, onInterrupt)
	return c.next()
}

// watch links a waiter to a task that is not done, and releases home's lock.
func (c *Carrier) watch(t *Task, home *Carrier, w *Waiter) {
	t.state |= watched
	w.task = t
	t.watchers.add(w, nil)
	c.release(&c.adopt(t, home).lock)
}

// adopt brings an unstarted task here if there is no pool, as its spawner may never wait again.
// It is entered with home's lock, and gives the carrier whose lock it then holds.
func (c *Carrier) adopt(t *Task, home *Carrier) *Carrier {
	if home == c || t.state&(queued|stays) != queued || pool.size.Load() != 0 {
		return home
	}
	c.takeOver(t, home)
	c.fresh.push(t)
	return c
}

func cancelAwaited(c *Carrier, f *Fiber, _ status.Code) { c.cancelTask(f.waiter.task.ID()) }

// endAwait leaves the future alone if the await has failed.
func endAwait(c *Carrier, f *Fiber) *Fiber {
	if f.Result == int64(status.Deadlock) {
		return f
	}
	return collectAwaited(c, f)
}

func collectAwaited(c *Carrier, f *Fiber) *Fiber {
	t := f.waiter.task
	c.consume(t)
	f.Result = c.collect(f, t)
	return f
}

// consume makes the handle of a done task, which the caller has joined, stale.
func (c *Carrier) consume(t *Task) {
	home := c.lockHome(t)
	t.Close()
	c.release(&home.lock)
}

// collect gives f the outcome of a closed task, and recycles the record.
func (c *Carrier) collect(f *Fiber, t *Task) int64 {
	code := t.outcome()
	switch {
	case code != status.OK:
		c.collectFailure(f, t)
	case t.state&laden == 0 || t.extra == nil || t.extra.resultSize == 0:
		store(f.out, t.word)
	case f.out != nil:
		mem.Copy(mem.At[byte](mem.Address(f.out)), t.argumentCopy(), t.extra.resultSize)
	}
	c.recycle(t)
	return int64(code)
}

func (c *Carrier) collectFailure(f *Fiber, t *Task) {
	if t.outcome() == status.Thrown {
		store(f.out, t.word)
		f.catch(t.throws)
		t.throws = nil
	}
	c.takeErrand(f, t)
}

// takeErrand has f call the drop that a closed task still owes, if any.
func (c *Carrier) takeErrand(f *Fiber, t *Task) {
	if e := t.extra; e != nil && e.fn != 0 {
		f.addErrand(e)
		t.extra = nil
	}
}

func (c *Carrier) WaitDone(id handle.ID) *Fiber {
	return c.perform(&Case{Kind: CaseDone, Handle: id}, watchingTask)
}

func (c *Carrier) attemptDone(id handle.ID, w *Waiter, how manner) (int64, bool) {
	t, home := c.lockFuture(id)
	if t == nil {
		return int64(id.Failure()), true
	}
	code, over := status.OK, t.state&done != 0
	switch {
	case over || how == onlyTry:
	case w.fiber != nil && w.choice == nil && t == w.fiber.task:
		code, over = status.Deadlock, true
	default:
		c.watch(t, home, w)
		return 0, false
	}
	c.release(&home.lock)
	return int64(code), over
}

func (c *Carrier) IsAlive(id handle.ID) *Fiber {
	t, home := c.lockFuture(id)
	if t == nil {
		return c.reply(0)
	}
	alive := t.state&done == 0
	c.release(&home.lock)
	return c.replyBool(alive)
}

// DetachTask gives 1 in place of OK if the caller has errands to run.
func (c *Carrier) DetachTask(id handle.ID) *Fiber {
	t, home := c.lockFuture(id)
	if t == nil {
		return c.replyStatus(id.Failure())
	}
	state := t.state
	switch {
	case state&joined != 0:
		c.release(&home.lock)
		return c.replyStatus(status.Busy)
	case state&done == 0:
		t.state |= detached
		c.release(&home.lock)
	default:
		t.Close()
		c.release(&home.lock)
		c.reportUnseen(t)
		c.discard(c.Current, t)
	}
	return c.replyBool(c.Current.errands != nil)
}

// discard recycles a closed task whose outcome nobody takes. f calls the drop.
func (c *Carrier) discard(f *Fiber, t *Task) {
	if e := t.extra; e != nil && e.dropFor(t.outcome()) != 0 {
		e.owe(t, e.dropFor(t.outcome()))
	}
	c.takeErrand(f, t)
	c.recycle(t)
}
