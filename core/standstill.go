package core

// A dump reads what other threads keep to themselves, so it first brings them to a standstill.
//
//  1. It freezes the locks, as a fork does. No task can end, and no stack or record can go.
//  2. It sends each carrier mail. One that is idle or taking turns then rests at its own lock.
//  3. One that stays in the program's code is halted there by a signal.
//
// Either way the thread is at a point where its fibers are whole. A thread that does neither is
// unseen: its tasks' records can be read, but not their fibers. Until the end of the standstill the
// dumper takes no lock and no memory from malloc.

import (
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

type stillness uint8

const (
	unseen    stillness = iota
	leftAlone           // a host in its own code, on which nothing depends
	resting
	halted
)

const (
	lookPause = 200_000
	// In looks: how long a thread has to come to rest by itself, and one that is known to be on its way.
	graceLooks, patientLooks = 25, 10_000
	// haltTries bounds the signals to a thread that they find inside the core, as in a file's read.
	haltTries = 64
)

func (c *Carrier) beginStandstill() {
	c.holder.Rest(true) // for another thread's dump
	pool.starting.Acquire()
	c.holder.Rest(false)
	lock.Freeze()
	for other := range c.eachOther {
		other.holder.Drain()
		other.mail.Store(1)
		other.loop.Wake()
	}
	for look := 0; look < patientLooks && c.anyOnItsWay(look < graceLooks); look++ {
		sys.Pause(lookPause)
	}
	c.inspection.still = resting
	for other := range c.eachOther {
		other.inspection.still = c.bringToRest(other)
	}
}

func endStandstill() {
	for c := range eachCarrier {
		c.inspection.still, c.inspection.running = unseen, nil
	}
	sys.ReleaseHalted()
	lock.Thaw()
	pool.starting.Release()
}

// eachOther yields the carriers of the other threads that may have tasks.
func (c *Carrier) eachOther(yield func(*Carrier) bool) {
	for other := range eachCarrier {
		if other != c && !other.is(vacant) && other != listener.Load() && !yield(other) {
			return
		}
	}
}

// anyOnItsWay reports a thread that has yet to rest, and is in a wait or within its grace.
func (c *Carrier) anyOnItsWay(inGrace bool) bool {
	for other := range c.eachOther {
		if !other.holder.Resting() && (inGrace || other.isWaking()) {
			return true
		}
	}
	return false
}

//go:norace
func (c *Carrier) isWaking() bool {
	return c.loop.Asleep() && !c.io.beacon.IsOpen() || c.live.Load() == 0 && c.Host.reason != running
}

//go:norace
func (c *Carrier) holdsOthersUp() bool {
	return c.live.Load() != 0 || c.bound.length.Load() != 0 || c.Host.held != 0 || c.Host.outermost != nil
}

func (c *Carrier) bringToRest(other *Carrier) stillness {
	for try := 0; !other.holder.Resting(); try++ {
		thread := int32(other.inspection.thread.Load())
		switch {
		case !other.holdsOthersUp():
			// A signal would cut its sleep or poll short, for nothing.
			return leftAlone
		case try == haltTries || thread == 0 || try == 0 && c.blocksHalting(thread):
			return unseen
		}
		switch sys.Halt(thread, &other.inspection.haltedAt) {
		case status.OK:
			return halted
		case status.TimedOut:
			return unseen
		}
		sys.Pause(lookPause)
	}
	return resting
}

func (c *Carrier) blocksHalting(thread int32) bool {
	const digit, bit = 15 - (int(sys.HaltSignal)-1)/4, (int(sys.HaltSignal) - 1) % 4
	mask := c.threadStatus(thread, "\nSigBlk:\t")
	if len(mask) <= digit {
		return false
	}
	value := mask[digit] - '0'
	if value > 9 {
		value = mask[digit] - 'a' + 10
	}
	return value>>bit&1 != 0
}

// threadStatus gives what follows a label in the kernel's account of a thread, or "". It needs the
// carrier's message to be empty.
func (c *Carrier) threadStatus(thread int32, label string) string {
	m := &c.message
	m.text("/proc/self/task/")
	m.number(int64(thread))
	m.text("/status\x00")
	text := sys.ReadSmallFile(mem.Text(m.buffer[:m.length]), c.inspection.status[:])
	for m.length = 0; len(text) >= len(label); text = text[1:] {
		if text[:len(label)] == label {
			return text[len(label):]
		}
	}
	return ""
}
