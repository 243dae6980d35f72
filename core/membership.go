package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// hasPlaceIn is called with this carrier's lock.
func (c *Carrier) hasPlaceIn(s *scope, id handle.ID) bool {
	return s.home.Peek() == c && s.Is(id) && s.running <= s.limit && s.cancelled.Peek() == 0 && c.spares.members.Holds()
}

func (c *Carrier) spawnInScopeAtOnce(s *scope, fn, arg uintptr) {
	t := c.caches.tasks.Take()
	c.fill(t, fn, arg, queued|detached|laden|scoped)
	c.joinAtOnce(t, s)
}

func (c *Carrier) joinAtOnce(t *Task, s *scope) handle.ID {
	m := c.spares.members.Take()
	t.member, m.scope = m, s
	s.running++
	s.add(m)
	id := c.openFresh(t)
	m.task = id
	c.holder.ReleaseBiased()
	return id
}

func (c *Carrier) SpawnInScope(id handle.ID, fn, arg uintptr) *Fiber {
	if s := scopes.At(id); c.entersToSpawn(fn) && c.hasPlaceIn(s, id) {
		c.spawnInScopeAtOnce(s, fn, arg)
		return c.succeed()
	}
	c.holder.ReleaseBiased()
	t, code := c.newTask(fn, arg, false)
	if t == nil {
		return c.replyStatus(code)
	}
	t.state |= detached
	return c.spawnInScope(t, id)
}

// spawnInScope takes a task that is not yet open. It replies with the future, or OK for a detached one.
func (c *Carrier) spawnInScope(t *Task, id handle.ID) *Fiber {
	f := c.Current
	m := c.spares.members.Get()
	if m == nil {
		c.recycle(t)
		return c.replyStatus(status.NoMemory)
	}
	t.member = m
	t.state |= laden | scoped
	s, home := c.lockScope(id)
	if s == nil {
		return c.replyStatus(c.abandonSpawn(t, id.Failure()))
	}
	m.scope = s
	// limit is one less than the user's, so that none is the largest.
	if s.running <= s.limit {
		s.running++
		return c.reply(c.joinScope(t, home))
	}
	if code := f.interruption(); code != status.OK {
		c.release(&home.lock)
		return c.refuse(f, c.abandonSpawn(t, code))
	}
	f.spawning = t
	s.room.add(f.ownWaiter(), &home.lock)
	c.release(&home.lock)
	f.then = spawnGivenRoom
	c.park(f, awaitingRoom, leaveQueue)
	return c.next()
}

func (c *Carrier) abandonSpawn(t *Task, code status.Code) status.Code {
	c.spares.members.Put(t.member)
	c.recycle(t)
	return code
}

func spawnGivenRoom(c *Carrier, f *Fiber) *Fiber {
	t := f.spawning
	f.spawning = nil
	if code := status.Code(f.Result); code != status.OK {
		c.abandonSpawn(t, code)
		return f
	}
	home := t.member.scope.home.Load()
	c.acquire(&home.lock)
	f.Result = c.joinScope(t, home)
	return f
}

// joinScope opens and publishes a task that has its place. It releases the lock of the scope's home.
func (c *Carrier) joinScope(t *Task, home *Carrier) int64 {
	m := t.member
	s := m.scope
	s.add(m)
	if s.cancelled.Load() != 0 {
		t.state |= cancelled
	}
	state := t.state
	// With no pool, another thread may never wait again, and the close would wait for it.
	onHome := home == c || state&stays == 0 && pool.size.Load() == 0
	if onHome {
		t.home.Publish(home)
	}
	if sanitizer.On && s.limit+1 != 0 {
		// The task may be taking the place of one that has ended.
		sanitizer.Acquire(s)
		sanitizer.Release(t)
	}
	m.task = t.Open()
	result := int64(m.task)
	if state&detached != 0 {
		result = int64(status.OK)
	}
	if !onHome {
		c.release(&home.lock)
		c.publish(t)
		return result
	}
	c.spawned.Publish(c.spawned.Peek() + 1)
	unoffered := home.enqueue(t)
	if home != c {
		home.mail.Store(1)
		c.kickLater(home)
	}
	c.release(&home.lock)
	if unoffered {
		c.tellPool(home)
	}
	return result
}

func (s *scope) add(m *member) {
	m.next, m.prev = nil, s.last
	if s.last == nil {
		s.members = m
	} else {
		s.last.next = m
	}
	s.last = m
	if s.unstarted == nil {
		s.unstarted = m
	}
}

// leaveScope is the last thing that happens to a task of a scope. Its place goes to a waiting spawner.
func (c *Carrier) leaveScope(m *member) {
	s := m.scope
	home := s.home.Load()
	c.acquire(&home.lock)
	sanitizer.Release(s)
	if s.unstarted == m {
		s.unstarted = m.next
	}
	if s.uncancelled == m {
		s.uncancelled = m.next
	}
	if m.prev == nil {
		s.members = m.next
	} else {
		m.prev.next = m.next
	}
	if m.next == nil {
		s.last = m.prev
	} else {
		m.next.prev = m.prev
	}
	if w := c.claim(&s.room); w != nil {
		c.complete(w, int64(status.OK))
	} else {
		s.running--
	}
	c.wakeCloserIfEmpty(s)
	c.release(&home.lock)
	c.spares.members.Put(m)
}
