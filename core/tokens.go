package core

// The ops that register tokens. Each gives 0 for a reactor that is not this thread's, or without memory.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
)

//go:nosplit
func (c *Carrier) Register(id handle.ID, value int64) *Fiber {
	if r := c.reactor(id); r != nil {
		if r.CanEnqueue() {
			return c.reply(int64(r.Enqueue(value)))
		}
		return c.registerSlowly(r, value)
	}
	return c.reply(0)
}

//go:noinline
func (c *Carrier) registerSlowly(r *ownedReactor, value int64) *Fiber {
	return c.reply(int64(r.Register(value)))
}

func (c *Carrier) RegisterTimer(id handle.ID, duration, value int64) *Fiber {
	if r := c.reactor(id); r != nil {
		return c.reply(int64(r.RegisterTimer(c.loop.In(duration), value)))
	}
	return c.reply(0)
}

func (c *Carrier) RegisterFD(id handle.ID, fd int32, events uint32) *Fiber {
	if r := c.reactor(id); r != nil {
		return c.reply(int64(r.RegisterFD(fd, events)))
	}
	return c.reply(0)
}

func (c *Carrier) SetTokenDeadline(id handle.ID, token reactor.Token, when int64) *Fiber {
	if r := c.reactor(id); r != nil {
		return c.replyStatus(r.SetDeadline(token, when))
	}
	return c.replyStatus(whyNoReactor(id))
}

func (c *Carrier) WithdrawToken(id handle.ID, token reactor.Token) *Fiber {
	if r := c.reactor(id); r != nil {
		return c.replyStatus(r.Withdraw(token))
	}
	return c.replyStatus(whyNoReactor(id))
}

func (c *Carrier) RetractToken(id handle.ID, token reactor.Token, out *int64) *Fiber {
	r := c.reactor(id)
	if r == nil {
		return c.replyStatus(whyNoReactor(id))
	}
	value, code := r.Retract(token)
	if code == status.OK {
		store(out, value)
	}
	return c.replyStatus(code)
}

// A tokenWait is a token's place in the queues of the core.
//
// Invariants:
//   - A waiter is out from linking until it is unlinked or comes home. One that cannot be unlinked
//     has its result already.
//   - The record is freed once the reactor has released it and no waiter is out.
type tokenWait struct {
	source reactor.Source
	waiter caseWaiter
	twin   *Waiter // for the second of a channel's two events

	out, twinOut bool
	settled      bool // the token has its value, or is gone
	released     bool
	ignored      bool // by a replay's clock

	kind    uint32 // of a case
	subject handle.ID
	holder  uint64        // the identity for which it locks a mutex
	remote  *ownedReactor // if it is a remote token
}

// newTokenWait gives a wait that has its token, and whose waiter counts as out; or nil.
func (c *Carrier) newTokenWait(r *ownedReactor) *tokenWait {
	if r == nil {
		return nil
	}
	t := c.stepping.spares.Get()
	if t == nil {
		return nil
	}
	*t = tokenWait{}
	if r.RegisterSource(&t.source, t) == 0 {
		c.stepping.spares.Put(t)
		return nil
	}
	t.out = true
	t.adopt(c, &t.waiter.Waiter)
	return t
}

func (t *tokenWait) adopt(c *Carrier, w *Waiter) { w.home, w.sink, w.cancelled = c, t, &uncancellable }

// settleNow completes a token whose waiters were never linked.
func (t *tokenWait) settleNow(value int64) {
	t.out, t.twinOut, t.settled = false, false, true
	t.source.Complete(value)
}

func (c *Carrier) RegisterCase(id handle.ID, k *Case) *Fiber {
	return c.reply(int64(c.registerCase(c.reactor(id), k)))
}

