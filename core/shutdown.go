package core

import (
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/reactor"
)

// A shutdown looks at the count of tasks at these intervals, so that ending one costs nothing extra.
const (
	firstShutdownLook = 50_000
	lastShutdownLook  = 20_000_000
)

// shutdownCaller runs the shutdown that is under way, if any. It is guarded by pool.starting.
var shutdownCaller *Carrier

func (c *Carrier) Shutdown(timeout int64) *Fiber {
	f := c.Current
	if f.task != nil || !c.is(hosted) {
		return c.replyStatus(status.WrongThread)
	}
	pool.starting.Acquire()
	before := pool.state.Load()
	if before <= poolRunning {
		pool.state.Store(poolDraining)
		shutdownCaller = c
	}
	pool.starting.Release()
	if before > poolRunning {
		return c.replyStatus(status.Busy)
	}
	c.pace.poolWasRunning = before == poolRunning
	c.cancelEveryTask()
	// The first look comes after a turn, so that even a timeout of 0 lets this thread's tasks end.
	f.saved = [2]int64{reactor.After(c.loop.Now(), timeout), firstShutdownLook}
	c.admit = c.fresh.length.Load() + c.bound.length.Load()
	c.readNews()
	f.then = goOnShuttingDown
	c.ready.push(f)
	return c.next()
}

func (c *Carrier) cancelEveryTask() {
	for id := range tasks.Each {
		c.cancelTask(id)
		if t, home := c.lockTask(id); t != nil {
			c.release(&c.adopt(t, home).lock)
		}
	}
}

func goOnShuttingDown(c *Carrier, f *Fiber) *Fiber {
	now := c.loop.Now()
	if pool.state.Load() == poolDraining && liveTasks() == 0 {
		pool.state.Store(poolStopping)
		c.stopCarriers()
	}
	if pool.state.Load() == poolStopping {
		if thread, gone := c.dismissHelpers(); gone {
			joinThread(thread)
			c.endShutdown(f, status.OK)
			return f
		}
	}
	if now >= f.saved[0] && liveTasks() != 0 {
		c.endShutdown(f, status.TimedOut)
		return f
	}
	if f.saved[1] > lastShutdownLook/2 {
		// A spawn that raced with the start of the shutdown may have been missed.
		c.cancelEveryTask()
	}
	c.loop.Arm(f.timer, now+min(f.saved[1], max(f.saved[0]-now, firstShutdownLook)))
	f.saved[1], f.then = min(2*f.saved[1], lastShutdownLook), goOnShuttingDown
	c.park(f, shuttingDown, nil)
	return nil
}

func (c *Carrier) stopCarriers() {
	size := pool.size.Swap(0)
	for i := range size {
		carrier := pool.carriers[i].Load()
		carrier.mail.Store(1)
		carrier.loop.Wake()
	}
	c.holder.Sleep()
	for i := range size {
		joinThread(pool.threads[i])
	}
	c.holder.Wake()
	c.pace.poolWasRunning = false
}

func (c *Carrier) endShutdown(f *Fiber, code status.Code) {
	if code == status.OK {
		sanitizer.Acquire(&endings)
		c.releaseMemory()
		destroyGoneStacks()
		trimRecords()
		if c.loop.Quiet() && !c.io.beacon.IsOpen() {
			c.loop.Close()
		}
	}
	if c.pace.poolWasRunning {
		pool.state.Store(poolRunning)
	} else if pool.state.Store(poolOff); c.anyUnstarted() {
		// Another thread has spawned meanwhile. Should this fail, the task runs when that thread waits.
		c.ensurePool()
	}
	f.Result = int64(code)
}

// anyUnstarted takes each carrier's lock, under which a spawn looks at the pool's state as it queues
// its task. So either this sees the task, or the spawn sees that the pool is off.
func (c *Carrier) anyUnstarted() (found bool) {
	for other := range eachCarrier {
		c.acquire(&other.lock)
		found = found || other.fresh.head != nil
		c.release(&other.lock)
	}
	return found
}
