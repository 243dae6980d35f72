// Package steps drives stackless steps over a reactor: it is the batch interface of the header.
// It never blocks, and knows nothing of tasks, stacks or C. Whoever embeds it does the waiting.
package steps

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
)

type Order = reactor.Order

// The kinds of Order.
const (
	Wait  = reactor.Wait
	Yield = reactor.Yield
	Sleep = iota
	Deadline
	Interrupt
	Drop
)

// Flags of Begin.
const (
	ByIndex       = 1
	Interruptible = 2
)

// A Round is laid out as fern_round.
type Round struct {
	Reactor       handle.ID
	Orders        *Order
	OrderCount    uint64
	Woken         *reactor.Woken
	WokenCapacity uint64
	Flags         uint64
}

// NoWait is the flag of a Round that gives 0 where it would wait.
const NoWait = 1

const (
	MaxSteps   = 1 << 26 // FERN_MAX_STEPS
	mostOrders = 1 << 32
)

// A Driver is a reactor and the steps that wait on it. A step waits exactly while it holds a claim.
type Driver struct {
	reactor.Reactor
	claims  []reactor.Ref // by step; stale for one that does not wait
	flags   uint32
	driving bool
	// Shuffle, if set, decides the order of each round that is not by index.
	Shuffle *reactor.Dice
}

// Driving reports whether a batch has begun and not ended.
func (d *Driver) Driving() bool { return d.driving }

// Interruptible reports whether a signal should end this batch's waits.
func (d *Driver) Interruptible() bool { return d.flags&Interruptible != 0 }

func (d *Driver) Begin(flags uint32) status.Code {
	if flags&^(ByIndex|Interruptible) != 0 {
		return status.Invalid
	}
	if d.driving {
		return status.Busy
	}
	d.driving, d.flags = true, flags
	return status.OK
}

// End withdraws the tokens of the steps that still wait.
func (d *Driver) End() {
	waiting, _ := d.Claims()
	for step := uint32(0); waiting > 0; step++ {
		if ref := d.claims[step]; d.Holds(step, ref) {
			d.DropClaim(ref)
			waiting--
		}
	}
	d.driving, d.flags = false, 0
}

// Close withdraws every token and frees the driver's memory.
func (d *Driver) Close() {
	d.End()
	d.Reactor.Close()
	mem.FreeSlice(d.claims)
	d.claims = nil
}

// Submit checks a round and carries out its orders. It leaves in OrderCount how many it did not.
func (d *Driver) Submit(round *Round) status.Code {
	switch {
	case round.Flags&^NoWait != 0,
		round.Orders == nil && round.OrderCount != 0,
		round.Woken == nil && round.WokenCapacity != 0,
		round.WokenCapacity == 0 && round.Flags != NoWait:
		return status.Invalid
	case round.OrderCount > mostOrders:
		return status.TooBig
	}
	done, code := d.obey(mem.Slice(round.Orders, int(round.OrderCount)))
	round.OrderCount -= uint64(done)
	return code
}

// Gather follows Submit. It gives the count of steps that woke; 0 if no step waits; Dry if those
// that wait never can wake; or Again if the caller must wait, and gather again.
func (d *Driver) Gather(round *Round) int64 {
	if !d.Loop().Quiet() {
		d.catchUp()
	}
	return d.collect(round.woken())
}

func (round *Round) woken() []reactor.Woken {
	return mem.Slice(round.Woken, int(min(round.WokenCapacity, MaxSteps)))
}

// catchUp keeps steps that are always ready from holding up those that wait for the OS.
//
//go:noinline
func (d *Driver) catchUp() {
	switch {
	case !d.HasCompletions(): // the wait that follows will look
	case d.flags&ByIndex == 0:
		d.Loop().Check()
	case !d.MidRound():
		// Fewer awaits beat more only if a round holds every step that is ready.
		d.Loop().Poll()
	}
}

