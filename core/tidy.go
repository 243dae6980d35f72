package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

// Memory that a whole period has not needed goes back to the OS.
const (
	tidyPeriod   = 200_000_000
	ticksPerTidy = 128
	keptStacks   = 8
	// stacksPerSlice bounds how long tidying keeps a carrier from new work.
	stacksPerSlice = 32
	// A carrier that is never quiet still trims records, this seldom.
	periodsPerBusyTrim = 16
	// The heap is the program's too, and is trimmed only after a burst of this many tasks.
	recordsPerHeapTrim = 1 << 17
	stacksPerHeapTrim  = 1 << 14
)

type tidying struct {
	due       int64  // 0 while there is nothing to do
	surplus   int    // stacks still to destroy
	activity  uint64 // as of the last period's end
	periods   uint32
	destroyed int // stacks, since the heap was trimmed
}

// spareRecords is set while the task table may have chunks to trim.
var spareRecords atomics.Uint32

// putSpareRecord is for one that the cache has no room for.
//
//go:noinline
func (c *Carrier) putSpareRecord(t *Task) {
	// A host may never wait again, so a carrier of the pool sees to the trimming.
	tidies := c.is(pooled) || pool.size.Load() == 0
	if tidies {
		c.caches.tasks.Widen()
	}
	tasks.Put(&c.caches.tasks, t)
	if spareRecords.Load() == 0 && spareRecords.Swap(1) == 0 && !tidies {
		first := pool.carriers[0].Load()
		first.mail.Store(1)
		first.loop.Wake()
	}
}

var trimmedRecords atomics.Uint32

// trimRecords also sees to the tasks' small blocks on the C heap, which glibc would keep.
func trimRecords() {
	if trimmedRecords.Add(int32(tasks.Trim())) >= recordsPerHeapTrim {
		trimmedRecords.Store(0)
		sys.TrimHeap()
	}
}

func (c *Carrier) activity() uint64 { return c.spawned.Load() + c.ended.Load() }

func (c *Carrier) hasSurplus() bool {
	return c.stacks.Idle() > keptStacks || spareRecords.Load() != 0 || c.caches.tasks.IsWide()
}

// tidyWhileIdle does a slice of the work that is due, and gives when there is more.
func (c *Carrier) tidyWhileIdle() int64 {
	t := &c.tidying
	c.stacks.Sample()
	if t.due == 0 && t.activity == c.activity() && !c.hasSurplus() {
		return forever
	}
	now := sys.Now()
	if t.due == 0 {
		t.due = now + tidyPeriod
	}
	if t.surplus == 0 && now >= t.due {
		c.endPeriod(now)
	}
	if t.surplus > 0 {
		n := min(t.surplus, stacksPerSlice, max(c.stacks.Idle()-keptStacks, 0))
		if t.surplus -= n; n == 0 {
			t.surplus = 0
		}
		c.destroyStacks(n)
		// Their tasks' blocks lie in this thread's part of the heap.
		if t.destroyed += n; t.surplus == 0 && t.destroyed >= stacksPerHeapTrim {
			t.destroyed = 0
			sys.TrimHeap()
		}
		return now
	}
	if t.due == 0 {
		return forever
	}
	return t.due
}

func (c *Carrier) tidyWhileBusy() {
	if c.hasSurplus() {
		c.tidyWhileIdle()
	}
}

func (c *Carrier) endPeriod(now int64) {
	t := &c.tidying
	quiet := t.activity == c.activity()
	t.surplus, t.activity, t.due = c.stacks.Surplus(), c.activity(), now+tidyPeriod
	t.periods++
	if quiet || t.periods%periodsPerBusyTrim == 0 {
		wide := c.caches.tasks.IsWide()
		if wide {
			tasks.Flush(&c.caches.tasks)
		}
		if spareRecords.Swap(0) != 0 || wide {
			trimRecords()
		}
	}
	if !quiet {
		return
	}
	c.stacks.CutBack(keptStacks)
	if c.stacks.Idle() <= keptStacks {
		t.surplus, t.due = 0, 0
	}
}

func (c *Carrier) destroyStacks(count int) {
	// An idle fiber may still be on the list of pokes, or of suspects.
	c.servePokes()
	c.inspection.suspects.acquit(0)
	for range count {
		s := c.stacks.TakeLargest()
		s.Owner.releaseMemory()
		s.Owner.destroy()
	}
}

// releaseMemory gives up everything that the carrier keeps for speed.
func (c *Carrier) releaseMemory() {
	c.destroyStacks(c.stacks.Idle())
	c.spares.frames.Release()
	c.spares.members.Release()
	c.spares.extras.Release()
	c.spares.races.Release()
	c.stepping.spares.Release()
	c.caches.flush()
	mem.FreeSlice(c.order)
	c.order, c.tidying = nil, tidying{activity: c.activity()}
}
