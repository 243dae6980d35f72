package reactor

import (
	"math"
	"math/bits"
)

// A Timer is embedded in whatever waits. Its zero value is unarmed. It must not move while armed.
type Timer struct {
	Target     interface{ Expired() }
	next, prev *Timer // a ring; equal deadlines are in order of arming
	when       int64
}

func (t *Timer) Armed() bool { return t.next != nil }

// When is the deadline of an armed timer.
func (t *Timer) When() int64 { return t.when }

const (
	tickShift = 15 // a tick is 33 µs
	nearBits  = 10 // the near level spans 34 ms, so that most timers never move
	farBits   = 6
	farLevels = 7 // with the two above, these cover every int64
	nearSlots = 1 << nearBits
	farSlots  = 1 << farBits
	slotCount = nearSlots + farLevels*farSlots
)

// A wheel is a hierarchical timer wheel.
//
// Invariants:
//   - A timer's slot follows from its tick and the cursor: the level is that of the highest bit in
//     which they differ. An overdue timer is in the cursor's own slot.
//   - So slots are in order of time, and timers with one deadline share a slot.
//   - The cursor never passes an occupied slot. On entering a far one it spreads it over lower levels.
type wheel struct {
	count    int
	earliest int64  // expire has no work before this
	floor    int64  // the least deadline that arm accepts
	cursor   uint64 // in ticks
	horizon  int64  // the timers that are due by this time have been postponed
	summary  uint32 // the words of occupied that are not 0
	occupied [slotCount / 64]uint64
	unsorted [slotCount / 64]uint64 // sparing the other slots a walk: each timer may lie on a page of its own
	slots    [slotCount]*Timer
}

func (w *wheel) slotFor(when int64) uint {
	tick := max(uint64(when)>>tickShift, w.cursor)
	differing := (tick ^ w.cursor) >> nearBits
	if differing == 0 {
		return uint(tick % nearSlots)
	}
	level := uint(bits.Len64(differing)-1) / farBits
	return nearSlots + level*farSlots + uint(tick>>(nearBits+level*farBits)%farSlots)
}

// first gives the earliest occupied slot, and the tick at which it starts.
func (w *wheel) first() (slot uint, tick uint64) {
	word := uint(bits.TrailingZeros32(w.summary))
	slot = word*64 + uint(bits.TrailingZeros64(w.occupied[word]))
	if slot < nearSlots {
		return slot, w.cursor&^(nearSlots-1) | uint64(slot)
	}
	shift := nearBits + (slot-nearSlots)/farSlots*farBits
	return slot, (w.cursor>>shift&^(farSlots-1) | uint64(slot%farSlots)) << shift
}

// restart readies an empty wheel for timers from about now on.
func (w *wheel) restart(now int64) {
	w.cursor = max(w.cursor, uint64(now)>>tickShift)
	w.earliest, w.horizon = math.MaxInt64, math.MinInt64
}

func (w *wheel) arm(t *Timer, when int64) {
	t.when = max(when, w.floor)
	w.earliest = min(w.earliest, t.when)
	w.count++
	w.link(t)
}

func (w *wheel) link(t *Timer) {
	slot := w.slotFor(t.when)
	if head := w.slots[slot]; head != nil {
		if t.when < head.prev.when {
			w.unsorted[slot/64] |= 1 << (slot % 64)
		}
		t.linkAfter(head.prev, head)
		return
	}
	t.next, t.prev, w.slots[slot] = t, t, t
	w.occupied[slot/64] |= 1 << (slot % 64)
	w.summary |= 1 << (slot / 64 % 32)
}

func (t *Timer) linkAfter(prev, next *Timer) {
	t.prev, t.next = prev, next
	prev.next, next.prev = t, t
}

func (w *wheel) disarm(t *Timer) { w.unlink(t, w.slotFor(t.when)) }

func (w *wheel) unlink(t *Timer, slot uint) {
	if t.next == t {
		w.vacate(slot)
	} else {
		t.prev.next, t.next.prev = t.next, t.prev
		if w.slots[slot] == t {
			w.slots[slot] = t.next
		}
	}
	t.next = nil
	w.count--
}

