package core

// The one way to wait.
//
// An op checks interruption, then under some lock finds that it cannot go on. It links a Waiter into
// a waitQueue there, unlocks, parks the fiber and returns c.next(). Whoever ends the wait does so
// under the same lock: it performs the operation for the waiter, unlinks it and sends it home.
// Cancellation and deadlines are handled on the waiter's own thread, by trying to unlink it. If that
// fails, the wait has taken effect and its result is on the way. So the lock decides every race.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/lock"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A reason is what a parked fiber waits for.
type reason uint8

const (
	running reason = iota
	sleeping
	awaiting
	watchingTask
	racing
	sending
	receiving
	locking
	acquiring
	awaitingEvent
	awaitingSignal
	choosing
	closingScope
	awaitingRoom
	blocking
	reading
	writing
	accepting
	connecting
	awaitingDescriptor
	drivingSteps
	serving
	leaving
	shuttingDown
)

// An interruptHandler runs, with no lock held, when a parked fiber is cancelled or times out. It may
// end the wait with resume, or leave it to end otherwise. It may run more than once for one wait.
type interruptHandler func(c *Carrier, f *Fiber, code status.Code)

// A sink receives a wait that no fiber is parked on. It runs on the waiter's thread, with no lock held.
type sink interface{ woken(c *Carrier, w *Waiter) }

// A Waiter is one place in one waitQueue. From linking until it is delivered or unlinked, it belongs
// to whoever holds the queue's lock.
type Waiter struct {
	next, prev *Waiter
	queue      *waitQueue // nil unless linked
	result     int64
	data       *byte // items, for a channel
	count      int   // how many; or events; or a mutex's next holder
	home       *Carrier
	cancelled  *atomics.Uint32 // once this is set, the waiter is passed over

	choice *choice // if it is one of several, of which one may take effect
	fiber  *Fiber  // to resume, or else
	sink   sink
	guard  *lock.Lock // the queue's lock, or nil for the watchers of
	task   *Task
}

// uncancellable is the flag of what nothing can cancel.
var uncancellable atomics.Uint32

// A waitQueue is a ring, oldest first.
type waitQueue struct{ head *Waiter }

func (q *waitQueue) empty() bool { return q.head == nil }

func (q *waitQueue) add(w *Waiter, guard *lock.Lock) {
	// The waiter's second cache line stays shared with its waker while it does not change.
	if w.queue = q; w.guard != guard {
		w.guard = guard
	}
	if head := q.head; head == nil {
		q.head, w.next, w.prev = w, w, w
	} else {
		w.next, w.prev = head, head.prev
		head.prev.next, head.prev = w, w
	}
}

func (q *waitQueue) remove(w *Waiter) {
	w.queue = nil
	if w.next == w {
		q.head = nil
		return
	}
	w.prev.next, w.next.prev = w.next, w.prev
	if q.head == w {
		q.head = w.next
	}
}

// behind gives the next younger waiter, or nil.
func (q *waitQueue) behind(w *Waiter) *Waiter {
	if w.next == q.head {
		return nil
	}
	return w.next
}

// hasOther reports whether someone other than this choice could be served.
func (q *waitQueue) hasOther(mine *choice) bool {
	for w := q.head; w != nil; w = q.behind(w) {
		if w.choice == nil || w.choice != mine && w.choice.winner.Load() == nil {
			return true
		}
	}
	return false
}

// repeats reports that the newest waiter is of w's choice. Then w could never win, and is left as if
// unlinked: it would only lengthen hasOther's search.
func (q *waitQueue) repeats(w *Waiter, guard *lock.Lock) bool {
	w.guard = guard
	return w.choice != nil && q.head != nil && q.head.prev.choice == w.choice
}

// claim gives the oldest waiter that can be served, still linked, or nil. A waiter of a choice has
// then won, and must be completed.
func (c *Carrier) claim(q *waitQueue) *Waiter {
	for {
		w := q.head
		switch {
		case w == nil:
			return nil
		case w.choice != nil && !w.choice.winner.CompareAndSwap(nil, w):
			q.remove(w)
		case w.cancelled.Load() != 0:
			c.complete(w, int64(status.Cancelled))
		default:
			return w
		}
	}
}

// complete ends a claimed wait, under its queue's lock.
func (c *Carrier) complete(w *Waiter, result int64) {
	if tracing {
		c.traceWake(w)
	}
	w.queue.remove(w)
	w.result = result
	if f := w.fiber; w.home == c && f != nil {
		c.resume(f, result)
	} else {
		c.send(w)
	}
}

func (c *Carrier) completeAll(q *waitQueue, result int64) {
	for w := c.claim(q); w != nil; w = c.claim(q) {
		c.complete(w, result)
	}
}

// send takes an ended wait to its home. What needs a system call or another lock waits for release.
func (c *Carrier) send(w *Waiter) {
	home := w.home
	if home == c {
		w.next = nil
		if c.woken == nil {
			c.woken = w
		} else {
			c.lastWoken.next = w
		}
		c.lastWoken = w
		return
	}
	sanitizer.Release(w)
	// The swap that succeeds orders the result, the items and w.next before the home's drainInbox.
	for w.next = nil; !home.inbox.CompareAndSwap(w.next, w); {
		w.next = home.inbox.Load()
	}
	c.kickLater(home)
}

// kickLater wakes a carrier at the next release. The caller has published its news, with a fence.
func (c *Carrier) kickLater(other *Carrier) {
	c.pace.expectsReply = true
	if c.kick != nil && c.kick != other {
		c.kick.loop.Wake()
	}
	c.kick = other
}

