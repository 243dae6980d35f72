package lock

import "ferntask/internal/sys"

// Two threads that each use a lock in a tight loop pay for a cache miss at every use. They get far
// more done by taking turns: the one that finds the other there stays away until that one stops, for
// a slice at most. That only wastes time unless the other makes a long run meanwhile, so a lock that
// sees it fail tries it ever more seldom.
const (
	slice      = 6_000 // ns
	firstLook  = 1_000 // ns; each look costs the other a cache miss, so they grow rarer
	firstLevel = 6
	lastLevel  = 12
)

// Defers reports that h should StayAway before it acquires a lock that threads may stream through.
func (l *Lock) Defers(h *Holder) bool { return l.defers.Load() != 0 && l.last.Load() != h }

// StayAway waits out the other's turn. progress is a hint that changes with each use, or is 0 if the other has stopped.
func (h *Holder) StayAway(progress func() uintptr) {
	h.section.Publish(outside)
	h.deferred = true
	began, seen := sys.Now(), uintptr(0)
	for look := int64(firstLook); look <= slice; look += firstLook + look/4 {
		latest := progress()
		if latest == 0 || latest == seen {
			return
		}
		for seen = latest; sys.Now()-began < look; sys.Relax(1) {
			h.Acknowledge()
		}
	}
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
