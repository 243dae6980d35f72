package core

// A fork copies one thread, the survivor. BeforeFork stops the others outside every lock, but not
// outside the core. So in the child:
//   - What a lock guards is whole, and is pruned of whatever belonged to a thread that is gone.
//   - A gone thread may have been between two locks, with a task or a cancellation in hand. So nothing
//     is undone step by step: queues and counts are rebuilt from the tables.
//   - What a gone thread had to itself may be half changed. It is forgotten, but for the few things
//     that are whole after every store: its caches, its idle stacks and its poller.
//
// The child has no other thread yet, so it takes locks only where the code that it shares does.

import (
	"ferntask/internal/handle"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// caretaker is the survivor's carrier where that thread has none.
var caretaker Carrier

// BeforeFork and the two ops after it need no carrier: the receiver may be a stand-in.
func (standIn *Carrier) BeforeFork() *Fiber {
	// In the order in which they nest.
	pool.starting.Acquire()
	lock.Freeze()
	for c := range eachCarrier {
		if c != standIn {
			c.holder.Drain()
		}
	}
	lock.Depots.Acquire()
	return standIn.reply(0)
}

func (standIn *Carrier) AfterForkInParent() *Fiber {
	lock.Depots.Release()
	lock.Thaw()
	pool.starting.Release()
	return standIn.reply(0)
}

// AfterForkInChild is given the thread's carrier, or nil. It reports whether the thread was the library's.
func (standIn *Carrier) AfterForkInChild(survivor *Carrier) *Fiber {
	standIn.AfterForkInParent()
	if registry.count.Load() == 0 {
		return standIn.reply(0)
	}
	lock.Enable()
	if caretaker.Current == nil {
		caretaker.holder.Init(maxThreads)
		caretaker.Host.init(&caretaker)
		caretaker.Current, caretaker.hostIdentity = &caretaker.Host, ^uint64(0)
	}
	if survivor == nil {
		caretaker.outliveOthers()
		caretaker.releaseMemory()
		return standIn.reply(0)
	}
	wasOurs := !survivor.is(hosted)
	survivor.outliveOthers()
	if wasOurs {
		survivor.role.Store(uint32(hosted))
		if survivor.Host.reason == serving {
			survivor.resume(&survivor.Host, 1)
		}
	}
	return standIn.replyBool(wasOurs)
}

func (c *Carrier) outliveOthers() {
	for other := range eachCarrier {
		other.holder.AfterFork()
	}
	c.forgetThreads()
	c.dropGoneWaiters()
	// No waiter in a queue is gone now, so waits may end.
	if c.inbox.Load() != nil {
		c.drainInbox()
	}
	c.endGoneTasks()
	c.mendScopes()
	c.unlockGoneHolders()
	c.vacateGoneCarriers()
	c.loop.AfterFork()
	c.finishWaking()
	c.mail.Store(1)
	// A task that goes on may have borrowed from any stack.
	if c.live.Load() == 0 && !c.hasUnstarted() {
		destroyGoneStacks()
	}
}

// forgetThreads leaves the pool and the helpers to start again on demand.
func (c *Carrier) forgetThreads() {
	if pool.state.Load() > poolRunning && shutdownCaller == c {
		pool.state.Store(poolDraining)
	} else {
		pool.state.Store(poolOff)
	}
	pool.size.Store(0)
	pool.offerCount.Store(0)
	pool.watcher.Publish(nil)
	words := registry.count.Load()/64 + 1
	clear(pool.offers[:min(words, uint32(len(pool.offers)))])
	clear(pool.sleepers[:min(words, uint32(len(pool.sleepers)))])
	helpers.count.Store(0)
	helpers.idle, helpers.lastRetired = nil, 0

	c.offered.Store(0)
	c.idling.Store(0)
	c.accepting, c.listedIdle, c.pace = false, false, pace{}
	backlog.bound, c.fresh = taskQueue{}, taskQueue{}
	for other := range eachCarrier {
		if other != c {
			other.fresh, other.bound = taskQueue{}, taskQueue{}
			other.loop.Abandon()
		}
	}
}

// dropGoneWaiters must know every waitQueue.
func (c *Carrier) dropGoneWaiters() {
	for _, t := range tasks.Each {
		c.keepOwn(&t.watchers)
	}
	for _, ch := range channels.Each {
		c.keepOwn(&ch.receivers)
		c.keepOwn(&ch.senders)
		c.keepOwn(&ch.readable)
		c.keepOwn(&ch.writable)
	}
	for _, s := range scopes.Each {
		c.keepOwn(&s.room)
		c.keepOwn(&s.closer)
	}
	for _, m := range mutexes.Each {
		c.keepOwn(&m.waiters)
	}
	for _, s := range semaphores.Each {
		c.keepOwn(&s.waiters)
	}
	for _, e := range events.Each {
		c.keepOwn(&e.waiters)
	}
	for _, cond := range conditions.Each {
		c.keepOwn(&cond.waiters)
	}
}

// keepOwn writes to no waiter that it drops: that would copy a page of a stack about to be freed.
func (c *Carrier) keepOwn(q *waitQueue) {
	w := q.head
	if w == nil {
		return
	}
	q.head = nil
	for last, more := w.prev, true; more; {
		next := w.next
		if w.home == c {
			q.add(w, w.guard)
		}
		more, w = w != last, next
	}
}

func (c *Carrier) unlockGoneHolders() {
	for id, m := range mutexes.Each {
		if m.holder == 0 || m.holder == c.hostIdentity {
			continue
		}
		if t := tasks.Find(handle.ID(m.holder)); t == nil || t.state&done != 0 {
			m.holder = caretaker.hostIdentity
			c.unlock(&caretaker.Host, id)
		}
	}
}

func (c *Carrier) vacateGoneCarriers() {
	registry.vacant = nil
	for other := range eachCarrier {
		if other == c {
			continue
		}
		if !other.is(vacant) {
			other.forget()
		}
		other.nextVacant, registry.vacant = registry.vacant, other
	}
}

// forget makes the record of a gone thread as good as new.
func (c *Carrier) forget() {
	for s := c.stacks.TakeLargest(); s != nil; s = c.stacks.TakeLargest() {
		// One that a task was just taking is among goneFibers already.
		if s.Owner.home() != nil {
			s.Owner.releaseMemory()
			s.Destroy()
		}
	}
	c.caches.flush()
	holder, number, spawned, stolen := c.holder, c.number, c.spawned.Load(), c.stolen.Load()
	clear(mem.BytesOf(c))
	c.holder, c.number, c.random = holder, number, uint64(number)
	c.spawned.Store(spawned)
	c.ended.Store(spawned)
	c.stolen.Store(stolen)
}

// goneFibers lists the stacks of gone tasks. They have no home.
var goneFibers *Fiber

func destroyGoneStacks() {
	for goneFibers != nil {
		f := goneFibers
		goneFibers = f.next
		f.stack.Destroy()
	}
}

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
	if f.reason == awaiting || mem.SameFunc(f.then, collectAwaited) {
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