//go:noinline
func (c *Carrier) finishWaking() {
	if other := c.kick; other != nil {
		c.kick = nil
		other.loop.Wake()
	}
	// A sink may take locks and so come back here: the list is taken first.
	w := c.woken
	c.woken = nil
	c.deliverAll(w)
}

func (c *Carrier) deliverAll(w *Waiter) {
	for w != nil {
		next := w.next
		c.deliver(w)
		w = next
	}
}

func (c *Carrier) deliver(w *Waiter) {
	if w.fiber != nil {
		c.resume(w.fiber, w.result)
	} else {
		w.sink.woken(c, w)
	}
}

func (c *Carrier) drainInbox() {
	var oldest *Waiter
	for w := c.inbox.Swap(nil); w != nil; {
		sanitizer.Acquire(w)
		w.next, oldest, w = oldest, w, w.next
	}
	c.deliverAll(oldest)
}

// unlink takes a waiter of this thread out of its queue. False means that it was no longer there:
// it has lost its choice, or it has its result and is delivered, or about to be.
func (c *Carrier) unlink(w *Waiter) bool {
	guard := w.guard // only this thread links w, and so writes this and w.task
	if guard != nil {
		c.acquire(guard)
	} else if home := c.lockHome(w.task); home != nil {
		guard = &home.lock
	} else {
		return false
	}
	linked := w.queue != nil
	if linked {
		w.queue.remove(w)
	} else {
		sanitizer.Acquire(w)
	}
	c.release(guard)
	return linked
}

// ownWaiter readies the waiter that a fiber uses for one wait at a time.
func (f *Fiber) ownWaiter() *Waiter {
	f.waiter.cancelled = f.cancelled
	return &f.waiter
}

// firmWaiter is ownWaiter for a wait that cancellation does not end.
func (f *Fiber) firmWaiter() *Waiter {
	f.waiter.cancelled = &uncancellable
	return &f.waiter
}

// park marks a fiber as waiting. With no handler, nothing interrupts it.
func (c *Carrier) park(f *Fiber, why reason, onInterrupt interruptHandler) {
	f.markParked(why, onInterrupt)
	if !f.unhindered() {
		c.parkHindered(f)
	}
}

// markParked is park for a fiber that this op has found unhindered.
func (f *Fiber) markParked(why reason, onInterrupt interruptHandler) {
	f.reason, f.onInterrupt = why, onInterrupt
}

//go:noinline
func (c *Carrier) parkHindered(f *Fiber) {
	if f.onInterrupt == nil {
		return
	}
	if f.cancelled.Load() != 0 {
		// Its poke may have come while it was running. The handler must not run inside this op.
		c.acquire(&c.lock)
		c.poke(f, c)
		c.release(&c.lock)
	} else if !f.timer.Armed() {
		c.loop.Arm(f.timer, f.deadline)
	}
}

// leaveQueue is the interruptHandler of a fiber whose own waiter is linked.
func leaveQueue(c *Carrier, f *Fiber, code status.Code) {
	if c.unlink(&f.waiter) {
		c.resume(f, int64(code))
	}
}

// endWait is the interruptHandler of a fiber that is linked nowhere.
func endWait(c *Carrier, f *Fiber, code status.Code) { c.resume(f, int64(code)) }

// resume makes a parked fiber of this thread ready. It takes no lock.
func (c *Carrier) resume(f *Fiber, result int64) {
	if f.timer.Armed() {
		c.loop.Disarm(f.timer)
	}
	f.Result, f.reason = result, running
	c.ready.push(f)
}

// leadsWithNeighbour reports that the oldest wait is a plain one by a fiber of this thread.
func (c *Carrier) leadsWithNeighbour(q *waitQueue) bool {
	w := q.head
	return w != nil && w.home == c && w.choice == nil && w.fiber != nil
}

func (c *Carrier) leadsWithUncancelledNeighbour(q *waitQueue) bool {
	return c.leadsWithNeighbour(q) && q.head.cancelled.Peek() == 0
}

// completeNeighbour is claim and complete for one whose timer is not armed.
func (c *Carrier) completeNeighbour(q *waitQueue, w *Waiter) {
	q.remove(w)
	f := w.fiber
	f.Result, f.reason = int64(status.OK), running
	c.queuePartner(f)
}

func (c *Carrier) unpark(f *Fiber) {
	f.reason = running
	if f.timer.Armed() {
		c.loop.Disarm(f.timer)
	}
}

// unhindered is the fast half of interruption.
func (f *Fiber) unhindered() bool { return f.hindered.Peek() == 0 }

// interruption gives the status with which a wait must fail, or OK.
func (f *Fiber) interruption() status.Code {
	if f.unhindered() {
		return status.OK
	}
	return f.hindrance()
}

func (f *Fiber) hindrance() status.Code {
	switch {
	case f.cancelled.Load() != 0:
		return status.Cancelled
	case f.home().loop.Reached(f.deadline):
		return status.TimedOut
	}
	return status.OK
}

// Interrupted first lets the thread's parked fibers see their deadlines and pokes. One of them may be
// awaiting the caller, which is not going to wait, and has a cancellation to pass on.
func (c *Carrier) Interrupted() *Fiber {
	if c.replays() {
		c.countTurn()
	}
	if !c.loop.Quiet() {
		c.loop.Check()
	}
	if c.hasNews() {
		c.readNews()
	}
	if c.rollCall.queued {
		c.servePokes()
	}
	return c.replyStatus(c.Current.interruption())
}
