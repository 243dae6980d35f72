package reactor

// A loop's timers follow the real clock, or a virtual one. That stands still while the thread works,
// keeps pace with the real one while the thread sleeps, and can be made to jump.

import (
	"math"

	"ferntask/internal/sys"
)

type virtualClock struct {
	now      int64 // 0 while the real clock is in force
	pausedAt int64 // on the real clock; 0 unless the thread sleeps towards a timer
}

// Now reads the clock that the timers follow.
func (l *Loop) Now() int64 {
	if l.virtual.now != 0 {
		return l.virtual.now
	}
	return sys.Now()
}

// In gives the deadline that is duration from now. It may round up, by at most slack and at most 1%.
//
//go:nosplit
func (l *Loop) In(duration int64) int64 {
	if c := &l.ceiling; duration >= leastRounded && duration < math.MaxInt64/2 && c.span != 0 && c.holds() {
		return c.until + duration
	}
	return l.inSlowly(duration)
}

func (l *Loop) inSlowly(duration int64) int64 {
	if l.virtual.now != 0 || duration < leastRounded {
		return After(l.Now(), duration)
	}
	return After(l.ceiling.renew(), duration)
}

// From is In for a caller that has read Now for many deadlines at once. It keeps their order with those of In.
func (l *Loop) From(now, duration int64) int64 {
	if l.ceiling.span != 0 && duration >= leastRounded {
		now = max(now, l.ceiling.until)
	}
	return After(now, duration)
}

// Reached spares the precise clock while when is far off.
//
//go:nosplit
func (l *Loop) Reached(when int64) bool {
	if l.virtual.now == 0 && when > l.ceiling.until+sys.CoarseLag && when > sys.CoarseNow()+sys.CoarseLag {
		return false
	}
	return l.reachedSoon(when)
}

func (l *Loop) reachedSoon(when int64) bool {
	if l.virtual.now != 0 {
		return l.virtual.now >= when
	}
	c := &l.ceiling
	latest := c.until
	if c.span == 0 || !c.holds() {
		latest = c.renew()
	}
	return latest >= when && sys.Now() >= when
}

// SetClock changes to a virtual clock that reads now, or for 0 to the real one. Timers keep the time that they have left.
func (l *Loop) SetClock(now int64) {
	before, w := l.Now(), &l.wheel
	l.virtual, l.ceiling.span, l.ceiling.streak = virtualClock{now: now}, 0, 0
	var armed *Timer // linked by prev, the last to be due first
	for w.count > 0 {
		slot, _ := w.first()
		t := w.slots[slot]
		w.unlink(t, slot)
		t.prev, armed = armed, t
	}
	var inOrder *Timer
	for armed != nil {
		armed.prev, inOrder, armed = inOrder, armed, armed.prev
	}
	now, w.cursor = l.Now(), 0
	for w.restart(now); inOrder != nil; {
		t := inOrder
		inOrder = t.prev
		if q, ok := t.Target.(*lanes); ok {
			q.shift(before, now)
		} else {
			w.arm(t, After(now, t.when-before))
		}
	}
}

// Alarm gives when a timer may next be due.
func (l *Loop) Alarm() int64 { return max(l.wheel.alarm(), l.wheel.earliest) }

// Advance moves the virtual clock on, and fires what is then due.
func (l *Loop) Advance(to int64) {
	l.virtual.now = max(l.virtual.now, to)
	l.fire(l.virtual.now)
}

// beginPause comes before a sleep, and gives Alarm on the real clock.
func (l *Loop) beginPause() int64 {
	alarm, v := l.Alarm(), &l.virtual
	if v.now == 0 || alarm == math.MaxInt64 {
		return alarm
	}
	if v.pausedAt == 0 {
		v.pausedAt = sys.Now()
	}
	return After(v.pausedAt, alarm-v.now)
}

// endPause takes the real time, and gives the timers'. A virtual clock never overshoots one.
func (l *Loop) endPause(now int64) int64 {
	v := &l.virtual
	if v.now == 0 {
		return now
	}
	if v.pausedAt != 0 {
		v.now, v.pausedAt = max(v.now, min(After(v.now, now-v.pausedAt), l.Alarm())), 0
	}
	return v.now
}

// AwaitsDescriptor reports whether any is awaited that is not marked in ignored, which is by number.
func (l *Loop) AwaitsDescriptor(ignored []bool) bool {
	left := l.awaited()
	for fd, is := range ignored {
		if !is {
			continue
		}
		if fd < len(l.subscriptions.byFD) {
			if s := l.subscriptions.byFD[fd]; s != nil && s.awaited != 0 {
				left--
			}
		}
		if fd < len(l.watches.byFD) {
			first := l.watches.byFD[fd].first
			for w := first; w != nil; {
				if left, w = left-1, w.next; w == first {
					break
				}
			}
		}
	}
	return left > 0
}
