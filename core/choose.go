package core

// A choice never holds two locks. It tries its cases in random order. If none is ready it enlists a
// waiter with each, and parks. The first thread to swap a waiter into winner performs that case. If a
// case turns out ready while enlisting, the chooser takes the win itself, withdraws and tries again.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

const (
	MaxCases = 1 << 20
	// A fiber keeps the waiters of a choice up to this size for its next one.
	keptCases = 16
)

type choice struct {
	winner   atomics.Pointer[Waiter] // the fiber's own waiter if the chooser has given up
	waiters  []caseWaiter
	enlisted int
	cases    []Case
}

func (ch *choice) free() {
	if ch != nil {
		mem.FreeSlice(ch.waiters)
		mem.Free(ch)
	}
}

func (c *Carrier) TryChoose(cases *Case, count uintptr, chosen *int64) *Fiber {
	f := c.Current
	if code := c.prepareChoice(f, cases, count, chosen); code != status.OK {
		return c.replyStatus(code)
	}
	if !c.tryCases(f, mem.Slice(cases, int(count))) {
		f.Result = int64(status.Again)
	}
	return f
}

func (c *Carrier) Choose(first *Case, count uintptr, chosen *int64) *Fiber {
	f := c.Current
	code := c.prepareChoice(f, first, count, chosen)
	if code == status.OK {
		code = f.interruption()
	}
	if code != status.OK {
		return c.refuse(f, code)
	}
	cases := mem.Slice(first, int(count))
	// A replay draws from the dice in one way, whatever is biased.
	if len(cases) <= keptCases && !c.replays() {
		switch ready, plain := c.entersPlainCases(cases); {
		case plain && ready != 0:
			c.chooseAtOnce(f, cases, ready)
			return c.proceed(f, f.Result)
		case plain && f.choice != nil && len(f.choice.waiters) >= len(cases):
			c.enlistAtOnce(f, f.choice.begin(cases))
			return c.parkChooser(f)
		}
		c.holder.ReleaseBiased()
	}
	return c.chooseOrWait(f, cases)
}

func (c *Carrier) parkChooser(f *Fiber) *Fiber {
	f.then = endChoice
	c.park(f, choosing, giveUpChoice)
	return c.next()
}

//go:noinline
func (c *Carrier) chooseOrWait(f *Fiber, cases []Case) *Fiber {
	for !c.tryCases(f, cases) {
		ch := f.choiceFor(cases)
		if ch == nil {
			return c.refuse(f, status.NoMemory)
		}
		result, ready := c.enlistCases(f, ch)
		if !ready || !ch.winner.CompareAndSwap(nil, &f.waiter) {
			return c.parkChooser(f)
		}
		index := ch.enlisted
		c.withdrawChoice(ch)
		// Trying again would not repeat a failure to watch a descriptor.
		if result < 0 && (cases[index].Kind == CaseFD || cases[index].Kind == CaseSocket) {
			f.chose(index, result)
			break
		}
	}
	return c.proceed(f, f.Result)
}

func (c *Carrier) prepareChoice(f *Fiber, cases *Case, count uintptr, chosen *int64) status.Code {
	store(chosen, -1)
	f.out = chosen
	switch {
	case count > MaxCases:
		return status.TooBig
	case cases == nil && count != 0:
		return status.Invalid
	case int(count) > len(c.order):
		mem.FreeSlice(c.order)
		if c.order = mem.Make[uint32](max(int(count), keptCases)); c.order == nil {
			return status.NoMemory
		}
	}
	return status.OK
}

func (f *Fiber) chose(index int, result int64) {
	store(f.out, int64(index))
	f.Result = min(result, 0)
}

// tryCases shuffles as it goes, so that each ready case has the same chance.
func (c *Carrier) tryCases(f *Fiber, cases []Case) bool {
	order := c.order[:len(cases)]
	for i := range order {
		order[i] = uint32(i)
	}
	for left := len(order); left > 0; left-- {
		pick := c.dice.Below(uint32(left))
		index := order[pick]
		order[pick] = order[left-1]
		if result, ready := c.attemptAny(&cases[index], nil, onlyTry); ready {
			f.chose(int(index), result)
			return true
		}
	}
	return false
}

func (f *Fiber) choiceFor(cases []Case) *choice {
	if f.choice == nil {
		if f.choice = mem.New[choice](); f.choice == nil {
			return nil
		}
	}
	ch := f.choice
	if len(ch.waiters) < len(cases) {
		mem.FreeSlice(ch.waiters)
		if ch.waiters = mem.Make[caseWaiter](len(cases)); ch.waiters == nil {
			return nil
		}
	}
	return ch.begin(cases)
}

func (ch *choice) begin(cases []Case) *choice {
	ch.cases = cases
	ch.winner.Publish(nil)
	return ch
}

func (ch *choice) waiterFor(index int, f *Fiber) *caseWaiter {
	w := &ch.waiters[index]
	w.home, w.fiber, w.choice, w.cancelled = f.home(), f, ch, f.cancelled
	return w
}

// enlistCases stops at a case that is ready, whose index is then ch.enlisted.
func (c *Carrier) enlistCases(f *Fiber, ch *choice) (result int64, ready bool) {
	for ch.enlisted = 0; ch.enlisted < len(ch.cases); ch.enlisted++ {
		w := ch.waiterFor(ch.enlisted, f)
		if result, ready = c.attemptAny(&ch.cases[ch.enlisted], w, enlist); ready {
			break
		}
	}
	return result, ready
}

// withdrawChoice gives the index of the winner, or -1.
func (c *Carrier) withdrawChoice(ch *choice) (index int) {
	winner := ch.winner.Load()
	index = -1
	for i := range ch.waiters[:ch.enlisted] {
		if w := &ch.waiters[i]; &w.Waiter == winner {
			index, w.queued = i, false
		} else {
			c.withdrawCase(w)
		}
	}
	if len(ch.waiters) > keptCases {
		mem.FreeSlice(ch.waiters)
		ch.waiters = nil
	}
	return index
}

func giveUpChoice(c *Carrier, f *Fiber, code status.Code) {
	if f.choice.winner.CompareAndSwap(nil, &f.waiter) {
		c.resume(f, int64(code))
	}
}

func endChoice(c *Carrier, f *Fiber) *Fiber {
	index := c.withdrawChoice(f.choice)
	if index >= 0 && f.Result != int64(status.Cancelled) {
		f.chose(index, f.Result)
		if f.choice.cases[index].Kind == CaseLock {
			countLock(c, f)
		}
	}
	return f
}