func (w *wheel) vacate(slot uint) {
	w.slots[slot] = nil
	if w.occupied[slot/64] &^= 1 << (slot % 64); w.occupied[slot/64] == 0 {
		w.summary &^= 1 << (slot / 64 % 32)
	}
}

// expire fires the timers that are due.
func (w *wheel) expire(now int64) {
	for more := true; more; more = w.due(now) {
		w.expireSome(now, math.MaxInt)
	}
}

func (w *wheel) due(now int64) bool { return w.count > 0 && now >= w.earliest }

// expireSome fires up to limit of the timers that are due in the first slot.
func (w *wheel) expireSome(now int64, limit int) {
	// What a target arms waits for a later time, so that expiry ends.
	w.floor = now + 1
	present := uint64(now) >> tickShift
	if slot, is := w.enterFirst(present); is {
		w.sort(slot)
		for t := w.slots[slot]; t != nil && t.when <= now && limit > 0; t = w.slots[slot] {
			w.unlink(t, slot)
			t.Target.Expired()
			limit--
		}
	}
	w.floor = 0
	if w.earliest = w.alarm(); !w.due(now) {
		w.cursor = max(w.cursor, present)
	}
}

// enterFirst moves the cursor to the first near slot, unless that is after the present tick.
func (w *wheel) enterFirst(present uint64) (slot uint, is bool) {
	for w.count > 0 {
		slot, tick := w.first()
		if tick > max(present, w.cursor) {
			break
		}
		if w.cursor = tick; slot < nearSlots {
			return slot, true
		}
		w.spread(slot)
	}
	return 0, false
}

// alarm gives the time to sleep until: one at which expire will have work.
func (w *wheel) alarm() int64 {
	if w.count == 0 {
		return math.MaxInt64
	}
	slot, tick := w.first()
	if slot >= nearSlots {
		return int64(tick << tickShift)
	}
	w.sort(slot)
	return w.slots[slot].when
}

func (w *wheel) spread(slot uint) {
	t := w.slots[slot]
	w.vacate(slot)
	for t.prev.next = nil; t != nil; {
		next := t.next
		w.link(t)
		t = next
	}
}

// sort puts a slot in order of deadline, and leaves ties in order of arming.
func (w *wheel) sort(slot uint) {
	if bit := uint64(1) << (slot % 64); w.unsorted[slot/64]&bit != 0 {
		w.unsorted[slot/64] &^= bit
		sortRing(&w.slots[slot])
	}
}

// sortRing merges neighbouring runs until one is left.
func sortRing(head **Timer) {
	// The timers are most likely cold, and a walk from both ends takes two misses at a time.
	for first, last := *head, (*head).prev; first != last && first.next != last; {
		first, last = first.next, last.prev
	}
	(*head).prev.next = nil
	for runs := 0; runs != 1; {
		runs = 0
		for rest, end := *head, head; rest != nil; runs++ {
			first := rest
			second := cutRun(first)
			rest = cutRun(second)
			end = merge(first, second, end)
		}
	}
	last := *head
	for ; last.next != nil; last = last.next {
		last.next.prev = last
	}
	last.next, (*head).prev = *head, last
}

// cutRun ends a list where it stops being in order, and gives the rest.
func cutRun(t *Timer) (rest *Timer) {
	if t == nil {
		return nil
	}
	for t.next != nil && t.next.when >= t.when {
		t = t.next
	}
	rest, t.next = t.next, nil
	return rest
}

// merge appends two runs at end, and gives the new end.
func merge(first, second *Timer, end **Timer) **Timer {
	for ; first != nil || second != nil; end = &(*end).next {
		if first == nil || second != nil && second.when < first.when {
			*end, second = second, second.next
		} else {
			*end, first = first, first.next
		}
	}
	return end
}

// After gives the point on the clock that is duration past now.
func After(now, duration int64) int64 { return now + min(max(duration, 0), math.MaxInt64-now) }
