package reactor

// A thread with thousands of timers may prefer to fire them a few at a time, between other work.

// Postpone, while it is on, has Check, Poll and Wait leave the timers that are due to CatchUp.
// Once it is off, they fire those too.
func (l *Loop) Postpone(on bool) { l.postponing = on }

// Behind reports that CatchUp has work.
func (l *Loop) Behind() bool { return l.wheel.due(l.wheel.horizon) }

// CatchUp fires the next postponed timers, which are among the Imminent ones, and counts them.
func (l *Loop) CatchUp(limit int) int {
	w := &l.wheel
	fired := w.expireSome(w.horizon, limit)
	l.deliverOverdue(min(w.horizon, w.earliest-1))
	return fired
}

// Imminent yields the timers of the next tick that has any, unless it is far off.
func (l *Loop) Imminent(yield func(*Timer) bool) {
	w := &l.wheel
	if w.count == 0 {
		return
	}
	if slot, _ := w.first(); slot < nearSlots {
		for t := w.slots[slot]; yield(t) && t.next != w.slots[slot]; {
			t = t.next
		}
	}
}
