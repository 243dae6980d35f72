package core

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const (
	// turnsPerTick is how many turn points pass between looks at timers, the poller and other threads.
	turnsPerTick = 128
	// While awaits are starting tasks, a tick starts one out of turn ever more seldom, down to this.
	// Any oftener, and a tree of tasks would turn breadth-first.
	maxTicksPerAdmission = 128
)

// proceed ends an op that could have waited, but did not.
func (c *Carrier) proceed(f *Fiber, result int64) *Fiber {
	f.Result = result
	if c.budget--; c.budget < 0 {
		return c.giveWay(f)
	}
	return f
}

// refuse is proceed with a failure. It is a turn point too, so a loop that retries starves nobody.
//
//go:noinline
func (c *Carrier) refuse(f *Fiber, code status.Code) *Fiber { return c.proceed(f, int64(code)) }

//go:noinline
func (c *Carrier) giveWay(f *Fiber) *Fiber {
	if c.replays() {
		return c.preempt(f)
	}
	c.tick()
	c.ready.push(f)
	return c.next()
}

//go:nosplit
func (c *Carrier) Yield() *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	return c.turn(f)
}

// turn puts f behind everything that can run on this thread.
func (c *Carrier) turn(f *Fiber) *Fiber {
	f.Result = int64(status.OK)
	if c.hasNews() {
		c.readNews()
	}
	c.admit = c.fresh.length.Load() + c.bound.length.Load()
	c.ready.push(f)
	return c.next()
}

// next gives the fiber to run now that the current one has parked, queued itself or ended.
func (c *Carrier) next() *Fiber {
	if f := c.nextAtOnce(); f != nil {
		return f
	}
	return c.Search()
}

// nextAtOnce gives nil if that takes a Search.
func (c *Carrier) nextAtOnce() *Fiber {
	c.budget--
	if f := c.ready.head; f != nil && f.then == nil && c.admit == 0 && c.budget >= 0 {
		c.ready.head = f.next
		return f
	}
	return nil
}

//go:noinline
func (c *Carrier) Search() *Fiber {
	for {
		if c.budget < 0 {
			c.tick()
		}
		f := c.findWork()
		if c.fresh.length.Load() != 0 && c.offered.Load() == 0 {
			c.offer(c)
		}
		then := f.then
		if then == nil {
			return f
		}
		if f == &c.rollCall.place {
			c.wakeFlock()
			continue
		}
		// The gate sets Current only if it switches, so it must find it as it left it.
		caller := c.Current
		f.then, c.Current = nil, f
		f = then(c, f)
		if c.Current = caller; f != nil {
			return f
		}
		c.budget--
	}
}

func (c *Carrier) findWork() *Fiber {
	if c.replays() {
		return c.draw()
	}
	for {
		if c.ready.head == nil && c.hasNews() {
			c.readNews()
		}
		if c.admit > 0 || c.ready.head == nil {
			c.admit = max(c.admit, 1) - 1
			if !c.hasUnstarted() {
				c.admit = 0
			} else if f := c.startUnstarted(); f != nil {
				return f
			} else {
				// It went to a peer, or could not start. That counts as a turn.
				if c.budget--; c.budget < 0 {
					c.tick()
				}
				continue
			}
		}
		if f := c.ready.head; f != nil {
			c.ready.head = f.next
			return f
		}
		c.idle()
	}
}

func (c *Carrier) hasUnstarted() bool { return c.fresh.length.Load()|c.bound.length.Load() != 0 }

func (c *Carrier) hasNews() bool { return mem.Address(c.inbox.Load())|uintptr(c.mail.Load()) != 0 }

// readNews takes in what other threads have sent.
func (c *Carrier) readNews() {
	if c.inbox.Load() != nil {
		c.drainInbox()
	}
	if c.mail.Load() != 0 {
		c.mail.Store(0)
		c.readPokes()
	}
}

// tick keeps a busy carrier fair to everything that is not in its ready queue.
func (c *Carrier) tick() {
	if c.replays() {
		return
	}
	c.budget = turnsPerTick
	p := &c.pace
	p.ticks++
	c.stacks.Sample()
	if c.hasNews() {
		c.readNews()
	}
	if !c.loop.Quiet() {
		c.postponeTimers()
		c.loop.Check()
		c.queuePostponed()
	}
	if pool.offerCount.Load() > c.offered.Load() && c.is(pooled) {
		c.rescue()
	}
	if c.inspection.suspects.first != nil {
		c.breakCycles(sys.CoarseNow() - c.searchDelay())
	}
	if p.ticks%ticksPerTidy == 0 {
		c.tidyWhileBusy()
	}
	c.admitSome()
}

func (c *Carrier) admitSome() {
	p := &c.pace
	waiting := c.fresh.length.Load() + c.bound.length.Load()
	switch {
	case waiting == 0:
		p.admissionGap = 0
	case !p.depthFirst:
		// Only once a round, or a stream of new tasks would starve the ready ones.
		if c.admit == 0 && !p.justAdmitted {
			c.admit = min(waiting, turnsPerTick/4)
			p.justAdmitted = true
			return
		}
	case p.ticks-p.lastAdmission > p.admissionGap:
		c.admit = max(c.admit, 1)
		p.lastAdmission, p.admissionGap = p.ticks, min(2*p.admissionGap+1, maxTicksPerAdmission)
	}
	p.depthFirst, p.justAdmitted = false, false
}

// pace is what a carrier remembers in order to share its time well.
type pace struct {
	ticks, lastAdmission, admissionGap uint32
	depthFirst                         bool // an await has started a task since the last tick
	justAdmitted                       bool
	poolWasRunning                     bool   // for the thread that runs a shutdown
	expectsReply                       bool   // it has dealt with another thread since it last idled
	spinsToSkip, spinPenalty           uint8  // after spinning in vain
	handOverSize                       uint32 // for a host: how many tasks to give the pool next
	displacements                      uint32 // yields in a row that ran another thread
	yieldAfter                         int64
	peerCursor, offerCursor            uint32
	stoleAt, stealAfter, rescueAfter   int64
	retireAt                           int64 // for an idle helper
	liveAtSteal, stolenCount           uint32
}
