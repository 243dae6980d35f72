package core

import "ferntask/internal/status"

// WaitFD remembers nothing between calls: the descriptor is someone else's.
func (c *Carrier) WaitFD(fd int32, events uint32) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	f.foreign.Target = (*foreignWait)(f)
	if result := c.loop.Watch(&f.foreign, fd, events); result != 0 {
		return c.proceed(f, int64(result))
	}
	c.park(f, awaitingDescriptor, leaveWatch)
	return c.next()
}

type foreignWait Fiber

func (w *foreignWait) Ready(result int32) { (*Fiber)(w).home().resume((*Fiber)(w), int64(result)) }

func leaveWatch(c *Carrier, f *Fiber, code status.Code) {
	c.loop.Unwatch(&f.foreign)
	c.resume(f, int64(code))
}
