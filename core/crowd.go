package core

// Each fiber lies on a page of its own, so with thousands of them every visit is a TLB miss. A crowded
// carrier keeps its timers together. It wakes a flock of fibers at a time, and prefetches the next while
// those run, so that the waking and the running are one visit.

import (
	"math"

	"ferntask/internal/mem"
	"ferntask/internal/sys"
	"ferntask/reactor"
	"ferntask/stacks"
)

// crowd is a variable so that the tests can lower it.
var crowd uint32 = 1024

const (
	flockSize = stacks.FlockSize
	unlimited = math.MaxInt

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

// postponeTimers comes before a look at the loop, and mailOverdue after it. They leave a crowd's timers to wakeSleepers.
func (c *Carrier) postponeTimers() { c.loop.Postpone(c.crowded() && !c.replays()) }

func (c *Carrier) mailOverdue() {
	if c.loop.Postpone(false); c.loop.Behind() {
		c.mail.Publish(1)
	}
}

// wakeSleepers fires postponed timers, until it has reached the limit.
func (c *Carrier) wakeSleepers(limit int) {
	for limit > 0 && c.loop.Behind() {
		c.flock.Finish()
		woken := c.ready.end()
		limit -= c.loop.CatchUp(flockSize)
		c.prefetchTasks(*woken)
		for t := range c.loop.Imminent {
			if f, is := t.Target.(*fiberTimer); !is || !c.gathered.add(mem.Address(f)) {
				break
			}
		}
		c.flock.Launch(c.gathered.take(), sleeperSize)
	}
	c.mailOverdue()
}

// prefetchTasks asks for the records of the ready fibers from f on.
func (c *Carrier) prefetchTasks(f *Fiber) {
	for f != nil && c.gathered.add(mem.Address(f.task)) {
		f = f.next
	}
	sys.Prefetch(c.gathered.take(), 0, mem.SizeOf[Task]())
}

func (c *Carrier) prefetchPoked() {
	c.acquire(&c.lock)
	for i := range c.poked.length() {
		if !c.gathered.add(mem.Address(c.poked.lane(c.poked.served + i).head)) {
			break
		}
	}
	c.lock.Release(&c.holder)
	c.flock.Launch(c.gathered.take(), waiterSize)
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

// end gives the link that the next push sets.
func (q *fiberQueue) end() **Fiber {
	if q.head == nil {
		return &q.head
	}
	return &q.tail.next
}

// searchDelay holds back the search for cycles while a crowd is being woken, as it would visit them all.
func (c *Carrier) searchDelay() int64 {
	if c.mail.Load() != 0 {
		return 10 * suspicionAge
	}
	return 0
}
