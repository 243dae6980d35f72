package core

// The wait for a mutex or a permit. The kind is CaseLock or CaseAcquire.

import (
	"ferntask/internal/handle"
	"ferntask/internal/status"
)

func (c *Carrier) turnIsOver() bool { return c.budget <= 0 && !c.replays() }

// obtain ends an op whose fiber is not interrupted. A fiber whose turn is over gives way first: to do so with
// the lock held would queue every neighbour for it, and such a queue never drains. If it finds the lock
// taken it queues instead, or later callers would pass it.
func (c *Carrier) obtain(f *Fiber, kind uint32, id handle.ID) *Fiber {
	how := orWait
	if c.turnIsOver() {
		how = enlist
	}
	switch {
	case !c.obtainOrPark(f, kind, id, how):
		return c.next()
	case how == orWait:
		return c.proceed(f, f.Result)
	}
	f.saved[0], f.saved[1], f.then = int64(id), int64(kind), obtainAfterTurn
	return c.giveWay(f)
}

// obtainOrPark reports that f need not wait.
func (c *Carrier) obtainOrPark(f *Fiber, kind uint32, id handle.ID, how manner) bool {
	result, ready := c.attempt(&Case{Kind: kind, Handle: id}, f.ownWaiter(), how)
	switch f.Result = result; {
	case ready:
	case kind == CaseLock:
		f.then = countLock
		c.park(f, locking, leaveQueue)
	default:
		c.park(f, acquiring, leaveQueue)
	}
	return ready
}

func obtainAfterTurn(c *Carrier, f *Fiber) *Fiber {
	if f.Result = int64(f.interruption()); f.Result != int64(status.OK) || c.obtainOrPark(f, uint32(f.saved[1]), handle.ID(f.saved[0]), orWait) {
		return f
	}
	return nil
}
