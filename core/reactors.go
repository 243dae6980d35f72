package core

// The ops that own and drive a reactor. Package steps does the work; this file does the waiting.

import (
	"ferntask/core/steps"
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/list"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
)

// An ownedReactor is what a fern_reactor names. Only its owner's thread touches it, except where a
// field says otherwise. It ends with that thread.
type ownedReactor struct {
	object
	owner atomics.Pointer[Carrier] // anyone may read it; nil once it is freed
	steps.Driver
	driver uint64 // the identity of the fiber that began the batch

	boxes boxes

	// The call that waits: a round, a bare wait, or else a poll.
	parked    *Fiber
	onlyWaits bool
	round     *steps.Round
	tokens    *reactor.Token
	values    *int64
	capacity  uint64

	place   list.Link[ownedReactor] // among those of the same owner
	remotes remotes
}

// stepping is what a carrier keeps for its reactors.
type stepping struct {
	reactors list.List[ownedReactor]
	spares   mem.Spares[tokenWait]
	boxed    handle.ID // the reactor that fern_batch_next last served
}

func (c *Carrier) NewReactor() *Fiber {
	r, code := reactors.Get(&c.caches.reactors, handle.Reactor)
	if r == nil {
		return c.replyStatus(code)
	}
	r.Driver, r.parked, r.remotes, r.boxes = steps.Driver{}, nil, remotes{}, boxes{}
	r.Init(&c.loop)
	r.Shuffle = c.replay.dice
	c.stepping.reactors.Push(r, &r.place)
	r.owner.Publish(c)
	return c.open(&r.object)
}

// reactor gives one of this thread's reactors, or nil.
func (c *Carrier) reactor(id handle.ID) *ownedReactor {
	if r := reactors.At(id); c.owns(r, id) {
		return r
	}
	return nil
}

func (c *Carrier) owns(r *ownedReactor, id handle.ID) bool { return r.owner.Peek() == c && r.Is(id) }

//go:noinline
func whyNoReactor(id handle.ID) status.Code {
	if reactors.Find(id) != nil {
		return status.WrongThread
	}
	return id.Failure()
}

// idleReactor gives one of this thread's reactors that nobody drives, or why not.
func (c *Carrier) idleReactor(id handle.ID) (*ownedReactor, status.Code) {
	r := c.reactor(id)
	if r == nil {
		return nil, whyNoReactor(id)
	}
	if r.Driving() && c.resident(r.driver) == nil {
		r.End()
	}
	if r.Driving() || r.parked != nil {
		return nil, status.Busy
	}
	return r, status.OK
}

// drivenReactor gives a reactor whose batch the caller began, or why not.
func (c *Carrier) drivenReactor(id handle.ID) (*ownedReactor, status.Code) {
	switch r := c.reactor(id); {
	case r == nil:
		return nil, whyNoReactor(id)
	case !r.Driving():
		return nil, status.Invalid
	case r.driver != c.Current.identity() || r.parked != nil:
		return nil, status.Busy
	default:
		return r, status.OK
	}
}

// resident gives the fiber that had this identity on this thread, or nil if it has ended.
func (c *Carrier) resident(identity uint64) *Fiber {
	if identity == c.hostIdentity {
		return &c.Host
	}
	t, home := c.lockTask(handle.ID(identity))
	if t == nil {
		return nil
	}
	var f *Fiber
	if t.state&done == 0 {
		f = t.fiber
	}
	c.release(&home.lock)
	return f
}

func (c *Carrier) FreeReactor(id handle.ID) *Fiber {
	r, code := c.idleReactor(id)
	if r != nil {
		c.freeReactor(r)
	}
	return c.replyStatus(code)
}

func (c *Carrier) freeReactor(r *ownedReactor) {
	r.Driver.Close()
	r.place.Remove()
	c.retireReactor(r)
}

func (c *Carrier) retireReactor(r *ownedReactor) {
	c.acquire(&r.lock)
	r.Slot.Close()
	r.owner.Publish(nil)
	c.release(&r.lock)
	mem.FreeSlice(r.remotes.buckets)
	r.boxes.reset()
	reactors.Put(&c.caches.reactors, r)
}

