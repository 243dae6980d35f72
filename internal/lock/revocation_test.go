//go:build explore

package lock

import (
	"testing"

	"ferntask/internal/atomics"
	"ferntask/internal/explore"
)

// A guarded count loses an addition if two threads are inside at once, or a store comes out late.
type guarded struct {
	Lock
	count atomics.Uint32
	plain uint32
}

func (g *guarded) add(h *Holder) {
	g.Acquire(h)
	g.plain++
	g.count.Publish(g.count.Load() + 1)
	g.Release(h)
}

// A contest has locks that are biased to the first of its holders.
type contest struct {
	holders [3]Holder
	locks   [2]guarded
	added   [2]atomics.Uint32
	left    atomics.Uint32
}

func (c *contest) begin() {
	Enable()
	for i := range c.holders {
		c.holders[i].Init(uint32(i))
	}
	for i := range c.locks {
		for h := &c.holders[0]; c.locks[i].bias.Load() == 0; {
			c.locks[i].Acquire(h)
			c.locks[i].Release(h)
		}
	}
}

func (c *contest) use(h *Holder, times int) {
	var added [len(c.locks)]int32
	for range times {
		switch i := explore.Intn(len(c.locks)); explore.Intn(16) {
		case 0:
			h.Sleep()
			explore.Idle(1 << explore.Intn(16))
			h.Wake()
		case 1:
			h.Acknowledge()
		case 2:
			if c.locks[i].Defers(h) {
				h.StayAway(func() uintptr { return uintptr(explore.Intn(8)) })
			}
		default:
			c.locks[i].add(h)
			added[i]++
		}
	}
	for i, n := range added {
		c.added[i].Add(n)
	}
}

// run has the last holder do something of its own.
func (c *contest) run(t *testing.T, last func(*Holder)) {
	explore.Calmly(c.begin)
	c.left.Store(2)
	for i, times := range []int{40, 1 + explore.Intn(20)} {
		explore.Go(func() {
			c.use(&c.holders[i], times)
			c.left.Add(-1)
		})
	}
	last(&c.holders[2])
	for c.left.Load() != 0 {
		explore.Idle(100_000)
	}
	for i := range c.locks {
		if g, want := &c.locks[i], c.added[i].Load(); g.count.Load() != want || g.plain != want {
			t.Errorf("counted %d and %d, not %d", g.count.Load(), g.plain, want)
		}
	}
}

func TestRevocationKeepsOthersOut(t *testing.T) {
	explore.Test(t, 5000, func() {
		var c contest
		c.run(t, func(h *Holder) { c.use(h, explore.Intn(4)) })
	})
}

func TestFreezeKeepsEveryoneOut(t *testing.T) {
	explore.Test(t, 2000, func() {
		var c contest
		total := func() uint32 { return c.locks[0].plain + c.locks[1].plain }
		c.run(t, func(*Holder) {
			Freeze()
			c.holders[0].Drain()
			c.holders[1].Drain()
			before := total()
			if explore.Idle(1 << explore.Intn(20)); total() != before {
				t.Error("a thread was inside a frozen lock")
			}
			Thaw()
		})
	})
}
