package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/status"
)

type condition struct {
	object
	waiters waitQueue
	_       [2]uint64 // to a cache line
}

func (c *Carrier) NewCondition() *Fiber {
	cond, code := conditions.Get(&c.caches.conditions, handle.Condition)
	if cond == nil {
		return c.replyStatus(code)
	}
	return c.open(&cond.object)
}

func (c *Carrier) lockCondition(id handle.ID) *condition {
	if cond := conditions.Find(id); cond != nil && c.enter(&cond.object, id) {
		return cond
	}
	return nil
}

// WaitCondition joins the queue before it unlocks, so a signal sent under the mutex cannot be missed.
func (c *Carrier) WaitCondition(id, mutexID handle.ID) *Fiber {
	f := c.Current
	code := c.holds(f, mutexID)
	if code == status.OK {
		code = f.interruption()
	}
	if code != status.OK {
		return c.refuse(f, code)
	}
	cond := c.lockCondition(id)
	if cond == nil {
		return c.refuse(f, id.Failure())
	}
	cond.waiters.add(f.ownWaiter(), &cond.lock)
	c.release(&cond.lock)
	c.unlock(f, mutexID)
	f.saved[0], f.then = int64(mutexID), relock
	c.park(f, awaitingSignal, leaveQueue)
	return c.next()
}

func relock(c *Carrier, f *Fiber) *Fiber {
	f.saved[1] = f.Result
	result, ready := c.attemptLock(handle.ID(f.saved[0]), f.firmWaiter(), orWait)
	if !ready {
		f.then = endConditionWait
		c.park(f, locking, nil)
		return nil
	}
	if result != int64(status.OK) {
		f.Result = result
	}
	return f
}

func endConditionWait(c *Carrier, f *Fiber) *Fiber {
	if countLock(c, f); f.Result == int64(status.OK) {
		f.Result = f.saved[1]
	}
	return f
}

func (c *Carrier) Signal(id handle.ID, all bool) *Fiber {
	cond := c.lockCondition(id)
	if cond == nil {
		return c.replyStatus(id.Failure())
	}
	if all {
		c.completeAll(&cond.waiters, int64(status.OK))
	} else if w := c.claim(&cond.waiters); w != nil {
		c.complete(w, int64(status.OK))
	}
	c.release(&cond.lock)
	return c.succeed()
}

func (c *Carrier) FreeCondition(id handle.ID) *Fiber {
	cond := c.lockCondition(id)
	if cond == nil {
		return c.replyStatus(id.Failure())
	}
	if !c.closeUnused(&cond.object, &cond.waiters, false) {
		return c.replyStatus(status.Busy)
	}
	conditions.Put(&c.caches.conditions, cond)
	return c.succeed()
}
