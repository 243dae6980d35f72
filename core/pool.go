package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/decimal"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const MaxCarriers = 1024

// The pool's states. A task that is spawned in the last two is cancelled from the start.
const (
	poolOff = iota
	poolRunning
	poolDraining // a shutdown waits for tasks
	poolStopping // a shutdown waits for threads
)

var pool struct {
	state    atomics.Uint32
	size     atomics.Uint32 // 0 while there are no threads
	carriers [MaxCarriers]atomics.Pointer[Carrier]
	_        cacheLine

	// See steal.go.
	offerCount atomics.Uint32
	_          cacheLine
	watcher    atomics.Pointer[Carrier]
	_          cacheLine
	offers     carrierSet
	sleepers   carrierSet

	// Guarded by starting, as are changes of state.
	starting   lock.Spin
	configured bool
	wanted     int
	threads    [MaxCarriers]uintptr
}

// What the core needs of the C glue. Tests that have no C replace these.
var (
	startThread = func(c *Carrier) (uintptr, status.Code) { return sys.StartThread(mem.Address(c)) }
	joinThread  = sys.JoinThread
	watchStacks = sys.WatchStacks
)

func (c *Carrier) ensurePool() status.Code {
	if pool.state.Load() != poolOff {
		return status.OK
	}
	code := status.OK
	pool.starting.Acquire()
	if pool.state.Load() == poolOff {
		code = c.startPool()
	}
	pool.starting.Release()
	return code
}

// startPool makes do with fewer threads than are wanted, but not with none.
func (c *Carrier) startPool() status.Code {
	wanted, started := c.wantedCarriers(), 0
	for ; started < wanted; started++ {
		carrier, thread, code := c.newThread(pooled)
		if code != status.OK {
			if started == 0 {
				return code
			}
			break
		}
		pool.carriers[started].Publish(carrier)
		pool.threads[started] = thread
	}
	pool.size.Store(uint32(started))
	pool.state.Store(poolRunning)
	return status.OK
}

func (c *Carrier) newThread(r role) (*Carrier, uintptr, status.Code) {
	carrier, code := newCarrier(r)
	if carrier == nil {
		return nil, 0, code
	}
	// It counts as idle from the start: it will look at its queue before anything else.
	carrier.idling.Store(1)
	c.setAccepting(carrier, r == pooled)
	thread, code := startThread(carrier)
	if code != status.OK {
		c.setAccepting(carrier, false)
		carrier.vacate()
	}
	return carrier, thread, code
}

func (c *Carrier) setAccepting(carrier *Carrier, accepting bool) {
	c.acquire(&carrier.lock)
	carrier.accepting = accepting
	c.release(&carrier.lock)
}

// Serve parks the own stack of one of the library's threads while its carrier runs tasks.
// It gives 1 when there are errands to run, and 0 when the thread is to end.
func (c *Carrier) Serve(thread uintptr) *Fiber {
	if c.is(hosted) {
		return c.reply(0) // in the child of a fork
	}
	c.thread = thread
	c.noteThread()
	c.idling.Store(0)
	c.park(&c.Host, serving, nil)
	return c.next()
}

// wantedCarriers is called with pool.starting.
func (c *Carrier) wantedCarriers() int {
	if !pool.configured {
		pool.wanted, pool.configured = c.defaultCarriers(), true
	}
	return pool.wanted
}

func (c *Carrier) defaultCarriers() int {
	if text := sys.Getenv("FERN_CARRIERS\x00"); text != "" {
		if n, ok := decimal.Whole(text); ok && n <= MaxCarriers {
			return int(n)
		}
		c.message.wrongSetting("FERN_CARRIERS", text, "a number from 0 to 1024. Using one carrier for each CPU").end()
	}
	return min(usableCPUs(), MaxCarriers)
}

func (c *Carrier) SetCarriers(count uintptr) *Fiber {
	if count > MaxCarriers {
		return c.replyStatus(status.TooBig)
	}
	code := status.Busy
	pool.starting.Acquire()
	if pool.state.Load() == poolOff {
		pool.wanted, pool.configured, code = int(count), true, status.OK
	}
	pool.starting.Release()
	return c.replyStatus(code)
}

func (c *Carrier) Carriers() *Fiber {
	pool.starting.Acquire()
	n := int(pool.size.Load())
	if pool.state.Load() == poolOff {
		n = c.wantedCarriers()
	}
	pool.starting.Release()
	return c.reply(int64(n))
}
