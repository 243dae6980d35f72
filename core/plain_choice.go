package core

// A choice among a few plain channels, all biased to this thread. One biased section covers them
// all, so one look at each case settles what is ready.

import (
	"math/bits"

	"ferntask/internal/status"
)

// entersPlainCases gives a bit for each ready case. It gives false if any needs more than an AtOnce function.
func (c *Carrier) entersPlainCases(cases []Case) (ready uint32, plain bool) {
	for i := range cases {
		k, bit := &cases[i], uint32(1)<<(i%keptCases)
		switch ch := channels.At(k.Handle); {
		case k.Kind == CaseNone:
		case !ch.lock.TryBiased(&c.holder) || ch.plainID != k.Handle || k.Data == nil && ch.itemSize != 0:
			return 0, false
		case k.Kind == CaseReceive && ch.senders.empty():
			if ch.length > 0 {
				ready |= bit
			}
		case k.Kind == CaseSend && ch.buffersAtOnce():
			ready |= bit
		case k.Kind != CaseSend || !ch.isFull():
			return 0, false
		}
	}
	return ready, true
}

// chooseAtOnce gives each ready case the same chance.
func (c *Carrier) chooseAtOnce(f *Fiber, cases []Case, ready uint32) {
	if ready&(ready-1) != 0 {
		for skip := c.dice.Below(uint32(bits.OnesCount32(ready))); skip > 0; skip-- {
			ready &= ready - 1
		}
	}
	index := bits.TrailingZeros32(ready)
	if k := &cases[index]; k.Kind == CaseReceive {
		c.popAtOnce(channels.At(k.Handle), k.Data)
	} else {
		c.pushAtOnce(channels.At(k.Handle), k.Data)
	}
	f.chose(index, int64(status.OK))
}

// enlistAtOnce is enlistCases for cases of which none is ready.
func (c *Carrier) enlistAtOnce(f *Fiber, choice *choice) {
	choice.enlisted = len(choice.cases)
	for i := range choice.cases {
		k, w := &choice.cases[i], choice.waiterFor(i, f)
		if w.queued = k.Kind != CaseNone; !w.queued {
			continue
		}
		ch := channels.At(k.Handle)
		q := &ch.receivers
		if k.Kind == CaseSend {
			q = &ch.senders
		}
		if !q.repeats(&w.Waiter, &ch.lock) {
			w.data, w.count = k.Data, 1
			q.add(&w.Waiter, &ch.lock)
		}
	}
	c.holder.ReleaseBiased()
}
