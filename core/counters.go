package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// Counters is fern_counters.
type Counters struct {
	Size                                        uintptr
	Tasks, Handles, Stacks, IdleStacks, Threads uint64
	Spawns, Steals, Polls                       uint64
}

// liveTasks never misses a task that was live throughout: it reads the ends before the spawns.
func liveTasks() (n uint64) {
	for c := range eachCarrier {
		n -= c.ended.Load()
	}
	for c := range eachCarrier {
		n += c.spawned.Load()
	}
	return n
}

func (c *Carrier) ReadCounters(out *Counters) *Fiber {
	if out == nil || out.Size < uintptr(mem.SizeOf[Counters]()) {
		return c.replyStatus(status.Invalid)
	}
	*out = Counters{Size: out.Size, Tasks: liveTasks(), Handles: uint64(openHandles())}
	sanitizer.Acquire(&endings)
	out.Threads = uint64(pool.size.Load() + helpers.count.Load())
	for carrier := range eachCarrier {
		out.Stacks += uint64(carrier.live.Load())
		out.IdleStacks += uint64(carrier.stacks.Idle())
		out.Spawns += carrier.spawned.Load()
		out.Steals += carrier.stolen.Load()
		out.Polls += carrier.loop.Polls()
	}
	return c.succeed()
}