func (c *Carrier) registerCase(r *ownedReactor, k *Case) reactor.Token {
	t := c.newTokenWait(r)
	if t == nil {
		return 0
	}
	if k == nil {
		t.settleNow(int64(status.Invalid))
		return t.source.Token()
	}
	t.kind, t.subject, t.holder, t.out = k.Kind, k.Handle, c.Current.identity(), k.Kind != CaseNone
	if result, ready := c.attemptAny(k, &t.waiter, orWait); ready {
		t.settleNow(result)
	}
	return t.source.Token()
}

func (c *Carrier) RegisterChannel(id, channel handle.ID, events uint32) *Fiber {
	t := c.newTokenWait(c.reactor(id))
	if t == nil {
		return c.reply(0)
	}
	if result := t.observe(c, channel, events); result != 0 {
		t.settleNow(result)
	}
	return c.reply(int64(t.source.Token()))
}

func (t *tokenWait) observe(c *Carrier, channel handle.ID, events uint32) int64 {
	if !reactor.ValidEvents(events) {
		return int64(status.Invalid)
	}
	writer := &t.waiter.Waiter
	if events == Readable|Writable {
		if writer = mem.New[Waiter](); writer == nil {
			return int64(status.NoMemory)
		}
		t.twin, t.twinOut = writer, true
		t.adopt(c, writer)
	}
	t.waiter.queued = true
	return c.observeChannel(channel, events, &t.waiter.Waiter, writer)
}

func (c *Carrier) RegisterConnect(id handle.ID, address *byte) *Fiber {
	r := c.reactor(id)
	if r == nil {
		return c.reply(0)
	}
	o := c.newOpening(toConnect)
	if o == nil || r.RegisterSource(&o.source, o) == 0 {
		mem.Free(o)
		return c.reply(0)
	}
	o.report(o.begin(address))
	return c.reply(int64(o.source.Token()))
}

func (t *tokenWait) woken(c *Carrier, w *Waiter) {
	if w == t.twin {
		t.twinOut = false
	} else {
		t.out = false
	}
	if t.settled {
		t.freeIfUnused(c)
		return
	}
	value := w.result
	if other, happened := t.Stop(); happened && value > 0 {
		value |= other
	}
	t.countLock(c, value)
	t.source.Complete(value)
}

func (t *tokenWait) Stop() (value int64, happened bool) {
	c := t.waiter.home
	t.settled = true
	if t.twinOut {
		if c.unlink(t.twin) {
			t.twinOut = false
		} else {
			value, happened = t.twin.result, true
		}
	}
	if t.out {
		if c.withdrawCase(&t.waiter) {
			t.out = false
		} else {
			value, happened = value|t.waiter.result, true
			t.countLock(c, value)
		}
	}
	return value, happened
}

// countLock follows a wait. If it locked a mutex for a task that has ended since, it passes that on.
func (t *tokenWait) countLock(c *Carrier, value int64) {
	if t.kind != CaseLock || value != int64(status.OK) {
		return
	}
	if f := c.resident(t.holder); f != nil {
		f.held, f.special = f.held+1, true
	} else {
		c.unlockFor(t.holder, t.subject)
	}
}

func (t *tokenWait) Release(value int64, lost bool) {
	c := t.waiter.home
	if lost && value == int64(status.OK) {
		t.giveBack(c)
	}
	if t.remote != nil {
		t.remote.remotes.count--
		if t.ignored {
			t.remote.remotes.ignored--
		}
	}
	t.released = true
	t.freeIfUnused(c)
}

// giveBack undoes a case that nobody will hear of, where that can be done.
func (t *tokenWait) giveBack(c *Carrier) {
	switch t.kind {
	case CaseLock:
		if f := c.resident(t.holder); f != nil {
			c.unlock(f, t.subject)
		}
	case CaseAcquire:
		c.Release(t.subject)
	}
}

func (t *tokenWait) freeIfUnused(c *Carrier) {
	if t.released && !t.out && !t.twinOut {
		mem.Free(t.twin)
		c.stepping.spares.Put(t)
	}
}
