package core

// Sleeping and waking.
//
//	sleeper: announce (loop.PrepareWait);  fence;  look for work again;  block
//	waker:   publish (inbox, or mail);     fence;  loop.Wake, if it has announced
//
// One of the two sees the other, so no wake-up is lost. steal.go has the same for unstarted tasks.

import (
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const (
	// spinTime outlasts a peer's wake-up from sleep, so that two carriers that talk both stay awake.
	spinTime = 60_000
	// After this, a spinner offers its processor to other threads between looks.
	politeAfter = 2_000
	// A yield that takes this long has run another thread.
	displacedAfter        = 1_500
	displacementsPerSleep = 32
	// One that takes this long has met a busy stranger, who keeps the processor for a whole slice. A
	// sleeper is woken sooner, so there are no more yields for many times as long as was lost.
	crowdedAfter, crowdedFactor, maxCrowdedPause = 500_000, 50, 1_000_000_000
	// relaxesPerLook spaces a spinner's looks at the clock, the poller and its peers, who pay for each with a cache miss.
	relaxesPerLook = 64
	// After spinning in vain, a carrier goes straight to sleep up to this many times.
	maxSpinPenalty = 63
)

func (c *Carrier) hasWork() bool {
	return c.ready.head != nil || c.hasNews() || c.hasUnstarted()
}

// idle returns once the carrier may have something to run.
func (c *Carrier) idle() {
	c.budget, c.pace.handOverSize = turnsPerTick, 0
	if tracing {
		c.traceIdle()
	}
	if c.finishedServing() {
		return
	}
	isPooled := c.is(pooled)
	if isPooled {
		c.judgeLastSteal()
		c.idling.Publish(1)
	}
	if !c.spin(isPooled) {
		c.sleep(isPooled)
	}
	if isPooled {
		c.idling.Store(0)
		c.stopWatching()
	}
}

// finishedServing resumes a thread's own stack when it is waiting only for the carrier to empty.
func (c *Carrier) finishedServing() bool {
	host := &c.Host
	switch {
	case host.reason == serving && host.errands != nil:
		c.resume(host, 1)
	case host.reason == serving && c.is(pooled) && pool.state.Load() == poolStopping:
		c.resume(host, 0)
	case host.reason == serving && c.is(helper) && c.live.Load() == 0:
		return c.seekJob()
	case host.reason == leaving && c.live.Load() == 0:
		c.resume(host, 0)
	default:
		return false
	}
	return true
}

// spin looks for work for a while, if another thread is likely to bring some soon.
func (c *Carrier) spin(isPooled bool) bool {
	p := &c.pace
	if !p.expectsReply || c.replays() {
		return false
	}
	p.expectsReply = false
	// A peer that shares this processor cannot answer a spinner, and would be preempted item by item
	// by a sleeper that it wakes. Now and then a sleep lets the kernel move one of the two.
	if p.displacements > 0 {
		if p.displacements%displacementsPerSleep == 0 {
			p.displacements++
			return false
		}
		if c.yieldProcessor(sys.Now()) {
			p.expectsReply = c.hasWork()
			return p.expectsReply
		}
	}
	if p.spinsToSkip > 0 {
		p.spinsToSkip--
		return false
	}
	if !c.spinUntilWork(isPooled) {
		p.spinPenalty = min(2*p.spinPenalty+1, maxSpinPenalty)
		p.spinsToSkip = p.spinPenalty
		return false
	}
	p.spinPenalty, p.expectsReply = 0, c.ready.head == nil
	return true
}

func (c *Carrier) spinUntilWork(isPooled bool) bool {
	for began := int64(0); ; {
		for range relaxesPerLook {
			if c.hasNews() {
				return true
			}
			c.holder.Acknowledge()
			sys.Relax(1)
		}
		if !c.loop.Quiet() {
			c.loop.Check()
		}
		now := sys.Now()
		if c.hasWork() || isPooled && c.steal(now) {
			return true
		}
		switch {
		case began == 0:
			began = now
		case now-began > spinTime:
			return false
		case now-began > politeAfter:
			if c.yieldProcessor(now) {
				return c.hasWork()
			}
		}
	}
}

// yieldProcessor reports whether another thread wants it.
func (c *Carrier) yieldProcessor(now int64) bool {
	p := &c.pace
	if now < p.yieldAfter {
		p.displacements = 0
		return true
	}
	c.holder.Sleep()
	sys.YieldThread()
	c.holder.Wake()
	lost := sys.Now() - now
	if p.displacements++; lost < displacedAfter {
		p.displacements = 0
	} else if lost > crowdedAfter {
		p.yieldAfter = now + min(lost*crowdedFactor, maxCrowdedPause)
	}
	return lost >= displacedAfter
}

// sleep blocks until there is work, or something for finishedServing to see.
func (c *Carrier) sleep(isPooled bool) {
	c.inspection.stall.due, c.inspection.stall.pause = 0, 0
	for {
		if c.replays() {
			if c.passTime(); c.hasWork() {
				return
			}
		}
		until := min(c.tidyWhileIdle(), c.retireAt(), c.inspectWhileIdle())
		if isPooled && pool.offerCount.Load() != 0 && c.steal(sys.Now()) {
			return
		}
		c.loop.PrepareWait()
		if isPooled {
			until = min(until, c.joinSleepers())
		}
		code := status.OK
		if c.hasWork() || isPooled && pool.state.Load() == poolStopping && c.Host.reason == serving {
			c.loop.CancelWait()
		} else {
			// Timers and descriptors fire inside Wait, and take locks: only a quiet loop is asleep throughout.
			quiet := c.loop.Quiet()
			if quiet {
				c.turnDoze()
				c.holder.Sleep()
			}
			c.postponeTimers()
			code = c.loop.Wait(until)
			c.queuePostponed()
			if quiet {
				c.turnDoze()
				c.holder.Wake()
			}
		}
		if isPooled {
			c.leaveSleepers()
		}
		if code == status.Interrupted {
			c.signalled()
		}
		if c.hasWork() || c.finishedServing() {
			c.pace.expectsReply = c.hasNews()
			return
		}
	}
}

// signalled runs when a signal handler has interrupted the thread's sleep.
func (c *Carrier) signalled() {
	if host := &c.Host; host.wakesOnSignal && host.reason != running && host.onInterrupt != nil {
		host.onInterrupt(c, host, status.Interrupted)
	}
}