// Peek is Gather for a round that must not wait: it looks at the OS once, and gives 0 for Again.
func (d *Driver) Peek(round *Round) int64 {
	if round.WokenCapacity == 0 {
		return 0
	}
	d.Loop().Poll()
	if n := d.collect(round.woken()); n != int64(status.Again) {
		return n
	}
	return 0
}

// obey carries out orders, and gives how many. It stops at one that fails, which has no effect.
func (d *Driver) obey(orders []Order) (int, status.Code) {
	if done := d.ClaimTokens(orders, d.claims); done < len(orders) {
		return d.obeyAny(orders, done)
	}
	return len(orders), status.OK
}

//go:noinline
func (d *Driver) obeyAny(orders []Order, from int) (int, status.Code) {
	now := int64(0) // read once, for all that sleep
	for i := from; i < len(orders); i++ {
		o := &orders[i]
		step := uint32(o.Step)
		if uint64(o.Step) >= uint64(len(d.claims)) {
			if code := d.admit(o.Step); code != status.OK {
				return i, code
			}
		}
		claim := &d.claims[step]
		waiting, ok := d.Holds(step, *claim), true
		switch {
		case waiting:
			if code := d.alter(o, *claim); code != status.OK {
				return i, code
			}
		case o.Kind == Yield:
			if *claim, ok = d.ClaimValue(step, o.Argument); ok && i+1 < len(orders) {
				i += d.ClaimValues(orders[i+1:], d.claims)
			}
		case o.Kind == Wait:
			if *claim, ok = d.Claim(step, reactor.Token(o.Argument)); ok && i+1 < len(orders) {
				i += d.ClaimTokens(orders[i+1:], d.claims)
			}
		case o.Kind == Sleep:
			if now == 0 {
				now = d.Loop().Now()
			}
			*claim, ok = d.ClaimNew(step, d.RegisterTimer(d.Loop().From(now, o.Argument), 0))
		case uint64(o.Kind) > Drop:
			return i, status.Invalid
		}
		if !ok {
			return i, status.NoMemory
		}
	}
	return len(orders), status.OK
}

func (d *Driver) admit(step int64) status.Code {
	switch {
	case step < 0:
		return status.Invalid
	case step >= MaxSteps:
		return status.TooBig
	case !mem.Grow(&d.claims, int(step)+1):
		return status.NoMemory
	}
	return status.OK
}

// alter carries out an order for a step that waits.
func (d *Driver) alter(o *Order, claim reactor.Ref) status.Code {
	switch o.Kind {
	case Deadline:
		if !d.LimitClaim(claim, o.Argument) {
			return status.NoMemory
		}
	case Interrupt:
		d.InterruptClaim(claim)
	case Drop:
		d.DropClaim(claim)
	default:
		return status.Invalid
	}
	return status.OK
}

func (d *Driver) collect(woken []reactor.Woken) int64 {
	n, ok := 0, true
	switch {
	case d.flags&ByIndex != 0:
		n, ok = d.TakeInOrder(woken, nil)
	case d.Shuffle != nil:
		n, ok = d.TakeInOrder(woken, d.Shuffle)
	default:
		n = d.Take(woken)
	}
	if !ok {
		return int64(status.NoMemory)
	}
	switch waiting, hopeless := d.Claims(); {
	case n > 0 || waiting == 0:
		return int64(n)
	case waiting == hopeless:
		return int64(status.Dry)
	}
	return int64(status.Again)
}

// Poll gives the count of completions that it drained, 0 if no token is pending, or Again.
func (d *Driver) Poll(tokens *reactor.Token, values *int64, capacity uint64) int64 {
	if tokens == nil || values == nil || capacity == 0 {
		return int64(status.Invalid)
	}
	if d.driving {
		return int64(status.Busy)
	}
	d.catchUp()
	room := int(min(capacity, mostOrders))
	n := d.Drain(mem.Slice(tokens, room), mem.Slice(values, room))
	if n == 0 && d.Pending() > 0 {
		return int64(status.Again)
	}
	return int64(n)
}
