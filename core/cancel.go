package core

// Cancellation sets flags, all the way down, before the call that asked for it returns. Waking the
// fibers that are parked is left to their own threads: each gets a poke.

import (
	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A cascade lists scopes that are marked cancelled and whose tasks are not yet. Each is pinned open.
// It stands in for recursion, and for holding two locks.
type cascade struct{ head *scope }

func (c *Carrier) Cancel(id handle.ID) *Fiber {
	t, home := c.lockFuture(id)
	if t == nil {
		return c.fail(id.Failure())
	}
	var work cascade
	c.markTask(t, &work)
	c.release(&home.lock)
	c.cancelMembers(&work)
	return c.fail(status.OK)
}

// cancelTask does nothing for a task that has gone.
func (c *Carrier) cancelTask(id handle.ID) {
	var work cascade
	c.cancelInto(id, &work)
	c.cancelMembers(&work)
}

func (c *Carrier) cancelInto(id handle.ID, work *cascade) {
	if t, home := c.lockTask(id); t != nil {
		c.markTask(t, work)
		c.release(&home.lock)
	}
}

// markTask is called with the lock of the task's home.
func (c *Carrier) markTask(t *Task, work *cascade) {
	if t.state&(cancelled|done) != 0 {
		return
	}
	sanitizer.Release(&cancellations)
	t.state |= cancelled
	if f := t.fiber; f != nil {
		f.taskCancelled.Publish(1)
		if s := f.outermost; s != nil && !s.shielded {
			c.markScope(s, work)
		}
		c.poke(f)
	}
}

// markScope marks a scope, and those inside it up to a shield. It is called with the scope's lock.
func (c *Carrier) markScope(s *scope, work *cascade) {
	sanitizer.Release(&cancellations)
	c.poke(s.opener)
	for s.cancelled.Load() == 0 {
		s.cancelled.Publish(1)
		if s.members != nil {
			s.pins++
			s.uncancelled = s.members
			s.nextInCascade, work.head = work.head, s
		}
		if s = s.inner; s == nil || s.shielded {
			return
		}
	}
}

func (c *Carrier) cancelMembers(work *cascade) {
	for work.head != nil {
		s := work.head
		work.head = s.nextInCascade
		for guard := &s.home.Load().lock; ; {
			c.acquire(guard)
			m := s.uncancelled
			if m == nil {
				s.pins--
				c.wakeCloserIfEmpty(s)
				c.release(guard)
				break
			}
			id := m.task
			s.uncancelled = m.next
			c.release(guard)
			c.cancelInto(id, work)
		}
	}
}

// poke asks a fiber's thread to look at its cancellation. It is called with that carrier's lock.
func (c *Carrier) poke(f *Fiber) {
	if f.isPoked {
		return
	}
	home := f.home()
	f.isPoked, f.nextPoked = true, nil
	if home.poked.head != nil {
		home.poked.tail.nextPoked, home.poked.tail = f, f
		return
	}
	home.poked = fiberList{f, f}
	if home == c {
		c.mail.Publish(1)
		return
	}
	home.mail.Store(1)
	c.kickLater(home)
}

// servePokes interrupts the parked fibers that are cancelled. A poke may have outlived its task.
func (c *Carrier) servePokes() {
	for {
		c.acquire(&c.lock)
		f := c.poked.head
		if f != nil {
			c.poked.head, f.isPoked = f.nextPoked, false
		}
		c.release(&c.lock)
		if f == nil {
			return
		}
		if f.reason != running && f.onInterrupt != nil && f.cancelled.Load() != 0 {
			f.onInterrupt(c, f, status.Cancelled)
		}
	}
}
