package reactor

import (
	"math"

	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Watch waits, once, for a descriptor that someone else owns. It must not move while active.
type Watch struct {
	// Ready gets the ready events, or a status.
	Target     interface{ Ready(result int32) }
	next, prev *Watch // a ring, oldest first
	fd         int32  // settledFD once the result is known
	events     int32  // those asked for, then the result
}

const settledFD = -1

// Subject gives the descriptor, or -1 once the result is known, and the events asked for.
func (w *Watch) Subject() (fd int32, events uint32) { return w.fd, uint32(w.events) }

func (w *Watch) Active() bool { return w.next != nil }

// watches is a loop's record of who waits for which descriptor.
//
// Invariants:
//   - An active watch is in its descriptor's ring, or in settled.
//   - A descriptor is in the poller exactly while its ring is not empty.
//   - The owner may close a descriptor at any time, and the kernel does not tell. So every use of
//     the poller checks that the number still names the file, and audit makes such a use now and then.
//   - A closed descriptor whose file lives on cannot be taken out of epoll. It reports at most
//     once, with a generation that has passed.
type watches struct {
	count     int
	settled   *Watch
	nextAudit int64
	byFD      []descriptor
}

type descriptor struct {
	first      *Watch
	events     uint32 // what the poller has been asked for
	generation uint32
}

func (d *descriptor) cookie(fd int32) uint64 {
	return uint64(d.generation)<<(tagBits+31) | uint64(fd)<<tagBits | watchTag
}

const (
	auditInterval = 500_000_000
	auditPerWatch = 200_000 // ns added for each watch, which keeps audits near 0.2% of the time
)

// Watch gives 0 if w now waits for events on fd, the events if it is always ready, or a status.
func (l *Loop) Watch(w *Watch, fd int32, events uint32) int32 {
	if !ValidEvents(events) {
		return int32(status.Invalid)
	}
	if fd < 0 {
		return int32(status.BadFD)
	}
	if int(fd) >= len(l.watches.byFD) {
		// A made-up number must not size the table.
		if _, code := sys.Identify(fd); code != status.OK {
			return int32(code)
		}
		if !mem.Grow(&l.watches.byFD, int(fd)+1) {
			return int32(status.NoMemory)
		}
	}
	d := &l.watches.byFD[fd]
	if d.first != nil {
		l.renew(fd, d, d.events|events)
	}
	if d.first == nil {
		l.makeWay(fd)
		if code := l.enrol(fd, d, events); code == status.NotPermitted {
			return int32(events)
		} else if code != status.OK {
			return int32(code)
		}
	}
	if l.watches.count == 0 {
		l.watches.nextAudit = sys.CoarseNow() + auditInterval
	}
	l.watches.count++
	w.fd, w.events = fd, int32(events)
	w.join(&d.first)
	return 0
}

// Unwatch does nothing to a watch that is not active.
func (l *Loop) Unwatch(w *Watch) {
	if !w.Active() {
		return
	}
	l.watches.count--
	if w.fd == settledFD {
		w.leave(&l.watches.settled)
		return
	}
	// While others wait the poller is left as it is: notice narrows it, should that matter.
	d := &l.watches.byFD[w.fd]
	if w.leave(&d.first); d.first == nil {
		l.poller.remove(w.fd)
	}
}

func (l *Loop) enrol(fd int32, d *descriptor, events uint32) status.Code {
	if l.poller == nil {
		// The poller's own descriptors would take the number of one that is closed.
		_, code := sys.Identify(fd)
		if code != status.OK {
			return code
		}
		if code = l.openPoller(); code != status.OK {
			return code
		}
	}
	d.generation++
	d.events = events
	return l.poller.add(fd, events, d.cookie(fd))
}

// renew asks the poller again. It fails the watches of a descriptor that was closed.
func (l *Loop) renew(fd int32, d *descriptor, events uint32) {
	d.events = events
	if code := l.poller.modify(fd, events, d.cookie(fd)); code != status.OK {
		l.settleAll(d, code)
	}
}

// notice settles the watches that an event satisfies.
func (l *Loop) notice(e event) {
	fd := int32(e.cookie >> tagBits & (1<<31 - 1))
	d := &l.watches.byFD[fd]
	if d.first == nil || d.cookie(fd) != e.cookie {
		return
	}
	var unmet uint32
	last := d.first.prev
	for w := d.first; ; w = w.next {
		if uint32(w.events)&e.events == 0 {
			unmet |= uint32(w.events)
		}
		if w == last {
			break
		}
	}
	if unmet != 0 {
		l.renew(fd, d, unmet)
	} else if code := l.poller.remove(fd); code != status.OK {
		l.settleAll(d, code)
	}
	for w, more := d.first, d.first != nil; more; {
		next := w.next
		more = w != last
		if ready := w.events & int32(e.events); ready != 0 {
			l.settle(w, d, ready)
		}
		w = next
	}
}

// audit finds the descriptors that were closed under their watches.
func (l *Loop) audit(now int64) {
	if l.watches.count == 0 {
		l.watches.nextAudit = math.MaxInt64
		return
	}
	l.watches.nextAudit = now + auditInterval + int64(l.watches.count)*auditPerWatch
	for fd := range l.watches.byFD {
		if d := &l.watches.byFD[fd]; d.first != nil {
			l.renew(int32(fd), d, d.events)
		}
	}
}

func (l *Loop) settle(w *Watch, d *descriptor, result int32) {
	w.leave(&d.first)
	w.fd, w.events = settledFD, result
	w.join(&l.watches.settled)
}

func (l *Loop) settleAll(d *descriptor, code status.Code) {
	for d.first != nil {
		l.settle(d.first, d, int32(code))
	}
}

// deliver calls the targets of the settled watches.
func (l *Loop) deliver() {
	for l.watches.settled != nil {
		w := l.watches.settled
		l.Unwatch(w)
		w.Target.Ready(w.events)
	}
}

func (w *Watch) join(ring **Watch) {
	if first := *ring; first != nil {
		w.prev, w.next = first.prev, first
		w.prev.next, first.prev = w, w
	} else {
		w.prev, w.next, *ring = w, w, w
	}
}

func (w *Watch) leave(ring **Watch) {
	w.prev.next, w.next.prev = w.next, w.prev
	if w.next == w {
		*ring = nil
	} else if *ring == w {
		*ring = w.next
	}
	w.next = nil
}
