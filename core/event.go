package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

type event struct {
	object
	set     bool
	waiters waitQueue
	_       uint64 // to a cache line
}

func (c *Carrier) NewEvent() *Fiber {
	e, code := events.Get(&c.caches.events, handle.Event)
	if e == nil {
		return c.replyStatus(code)
	}
	e.set = false
	return c.open(&e.object)
}

func (c *Carrier) lockEvent(id handle.ID) *event {
	if e := events.Find(id); e != nil && c.enter(&e.object, id) {
		return e
	}
	return nil
}

func (c *Carrier) WaitEvent(id handle.ID) *Fiber {
	return c.perform(&Case{Kind: CaseEvent, Handle: id}, awaitingEvent)
}

func (c *Carrier) attemptEvent(id handle.ID, w *Waiter, how manner) (int64, bool) {
	e := c.lockEvent(id)
	if e == nil {
		return int64(id.Failure()), true
	}
	ready := e.set
	if ready {
		sanitizer.Acquire(e)
	} else if how != onlyTry {
		e.waiters.add(w, &e.lock)
	}
	c.release(&e.lock)
	return int64(status.OK), ready
}

func (c *Carrier) EventIsSet(id handle.ID) *Fiber {
	result, ready := c.attemptEvent(id, nil, onlyTry)
	return c.replyBool(ready && result == int64(status.OK))
}

func (c *Carrier) SetEvent(id handle.ID, set bool) *Fiber {
	e := c.lockEvent(id)
	if e == nil {
		return c.replyStatus(id.Failure())
	}
	if e.set = set; set {
		sanitizer.Release(e)
		c.completeAll(&e.waiters, int64(status.OK))
	}
	c.release(&e.lock)
	return c.succeed()
}

func (c *Carrier) FreeEvent(id handle.ID) *Fiber {
	e := c.lockEvent(id)
	if e == nil {
		return c.replyStatus(id.Failure())
	}
	if !c.closeUnused(&e.object, &e.waiters, false) {
		return c.replyStatus(status.Busy)
	}
	events.Put(&c.caches.events, e)
	return c.succeed()
}
