package core

// Each fiber lies on a page of its own, so with thousands of them every visit is a TLB miss. A
// crowded carrier keeps its timers together, and asks for the fibers that it will need next.

import (
	"ferntask/internal/mem"
	"ferntask/internal/sys"
	"ferntask/reactor"
	"ferntask/stacks"
)

const crowd = 1024

func (c *Carrier) crowded() bool { return c.live.Load() >= crowd }

// moveTimer is for a new fiber. Without memory, the timer stays where it is.
func (f *Fiber) moveTimer() {
	if t := mem.New[reactor.Timer](); t != nil {
		t.Target, f.timer = f.timer.Target, t
	}
}

func (f *Fiber) freeTimer() {
	if f.timer != &f.ownTimer {
		mem.Free(f.timer)
		f.timer = &f.ownTimer
	}
}

func (c *Carrier) prefetchNext(s *stacks.Stack[Fiber]) {
	if s != nil {
		s.Prefetch()
	}
}

// prefetchReady looks one fiber ahead, to one that the last call has asked for.
func (c *Carrier) prefetchReady() {
	if f := c.ready.head; f != nil {
		sys.Prefetch(mem.Address(f.task), 1)
		if f.next != nil && f.next != &c.Host {
			mem.Outer[stacks.Stack[Fiber]](f.next, 0).Prefetch()
		}
	}
}
