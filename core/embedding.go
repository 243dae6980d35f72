package core

// A thread inside another event loop sleeps there, on its beacon's descriptor. Each time that a call
// returns to its own stack, the gate runs LeaveLoop, which is idle.go's protocol without the blocking.

import "ferntask/internal/status"

func (c *Carrier) LoopFD() *Fiber {
	// Under a task, the host would be in a call that returns without LeaveLoop.
	if !c.is(hosted) || c.Current != &c.Host {
		return c.replyStatus(status.WrongThread)
	}
	return c.reply(int64(c.io.beacon.Open(&c.loop)))
}

func (c *Carrier) TurnLoop() *Fiber {
	f := c.Current
	if c.io.beacon.IsOpen() {
		c.io.beacon.Poll()
	} else {
		c.loop.Poll()
	}
	return c.turn(f)
}

func (c *Carrier) LeaveLoop() *Fiber {
	if b := &c.io.beacon; b.IsOpen() {
		until := min(c.tidyWhileIdle(), c.cyclesDue())
		b.PrepareLeave()
		b.Leave(c.hasWork() || c.hasBoxedSteps() || c.owesRound(), until)
	}
	return c.Current
}

// owesRound reports that steps have woken in a batch that the host drives. Any call may wake one.
func (c *Carrier) owesRound() bool {
	for r := c.stepping.reactors.First(); r != nil; r = r.place.Next() {
		if r.Driving() && r.driver == c.hostIdentity && r.HasCompletions() {
			return true
		}
	}
	return false
}
