package core

// Where dumps, deadlock reports and traces meet the life of a carrier.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/sys"
)

// inspection is what a carrier keeps for dumps, deadlock reports and traces.
type inspection struct {
	// Its thread's alone.
	suspects suspects
	stall    stallWatch
	draft    Transcript
	report   Transcript
	unwound  sys.Backtrace
	listed   sys.Backtrace // the last one in the dump
	places   [16]sys.Place
	status   [4096]byte // a file of /proc

	thread atomics.Uint32 // the kernel's number; 0 until the thread has begun
	lane   lane

	// The dumper's, under pool.starting.
	still    stillness
	running  *Task
	haltedAt sys.Backtrace
}

// noteThread is called on the carrier's own thread.
func (c *Carrier) noteThread() { c.inspection.thread.Store(uint32(sys.ThreadID())) }

// inspectWhileIdle does what is due, and gives when more is.
func (c *Carrier) inspectWhileIdle() int64 {
	return min(c.cyclesDue(), c.watchForStall(), c.traceDue())
}

// endInspection is for a carrier whose thread has left.
func (c *Carrier) endInspection() {
	listener.CompareAndSwap(c, nil)
	if tracing {
		c.endLane()
		c.inspection.lane.running = nil
		c.inspection.lane.lock.Release()
	}
	c.inspection.thread.Store(0)
}

// inspectAfterFork is for the child. It takes the forking thread's carrier, or nil.
func inspectAfterFork(survivor *Carrier) {
	listener.Publish(nil)
	stallReported.Store(0)
	search.busy.Store(0)
	if survivor != nil {
		survivor.noteThread()
	}
	if tracing {
		forkTrace()
	}
}
