package reactor

// A thread with thousands of timers may prefer to fire them a few at a time, between other work.

// Postpone, while it is on, has Check, Poll and Wait leave the timers that are due to CatchUp.
// Once it is off, they fire those too.
func (l *Loop) Postpone(on bool) { l.postponing = on }

// Horizon is the time by which the postponed timers were due.
func (l *Loop) Horizon() int64 { return l.wheel.horizon }

// Behind reports that CatchUp has work.
func (l *Loop) Behind(horizon int64) bool { return l.wheel.due(horizon) }

// CatchUp fires the next timers that were due by a horizon. They are among the Imminent ones.
func (l *Loop) CatchUp(horizon int64, limit int) {
	l.wheel.expireSome(horizon, limit)
	if q := l.overdue; q != nil {
		l.wheel.expire(q.timer.when) // lanes deliver nothing while a timer that ties with theirs is left
	}
	l.deliverOverdue(min(horizon, l.wheel.earliest-1))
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
