package core

// What becomes of tasks and scopes in the child of a fork.

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// joinedBySurvivor marks a task for the length of endGoneTasks.
const joinedBySurvivor taskState = 1 << 15

// survives reports whether a task that has not ended goes on in the child. One that any carrier
// might have taken does not, or chance would decide whether it runs twice.
func (c *Carrier) survives(t *Task) bool {
	return t.home.Load() == c && (t.fiber != nil || t.state&(queued|stays) == queued|stays)
}

func (c *Carrier) eachFiber(yield func(*Fiber) bool) {
	if !yield(&c.Host) {
		return
	}
	for _, t := range tasks.Each {
		if t.fiber != nil && t.home.Load() == c && !yield(t.fiber) {
			return
		}
	}
}

func (f *Fiber) markJoined() {
	if f.reason == awaiting || mem.SameFunc(f.then, endAwait) {
		f.waiter.task.state |= joinedBySurvivor
	}
	if f.race != nil {
		for i := range f.race.entrants {
			f.race.entrants[i].task.state |= joinedBySurvivor
		}
	}
}

func (c *Carrier) endGoneTasks() {
	for f := range c.eachFiber {
		f.markJoined()
	}
	survivors := uint64(0)
	for _, t := range tasks.Each {
		if t.state&(joined|joinedBySurvivor) == joined {
			t.state = t.state&^joined | detached
		}
		t.state &^= joinedBySurvivor
		if t.state&done == 0 && c.survives(t) {
			survivors++
			continue
		}
		if t.state&done == 0 {
			c.endGoneTask(t)
		}
		if t.state&detached != 0 {
			t.Close()
			c.recycle(t)
		}
	}
	c.ended.Store(c.spawned.Load() - survivors)
	for other := range eachCarrier {
		if other != c {
			other.ended.Store(other.spawned.Load())
		}
	}
}

// endGoneTask calls no drop: the parent still has the task, and what it owns.
func (c *Carrier) endGoneTask(t *Task) {
	if f := t.fiber; f != nil {
		f.next, goneFibers, f.waiter.home = goneFibers, f, nil
	}
	if m := t.member; m != nil && m.scope.failure == status.OK {
		m.scope.failure = status.Cancelled
	}
	if t.extra != nil {
		t.extra.fn = 0
	}
	t.fiber, t.member, t.code, t.state = nil, nil, int16(status.Cancelled), t.state&^queued|done
	c.completeAll(&t.watchers, int64(status.OK))
}

func (c *Carrier) mendScopes() {
	for _, s := range scopes.Each {
		c.dropGoneMembers(s)
	}
	for f := range c.eachFiber {
		// A spawner that has been given a place, and has yet to take it.
		if t := f.spawning; t != nil && f.reason == running && f.Result == int64(status.OK) {
			if s := t.member.scope; s.home.Load() == c {
				s.running++
			} else {
				f.Result = int64(status.BadHandle)
			}
		}
	}
	for _, s := range scopes.Each {
		// A gone thread may have been half way through cancelling them.
		for m := s.members; m != nil && s.cancelled.Load() != 0; m = m.next {
			c.cancelTask(m.task)
		}
		if s.home.Load() != c {
			c.closeOrphan(s)
			continue
		}
		for ; s.running <= s.limit && c.claim(&s.room) != nil; s.running++ {
			c.complete(s.room.head, int64(status.OK))
		}
		c.completeAll(&s.closer, 0)
	}
}

func (c *Carrier) dropGoneMembers(s *scope) {
	link := &s.members
	s.last, s.running, s.pins, s.uncancelled = nil, 0, 0, nil
	for m := *link; m != nil; m = *link {
		if t := tasks.Find(m.task); t == nil || t.member != m {
			*link = m.next
			c.spares.members.Put(m)
			continue
		}
		m.prev, s.last, link = s.last, m, &m.next
		s.running++
	}
	s.unstarted = s.members
}

// closeOrphan ends a scope whose opener is gone. Its surviving tasks go on outside any scope.
func (c *Carrier) closeOrphan(s *scope) {
	for m := s.members; m != nil; m = s.members {
		t := tasks.Find(m.task)
		t.member, t.state, s.members = nil, t.state&^scoped, m.next
		c.spares.members.Put(m)
	}
	for e := s.errands; e != nil; e = s.errands {
		s.errands = e.next
		c.freeExtra(e)
	}
	c.completeAll(&s.room, int64(status.BadHandle))
	s.throws.first.free()
	s.last, s.unstarted, s.running = nil, nil, 0
	s.Close()
	scopes.Put(&c.caches.scopes, s)
}
