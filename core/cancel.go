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
		return c.replyStatus(id.Failure())
	}
	var work cascade
	c.markTask(t, &work)
	c.release(&home.lock)
	c.cancelMembers(&work)
	return c.succeed()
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
		c.poke(f, t.home.Load())
	}
}

// markScope marks a scope, and those inside it up to a shield. It is called with the scope's lock.
func (c *Carrier) markScope(s *scope, work *cascade) {
	sanitizer.Release(&cancellations)
	c.poke(s.opener, s.home.Load())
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
		for guard, n := &s.home.Load().lock, 0; ; n++ {
			c.acquire(guard)
			m := s.uncancelled
			if m == nil {
				s.pins--
				c.wakeCloserIfEmpty(s)
				c.release(guard)
				break
			}
			if n%flockSize == 0 && s.running >= uintptr(crowd) {
				c.prefetchMembers(m)
			}
			id := m.task
			s.uncancelled = m.next
			c.release(guard)
			c.cancelInto(id, work)
		}
	}
}

// A pokeQueue is oldest first. It deals its fibers over several lists in turn, so that the next flock
// is known without a visit to any of them.
type pokeQueue struct {
	added, served uint32
	announced     bool // the carrier has been sent mail since it last looked
	lanes         [flockSize]fiberList
}

type fiberList struct{ head, tail *Fiber }

func (q *pokeQueue) lane(place uint32) *fiberList { return &q.lanes[place%flockSize] }

func (q *pokeQueue) length() uint32 { return q.added - q.served }

func (q *pokeQueue) add(f *Fiber) {
	lane := q.lane(q.added)
	q.added++
	f.isPoked, f.nextPoked = true, nil
	if lane.head == nil {
		lane.head = f
	} else {
		lane.tail.nextPoked = f
	}
	lane.tail = f
}

func (q *pokeQueue) take() *Fiber {
	lane := q.lane(q.served)
	f := lane.head
	if f != nil {
		q.served++
		lane.head, f.isPoked = f.nextPoked, false
	}
	return f
}

// poke asks a fiber's thread to look at its cancellation. It is called with that carrier's lock.
func (c *Carrier) poke(f *Fiber, home *Carrier) {
	if !f.isPoked {
		home.poked.add(f)
	}
	if home.poked.announced {
		return
	}
	home.poked.announced = true
	if home == c {
		c.mail.Publish(1)
		return
	}
	home.mail.Store(1)
	c.kickLater(home)
}

// readPokes leaves a crowd to the roll call, unless that has already taken its place in the ready queue.
func (c *Carrier) readPokes() {
	c.acquire(&c.lock)
	count := c.poked.length()
	c.poked.announced = false
	c.release(&c.lock)
	if count > flockSize && !c.rollCall.queued && !c.replays() {
		c.queueRollCall()
	} else if count != 0 {
		c.servePokes()
	}
}

// servePokes serves them all, in the roll call's place if it has one.
func (c *Carrier) servePokes() {
	var behind fiberQueue
	if c.rollCall.queued {
		behind = c.ready.cutAfter(&c.rollCall.place)
	}
	for c.serveFlock() {
	}
	c.ready.join(behind)
}

// serveFlock reports whether there may be more.
func (c *Carrier) serveFlock() bool {
	c.rollCall.next.Finish()
	for range flockSize {
		if !c.servePoke() {
			return false
		}
	}
	c.prefetchPoked()
	return true
}

// servePoke interrupts a parked fiber that is cancelled, or gives false. A poke may have outlived its task.
func (c *Carrier) servePoke() bool {
	c.acquire(&c.lock)
	f := c.poked.take()
	c.release(&c.lock)
	if f != nil && f.reason != running && f.onInterrupt != nil && f.cancelled.Load() != 0 {
		f.onInterrupt(c, f, status.Cancelled)
	}
	return f != nil
}
