package core

import "ferntask/stacks"

// A rollCall is a crowd of fibers that are cancelled, or whose timers are due, and that have yet to be
// woken. It holds one place in the ready queue for them all. When its turn comes it wakes a flock and
// steps back behind it, so that waking and running are one visit, and the next flock is prefetched meanwhile.
//
// Invariants:
//   - Its fibers run where they would have, had all been woken when it was queued. Only a call that
//     fires timers itself, such as Interrupted, sends the remaining sleepers to the back of the queue.
//   - A turn at the head of the queue ends. Timers that fall due during it wait for the next, and
//     pokes that arrive during it are served at the next tick, with all before them.
//   - While there are pokes, the carrier has mail or the roll call is queued.
type rollCall struct {
	queued  bool
	begun   bool  // its turn has
	horizon int64 // of the timers in this turn
	next    stacks.Flock
	place   Fiber // never runs
}

// noTask gives the roll call's place an identity that nothing else has.
var noTask Task

func (c *Carrier) queueRollCall() {
	r := &c.rollCall
	r.queued, r.begun = true, false
	// Any continuation keeps it from the fast paths.
	r.place.task, r.place.then = &noTask, windDown
	c.ready.push(&r.place)
}

// postponeTimers comes before a look at the loop, and queuePostponed after it.
func (c *Carrier) postponeTimers() {
	c.loop.Postpone(c.rollCall.queued || c.crowded() && !c.replays())
}

func (c *Carrier) queuePostponed() {
	if c.loop.Postpone(false); !c.rollCall.queued && c.loop.Behind(c.loop.Horizon()) {
		c.queueRollCall()
	}
}

// wakeFlock is called with the roll call just out of the ready queue.
//
//go:noinline
func (c *Carrier) wakeFlock() {
	r, behind := &c.rollCall, c.ready
	if c.ready.head = nil; !r.begun {
		r.begun, r.horizon = true, c.loop.Horizon()
	}
	r.queued = c.serveFlock() || c.expireFlock()
	c.prefetchTasks()
	if r.queued {
		c.ready.push(&r.place)
	}
	c.ready.join(behind)
	c.queuePostponed()
}

// expireFlock reports whether there is more in this turn.
func (c *Carrier) expireFlock() bool {
	r := &c.rollCall
	if c.loop.Behind(r.horizon) {
		r.next.Finish()
		c.loop.CatchUp(r.horizon, flockSize)
		c.prefetchSleepers()
	}
	return c.loop.Behind(r.horizon)
}

// dropRollCall is for a host that is running and has no tasks, so that nothing else is ready.
func (c *Carrier) dropRollCall() {
	c.ready.head, c.rollCall.queued = nil, false
	c.servePokes()
}

// searchDelay holds back the search for cycles while a crowd is being woken, as it would visit them all.
func (c *Carrier) searchDelay() int64 {
	if c.rollCall.queued {
		return 10 * suspicionAge
	}
	return 0
}

func (q *fiberQueue) cutAfter(f *Fiber) fiberQueue {
	rest := fiberQueue{f.next, q.tail}
	f.next, q.tail = nil, f
	return rest
}

func (q *fiberQueue) join(rest fiberQueue) {
	switch {
	case rest.head == nil:
	case q.head == nil:
		*q = rest
	default:
		q.tail.next, q.tail = rest.head, rest.tail
	}
}
