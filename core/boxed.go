package core

// The batch interface one step at a time, for an interpreter that passes its own objects.

import (
	"ferntask/core/steps"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
)

const BoxHeaderSize = 32

// The kinds of order that only a box can hold.
const (
	OrderSend = steps.Drop + 1 + iota
	OrderReceive
	OrderReadable
	OrderAcquire
	OrderRelease
)

// A BoxedOrder is fern_boxed_order.
type BoxedOrder struct {
	_              [BoxHeaderSize]byte
	Kind, Argument int64
}

// A BoxedStep is fern_boxed_step.
type BoxedStep struct {
	_           [BoxHeaderSize]byte
	Reactor     handle.ID
	Step, Value int64
	Order       *BoxedOrder
}

// transfersPerTurn bounds what a step that never has to wait can do before the others get a turn.
const transfersPerTurn = 512

// boxes is what a reactor keeps for a batch that is driven this way.
type boxes struct {
	waits       []boxedWait // by step
	leftInRound int         // steps to give before the next look at the rest of the world
	transfers   int         // since a step was last given
}

type boxedWait struct {
	box       *BoxedStep
	receiving bool
}

func (b *boxes) reset() {
	mem.FreeSlice(b.waits)
	*b = boxes{}
}

func (c *Carrier) OrderBoxed(box *BoxedStep) *Fiber {
	if box == nil || box.Order == nil {
		return c.replyStatus(status.Invalid)
	}
	if box.Order.Kind == OrderRelease {
		return c.Release(handle.ID(box.Order.Argument))
	}
	r, code := c.drivenReactor(box.Reactor)
	if r == nil {
		return c.replyStatus(code)
	}
	switch box.Order.Kind {
	case OrderSend, OrderReceive, OrderAcquire:
		return c.reply(c.transferBoxed(r, box))
	case OrderReadable:
		k := Case{Kind: CaseSocket, Events: Readable, Handle: handle.ID(box.Order.Argument)}
		return c.replyStatus(c.awaitBoxed(r, box, &k))
	}
	return c.replyStatus(r.obeyBoxed(box, box.Order.Kind, box.Order.Argument))
}

// obeyBoxed carries out one of a round's kinds of order. A new wait replaces the present one.
func (r *ownedReactor) obeyBoxed(box *BoxedStep, kind, argument int64) status.Code {
	if uint64(kind) <= steps.Sleep {
		if code := r.vacate(box); code != status.OK {
			return code
		}
	}
	return r.ObeyOne(steps.Order{Kind: kind, Step: box.Step, Argument: argument})
}

// vacate readies the box's step for a wait that reports to the box.
func (r *ownedReactor) vacate(box *BoxedStep) status.Code {
	if code := r.Vacate(box.Step); code != status.OK {
		return code
	}
	if int(box.Step) >= len(r.boxes.waits) && !mem.Grow(&r.boxes.waits, int(box.Step)+1) {
		return status.NoMemory
	}
	r.boxes.waits[box.Step] = boxedWait{box: box}
	return status.OK
}

func (c *Carrier) transferBoxed(r *ownedReactor, box *BoxedStep) int64 {
	if r.boxes.transfers++; r.boxes.transfers > transfersPerTurn {
		return int64(status.Again)
	}
	k := Case{Kind: CaseReceive, Handle: handle.ID(box.Order.Argument), Data: mem.At[byte](mem.Address(&box.Value))}
	if box.Order.Kind == OrderAcquire {
		k.Kind = CaseAcquire
	} else if ch := channels.Find(k.Handle); ch != nil && ch.itemSize != 8 {
		// Any other size would run over the box. A channel's never changes, and a stale handle fails below.
		return int64(status.Invalid)
	} else if box.Order.Kind == OrderSend {
		k.Kind = CaseSend
	}
	if result, ready := c.attempt(&k, nil, onlyTry); ready {
		if result == int64(status.OK) && k.Kind == CaseReceive {
			return box.Value
		}
		return result
	}
	if code := c.awaitBoxed(r, box, &k); code != status.OK {
		return int64(code)
	}
	return int64(status.InProgress)
}

// awaitBoxed makes the box's step wait for a case.
func (c *Carrier) awaitBoxed(r *ownedReactor, box *BoxedStep, k *Case) status.Code {
	if code := r.vacate(box); code != status.OK {
		return code
	}
	token := c.registerCase(r, k)
	if token == 0 {
		return status.NoMemory
	}
	r.boxes.waits[box.Step].receiving = k.Kind == CaseReceive
	r.AwaitNew(box.Step, token)
	return status.OK
}

func (c *Carrier) NextBoxed(box *BoxedStep) *Fiber {
	if box == nil {
		return c.replyStatus(status.Invalid)
	}
	r, code := c.drivenReactor(box.Reactor)
	if r != nil && box.Order != nil {
		code = r.obeyBoxed(box, box.Order.Kind, box.Order.Argument)
	}
	if code != status.OK {
		return c.replyStatus(code)
	}
	// An interpreter's turns are long, so the rest of the world is looked at once a round.
	b := &r.boxes
	b.transfers = 0
	b.leftInRound--
	newRound := b.leftInRound < 0
	if newRound {
		c.stepping.boxed = box.Reactor
		if c.replays() {
			c.countTurn()
		}
		if c.hasNews() {
			c.readNews()
		}
		if !c.loop.Quiet() && r.HasCompletions() {
			c.loop.Check()
		}
		b.leftInRound = r.Queued() - 1
	}
	woken := [1]reactor.Woken{{Step: box.Step}}
	if r.Shuffle != nil {
		r.TakeInOrder(nil, r.Shuffle) // which begins a round, if that is due
	}
	if r.Take(woken[:]) == 0 {
		b.leftInRound = 0
	} else if step := int(woken[0].Step); step < len(b.waits) {
		wait := b.waits[step]
		if b.waits[step].box = nil; wait.box != nil && !(wait.receiving && woken[0].Value == int64(status.OK)) {
			wait.box.Value = woken[0].Value
		}
	}
	f := c.reply(woken[0].Step)
	if newRound && c.hasWork() {
		return c.giveWay(f)
	}
	return f
}

// hasBoxedSteps reports whether fern_batch_next has a step for this thread.
func (c *Carrier) hasBoxedSteps() bool {
	r := c.reactor(c.stepping.boxed)
	return r != nil && r.Driving() && r.HasCompletions()
}

// WaitReactor is a round or a poll that takes nothing.
func (c *Carrier) WaitReactor(id handle.ID) *Fiber {
	r := c.reactor(id)
	if r == nil {
		return c.refuse(c.Current, whyNoReactor(id))
	}
	if r.parked != nil {
		return c.refuse(c.Current, status.Busy)
	}
	r.round, r.onlyWaits = nil, true
	return c.drain(c.Current, r)
}

func (c *Carrier) TryWaitReactor(id handle.ID) *Fiber {
	r := c.reactor(id)
	if r == nil {
		return c.replyStatus(whyNoReactor(id))
	}
	if c.hasNews() {
		c.readNews()
	}
	if r.Readiness() == status.Again {
		c.loop.Poll() // this thread may never wait
	}
	return c.replyStatus(r.Readiness())
}
