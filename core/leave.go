package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// Leave winds down a thread that is ending. While it gives 1, the thread calls the errand and comes back.
func (c *Carrier) Leave(out *Errand) *Fiber {
	c.Host.saved[1] = int64(mem.Address(out))
	if f := goOnLeaving(c, &c.Host); f != nil {
		return f
	}
	return c.next()
}

func goOnLeaving(c *Carrier, host *Fiber) *Fiber {
	c.freeExtra(host.onErrand)
	host.onErrand = nil
	if host.frames != nil && !c.abandonFrames(host, goOnLeaving) {
		return nil
	}
	out := mem.At[Errand](uintptr(host.saved[1]))
	if out.Fn, out.Arg = host.nextCleanUp(); out.Fn != 0 {
		host.Result = 1
		return host
	}
	if host.held != 0 {
		c.abandonMutexes(host)
	}
	c.setAccepting(c, false)
	if !c.endResidents(host, goOnLeaving) {
		return nil
	}
	c.endOffer(c)
	c.readNews()
	host.Result = 0
	return host
}

// endResidents reports whether no task is left on this thread. If not, it cancels them and parks the host.
func (c *Carrier) endResidents(host *Fiber, then continuation) bool {
	c.leaving = true
	c.handOverFresh()
	if c.live.Load() == 0 && !c.hasUnstarted() {
		return true
	}
	c.cancelResidents()
	host.then = then
	c.park(host, leaving, nil)
	return false
}

func (c *Carrier) DrainThread() *Fiber {
	if c.Current != &c.Host || c.is(pooled) || c.is(helper) {
		return c.replyStatus(status.WrongThread)
	}
	if f := goOnDraining(c, &c.Host); f != nil {
		return f
	}
	return c.next()
}

func goOnDraining(c *Carrier, host *Fiber) *Fiber {
	if !c.endResidents(host, goOnDraining) {
		return nil
	}
	c.leaving, host.Result = false, int64(status.OK)
	return host
}

func (c *Carrier) ThreadTasks() *Fiber {
	count := int64(c.live.Load()) + int64(c.bound.length.Load())
	if pool.size.Load() == 0 {
		count += int64(c.fresh.length.Load())
	}
	return c.reply(count)
}

// handOverFresh lets the pool have what was published to it: those tasks do not depend on this thread.
func (c *Carrier) handOverFresh() {
	for {
		c.acquire(&c.lock)
		if t := c.fresh.head; t == nil || !c.passOn(t) {
			c.release(&c.lock)
			return
		}
	}
}

func (c *Carrier) cancelResidents() {
	for id, t := range tasks.Each {
		if t.home.Load() == c {
			c.cancelTask(id)
		}
	}
}
