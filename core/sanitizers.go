package core

// Running under a sanitizer or Valgrind.
//
// No lock is biased then, so every op takes its general path, where the hooks are. The glue calls
// Arrive after each call and before each task's function, and Depart after that function.
//
// TSan is told the order that the header promises, object by object, and nothing of the core's locks.
// Each wake-up from another thread is an edge from the waker. The other edges are for calls that
// did not have to wait.

import (
	"ferntask/internal/handle"
	"ferntask/internal/lock"
	"ferntask/internal/sanitizer"
)

// Keys for the edges that belong to no one object: from a cancellation to those who see theirs, and
// from a task's end to a shutdown or a reading of the counters.
var cancellations, endings uint64

// sanitizing is what a carrier keeps for the tools.
type sanitizing struct {
	sanitizer.Thread
	shown *Fiber // the last to arrive; nil for the host
}

func (standIn *Carrier) EnableSanitizers(hooks *sanitizer.Hooks) *Fiber {
	if sanitizer.Enable(hooks); sanitizer.On {
		lock.ForbidBias()
	}
	return standIn.Current
}

func (standIn *Carrier) RefreshSnapshots() *Fiber {
	sanitizer.RefreshSnapshots()
	return standIn.Current
}

// showStack makes a new stack known, and reports whether there was memory.
func (c *Carrier) showStack(f *Fiber) bool {
	if c.sanitizing.Begin() {
		f.sanitized = c.sanitizing.NewStack(f.Low, f.High)
	}
	return f.sanitized != nil
}

// wrap follows Prepare on the general paths.
func (f *Fiber) wrap() {
	if sanitizer.On {
		f.sanitized.Body, f.Function = f.Function, sanitizer.RunTask()
	}
}

// Arrive gives a task its function.
func (c *Carrier) Arrive() *Fiber {
	f, s := c.Current, &c.sanitizing
	left := s.shown
	if left == nil {
		left = &c.Host
	}
	if f != left {
		s.Arrive(f.sanitized, left.SP)
		s.shown = f
	}
	if f.cancelled.Load() != 0 {
		sanitizer.Acquire(&cancellations)
	}
	if f.sanitized == nil {
		return f
	}
	return c.reply(int64(f.sanitized.Body))
}

// Depart turns the tools away from a stack that may be freed, and whose stale pointers would hide leaks.
func (c *Carrier) Depart() *Fiber {
	c.sanitizing.Arrive(nil, 0)
	c.sanitizing.shown = nil
	return c.Current
}

// ItemSize gives 0 for a bad handle.
func (c *Carrier) ItemSize(id handle.ID) *Fiber {
	size := 0
	if ch := c.lockChannel(id); ch != nil {
		size = ch.itemSize
		c.release(&ch.lock)
	}
	return c.reply(int64(size))
}

// showSend comes before a send of count items. Receives precede a send only where it needs their room.
//
//go:noinline
func (ch *channel) showSend(count int) {
	sanitizer.Release(&ch.senders)
	if ch.offered += uint64(count); ch.offered > uint64(ch.capacity) || ch.closed {
		sanitizer.Acquire(&ch.receivers)
	}
}

// showReceive comes once a receive has taken what it can from the buffer.
//
//go:noinline
func (ch *channel) showReceive(popped int) {
	if popped > 0 || ch.closed || !ch.senders.empty() {
		sanitizer.Release(&ch.receivers)
		sanitizer.Acquire(&ch.senders)
		ch.wipe(popped)
	}
}

// wipe zeroes the items that have just been popped, so that their pointers hide no leak.
func (r *ring) wipe(count int) {
	buffer, size, head := r.from(r.start), count*r.itemSize, int(r.head-r.start)
	n := min(size, head)
	clear(buffer[head-n : head])
	clear(buffer[len(buffer)-(size-n):])
}
