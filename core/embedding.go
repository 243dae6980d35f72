package core

// A thread inside another event loop sleeps there, on its beacon's descriptor. Each time that a call
// returns to its own stack, the gate runs LeaveLoop, which is idle.go's protocol without the blocking.

import "ferntask/internal/status"

func (c *Carrier) LoopFD() *Fiber {
	if !c.is(hosted) {
		return c.fail(status.WrongThread)
	}
	if !c.io.beacon.IsOpen() {
		c.io.tidyAt = forever
	}
	return c.reply(int64(c.io.beacon.Open(&c.loop)))
}

func (c *Carrier) TurnLoop() *Fiber {
	f := c.Current
	if c.io.beacon.IsOpen() {
		c.io.beacon.Poll()
		if !c.hasWork() {
			c.io.tidyAt = c.tidyWhileIdle()
		}
	} else {
		c.loop.Poll()
	}
	return c.turn(f)
}

func (c *Carrier) LeaveLoop() *Fiber {
	if b := &c.io.beacon; b.IsOpen() {
		b.PrepareLeave()
		b.Leave(c.hasWork() || c.hasBoxedSteps() || c.owesRound(), c.io.tidyAt)
	}
	return c.Current
}

// owesRound reports that steps have woken in a batch that the host drives. Any call may wake one.
func (c *Carrier) owesRound() bool {
	for r := c.stepping.reactors; r != nil; r = r.next {
		if r.Driving() && r.driver == c.hostIdentity && r.HasCompletions() {
			return true
		}
	}
	return false
}