// freeReactors frees those that a thread leaves behind.
func (c *Carrier) freeReactors() {
	for c.stepping.reactors.First() != nil {
		c.freeReactor(c.stepping.reactors.First())
	}
	// Waits that had ended elsewhere are freed as they come home.
	if c.inbox.Load() != nil {
		c.drainInbox()
	}
}

// forgetGoneReactors, in a forked child, makes the reactors of other threads stale.
func (c *Carrier) forgetGoneReactors() {
	for _, r := range reactors.Each {
		if r.owner.Load() != c {
			c.retireReactor(r)
		}
	}
}

func (c *Carrier) PendingTokens(id handle.ID) *Fiber {
	if r := c.reactor(id); r != nil {
		return c.reply(int64(r.Pending()))
	}
	return c.replyStatus(whyNoReactor(id))
}

func (c *Carrier) BeginBatch(id handle.ID, flags uint32) *Fiber {
	r, code := c.idleReactor(id)
	if r != nil {
		r.boxes.reset()
		r.driver, code = c.Current.identity(), r.Begin(flags)
	}
	return c.replyStatus(code)
}

func (c *Carrier) EndBatch(id handle.ID) *Fiber {
	r, code := c.drivenReactor(id)
	if r != nil {
		r.End()
	}
	return c.replyStatus(code)
}

func (c *Carrier) Round(round *steps.Round) *Fiber {
	f := c.Current
	if round == nil {
		return c.refuse(f, status.Invalid)
	}
	r, code := c.drivenReactor(round.Reactor)
	if r != nil {
		code = r.Submit(round)
	}
	if code != status.OK {
		return c.refuse(f, code)
	}
	if c.hasNews() {
		c.readNews()
	}
	if round.Flags&steps.NoWait != 0 {
		return c.proceed(f, r.Peek(round))
	}
	r.round = round
	return c.drain(f, r)
}

func (c *Carrier) PollReactor(id handle.ID, tokens *reactor.Token, values *int64, capacity uint64) *Fiber {
	r, code := c.idleReactor(id)
	if r == nil {
		return c.refuse(c.Current, code)
	}
	if c.hasNews() {
		c.readNews()
	}
	r.round, r.onlyWaits, r.tokens, r.values, r.capacity = nil, false, tokens, values, capacity
	return c.drain(c.Current, r)
}

func (r *ownedReactor) attempt() int64 {
	if r.round != nil {
		return r.Gather(r.round)
	}
	if r.onlyWaits {
		return int64(r.Readiness())
	}
	return r.Poll(r.tokens, r.values, r.capacity)
}

func (c *Carrier) drain(f *Fiber, r *ownedReactor) *Fiber {
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	n := r.attempt()
	if n == int64(status.Again) {
		c.parkOnReactor(f, r)
		return c.next()
	}
	if n > 1 {
		c.budget -= int32(min(n-1, turnsPerTick)) // each step is a turn
	}
	return c.proceed(f, n)
}

func (c *Carrier) parkOnReactor(f *Fiber, r *ownedReactor) {
	r.parked = f
	r.Listen(r)
	f.saved[0], f.then, f.wakesOnSignal = int64(mem.Address(r)), drainAgain, r.Interruptible()
	c.park(f, drivingSteps, leaveReactor)
}

func parkedOn(f *Fiber) *ownedReactor { return mem.At[ownedReactor](uintptr(f.saved[0])) }

// Changed wakes the parked call.
func (r *ownedReactor) Changed() { r.parked.home().resume(r.parked, int64(status.OK)) }

func leaveReactor(c *Carrier, f *Fiber, code status.Code) {
	parkedOn(f).Listen(nil)
	c.resume(f, int64(code))
}

func drainAgain(c *Carrier, f *Fiber) *Fiber {
	r := parkedOn(f)
	r.parked, f.wakesOnSignal = nil, false
	if f.Result != int64(status.OK) {
		return f
	}
	if f.Result = r.attempt(); f.Result == int64(status.Again) {
		c.parkOnReactor(f, r)
		return nil
	}
	return f
}
