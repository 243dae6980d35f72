package core

// Reporting that everything waits.
//
// A host that sleeps with no timer or descriptor wakes now and then, and looks at the others. Each
// counts its dozes: the count is odd while it sleeps with nothing of its own to wake it. If every
// count is odd, no carrier has work on the way, the kernel knows of no further thread, and the counts
// are then still the same, nothing in the process can ever run again.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/decimal"
	"ferntask/internal/sys"
)

// The pause between looks doubles from the first to the last, in ns. A thread that might have acted
// can end at any time, so they never stop.
const firstStallPause, lastStallPause = 500_000_000, 16_000_000_000

const stallStagger = 23_000_000

type stallWatch struct {
	dozes      atomics.Uint64 // read by anyone
	due, pause int64          // 0 at the start of each sleep
}

var stallReported atomics.Uint32

// turnDoze comes before and after a sleep with a quiet loop.
func (c *Carrier) turnDoze() {
	if i := &c.inspection; i.suspects.first == nil {
		i.stall.dozes.Publish(i.stall.dozes.Peek() + 1)
	}
}

// watchForStall looks if that is due, and gives when it next is.
func (c *Carrier) watchForStall() int64 {
	if !c.is(hosted) || !c.loop.Quiet() || stallReported.Load() != 0 || sys.C.UnwindSaved == 0 {
		return forever
	}
	w := &c.inspection.stall
	if now := sys.CoarseNow(); now >= w.due {
		if w.due != 0 && c.isStalled() && stallReported.Swap(1) == 0 {
			c.draftDump("deadlock: everything waits, and nothing is left to end a wait,")
			c.printDraft(standardError)
		}
		w.pause = min(max(2*w.pause, firstStallPause), lastStallPause)
		// Two hosts that looked at the same moment would each find the other awake, every time.
		w.due = now + w.pause + int64(c.number)*stallStagger%w.pause
	}
	return w.due + sys.CoarseLag
}

func (c *Carrier) isStalled() bool {
	threads, dozes := c.countDozers()
	if threads == 0 || c.inspection.suspects.first != nil || backlog.hasUnstarted() || anyRemoteToken() {
		return false
	}
	for other := range eachCarrier {
		if other.isListed() && other.mayWake() {
			return false
		}
	}
	if l := listener.Load(); l != nil {
		threads++
	}
	known, _ := decimal.Leading(c.threadStatus(int32(c.inspection.thread.Load()), "\nThreads:\t"))
	_, dozesAfter := c.countDozers()
	return int64(known) == threads && dozesAfter == dozes && !c.hasWork()
}

// countDozers counts the threads, this one too, and sums their dozes. It gives 0, 0 if one is awake.
func (c *Carrier) countDozers() (threads int64, sum uint64) {
	for other := range c.eachOther {
		dozes := other.inspection.stall.dozes.Load()
		if dozes&1 == 0 {
			return 0, 0
		}
		threads, sum = threads+1, sum+dozes
	}
	return threads + 1, sum + 1
}

//go:norace
func (c *Carrier) mayWake() bool { return c.hasNews() || c.hasUnstarted() || c.Host.wakesOnSignal }

func anyRemoteToken() bool {
	for _, r := range reactors.Each {
		if r.expectsRemote() {
			return true
		}
	}
	return false
}

//go:norace
func (r *ownedReactor) expectsRemote() bool { return r.remotes.count != 0 }
