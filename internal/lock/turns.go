package lock

import "ferntask/internal/sys"

// Two threads that each use a lock in a tight loop pay for a cache miss at every use. They get far
// more done by taking turns: the one that finds the other there stays away for a slice. That only
// wastes time unless the other makes a long run meanwhile, so a lock that sees it fail tries it ever
// more seldom.
const (
	slice      = 6_000 // ns
	firstLevel = 6
	lastLevel  = 12
)

// Defer comes before Acquire, for a lock that threads may stream through.
func (l *Lock) Defer(h *Holder) {
	if l.defers.Load() != 0 && l.last.Load() != h {
		h.stayAway()
	}
}

//go:noinline
func (h *Holder) stayAway() {
	h.section.Publish(outside)
	for until := sys.Now() + slice; sys.Now() < until; {
		h.Acknowledge()
		sys.Relax(4)
	}
	h.deferred = true
}

// judgeDeferring runs under the lock, as h takes it from another holder.
func (l *Lock) judgeDeferring(h *Holder) {
	switch {
	case h.deferred && l.streak == streakForBias:
		l.level = 0
	case h.deferred:
		// One failure is no more than the other's running out of work for a moment.
		l.level = min(l.level+1, lastLevel)
		l.skips = 1<<l.level - 2
	case l.skips > 0:
		l.skips--
	}
	h.deferred = false
	if l.skips == 0 {
		l.defers.Publish(1)
	} else {
		l.defers.Publish(0)
	}
}
