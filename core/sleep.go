package core

import "ferntask/internal/status"

func (c *Carrier) Sleep(duration int64) *Fiber {
	if duration <= 0 {
		return c.Yield()
	}
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	f.saved[0] = c.loop.In(duration)
	if when := min(f.saved[0], f.deadline); when != forever {
		c.loop.Arm(f.timer, when)
	}
	c.rollCall.next.Step()
	c.park(f, sleeping, endWait)
	return c.next()
}

// A fiberTimer ends a sleep, or a wait that has reached its deadline.
type fiberTimer Fiber

func (t *fiberTimer) Expired() {
	f := (*Fiber)(t)
	code := status.TimedOut
	if f.cancelled.Load() != 0 {
		code = status.Cancelled
	} else if f.reason == sleeping && f.saved[0] < f.deadline {
		code = status.OK
	}
	if f.onInterrupt != nil {
		f.onInterrupt(f.home(), f, code)
	} else {
		f.home().resume(f, int64(status.OK))
	}
}
