package core

// Each fiber lies on a page of its own, so with thousands of them every visit is a TLB miss. A crowded
// carrier keeps its timers together, and prefetches a flock of fibers at a time. See also roll_call.go.

import (
	"ferntask/internal/mem"
	"ferntask/internal/sys"
	"ferntask/reactor"
	"ferntask/stacks"
)

// crowd is a variable so that the tests can lower it.
var crowd uint32 = 1024

const (
	flockSize = stacks.FlockSize

	// How far into a Fiber each kind of visit reaches.
	markedFrom, markedTo = 64, 128
	startedSize          = 192
	sleeperSize          = 256
	waiterSize           = 320
)

// A gathering is scratch for addresses to prefetch.
type gathering struct {
	count     int
	addresses [flockSize]uintptr
}

// add reports whether there is room for more.
func (g *gathering) add(address uintptr) bool {
	g.addresses[g.count%flockSize] = address
	g.count++
	return g.count < flockSize
}

func (g *gathering) take() []uintptr {
	n := g.count
	g.count = 0
	return g.addresses[:n]
}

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

// prefetchTasks asks for the records of the first ready fibers.
func (c *Carrier) prefetchTasks() {
	for f := c.ready.head; f != nil && c.gathered.add(mem.Address(f.task)); {
		f = f.next
	}
	sys.Prefetch(c.gathered.take(), 0, mem.SizeOf[Task]())
}

// prefetchReady is for fibers that were woken all at once. It looks one ahead, to one that the last call has asked for.
func (c *Carrier) prefetchReady() {
	if f := c.ready.head; f != nil && f.next != nil {
		c.gathered.add(mem.Address(f.task))
		sys.Prefetch(c.gathered.take(), 0, mem.SizeOf[Task]())
		c.gathered.add(mem.Address(f.next))
		stacks.Prefetch(c.gathered.take(), startedSize)
	}
}

func (c *Carrier) prefetchSleepers() {
	for t := range c.loop.Imminent {
		if f, is := t.Target.(*fiberTimer); !is || !c.gathered.add(mem.Address(f)) {
			break
		}
	}
	c.rollCall.next.Launch(c.gathered.take(), sleeperSize)
}

func (c *Carrier) prefetchPoked() {
	c.acquire(&c.lock)
	for i := range c.poked.length() {
		if !c.gathered.add(mem.Address(c.poked.lane(c.poked.served + i).head)) {
			break
		}
	}
	c.lock.Release(&c.holder)
	c.rollCall.next.Launch(c.gathered.take(), waiterSize)
}

// prefetchMembers is for a cascade, under the scope's lock. Other threads may be starting or ending the tasks.
//
//go:norace
func (c *Carrier) prefetchMembers(m *member) {
	for n := 0; m != nil && n < flockSize; m, n = m.next, n+1 {
		if t := tasks.Find(m.task); t != nil && t.fiber != nil {
			c.gathered.add(mem.Address(t.fiber))
		}
	}
	sys.Prefetch(c.gathered.take(), markedFrom, markedTo)
}
