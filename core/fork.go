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
	"ferntask/internal/sanitizer"
	"ferntask/reactor"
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
	inspectAfterFork(survivor)
	if registry.count.Load() == 0 {
		return standIn.reply(0)
	}
	lock.Enable()
	sanitizer.AfterFork()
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
	// Before anything can end a wait, and so change the poller that the parent has too.
	c.loop.AfterFork()
	c.dropGoneWaiters()
	c.mendSockets()
	c.forgetGoneReactors()
	// No waiter in a queue is gone now, so waits may end.
	if c.inbox.Load() != nil {
		c.drainInbox()
	}
	c.endGoneTasks()
	c.mendScopes()
	c.unlockGoneHolders()
	c.vacateGoneCarriers()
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
	words := registry.count.Load()/carriersPerLine + 1
	clear(pool.offers[:min(words, uint32(len(pool.offers)))])
	clear(pool.sleepers[:min(words, uint32(len(pool.sleepers)))])
	helpers.count.Store(0)
	helpers.idle, helpers.summoning, helpers.lastRetired = nil, false, 0

	c.offered.Store(0)
	c.idling.Store(0)
	c.accepting, c.listedIdle, c.summoned, c.pace = false, false, false, pace{}
	backlog.bound, c.fresh = taskQueue{}, taskQueue{}
	for other := range eachCarrier {
		if other != c {
			other.fresh, other.bound = taskQueue{}, taskQueue{}
			other.io.beacon.Close()
			other.loop.Abandon()
		}
	}
}

// dropGoneWaiters must know every waitQueue.
func (c *Carrier) dropGoneWaiters() {
	keepOwnIn(c, &tasks, func(t *Task) *waitQueue { return &t.watchers })
	keepOwnIn(c, &channels, func(ch *channel) *waitQueue { return &ch.receivers })
	keepOwnIn(c, &channels, func(ch *channel) *waitQueue { return &ch.senders })
	keepOwnIn(c, &channels, func(ch *channel) *waitQueue { return &ch.readable })
	keepOwnIn(c, &channels, func(ch *channel) *waitQueue { return &ch.writable })
	keepOwnIn(c, &scopes, func(s *scope) *waitQueue { return &s.room })
	keepOwnIn(c, &scopes, func(s *scope) *waitQueue { return &s.closer })
	keepOwnIn(c, &mutexes, func(m *mutex) *waitQueue { return &m.waiters })
	keepOwnIn(c, &semaphores, func(s *semaphore) *waitQueue { return &s.waiters })
	keepOwnIn(c, &events, func(e *event) *waitQueue { return &e.waiters })
	keepOwnIn(c, &conditions, func(cond *condition) *waitQueue { return &cond.waiters })
}

//go:noinline
func keepOwnIn[T any](c *Carrier, table *handle.Table[T], queueOf func(*T) *waitQueue) {
	for _, record := range table.Each {
		c.keepOwn(queueOf(record))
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
			c.unlockFor(m.holder, id)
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
			s.Owner.destroy()
		}
	}
	c.caches.flush()
	c.sanitizing.End()
	mem.FreeSlice(c.replay.jobs)
	mem.FreeSlice(c.replay.ignored)
	holder, number, spawned, stolen := c.holder, c.number, c.spawned.Load(), c.stolen.Load()
	clear(mem.BytesOf(c))
	c.holder, c.number, c.dice = holder, number, reactor.Dice(number)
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
		f.destroy()
	}
}
