package reactor

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// Doubtful comes with the events of a descriptor whose stream holds more than plain data: its end,
// an error or an urgent byte. A read stops short at those, and no further event need follow.
const Doubtful = 4

// unsupported is how a poller declines a subscription (EOPNOTSUPP).
const unsupported status.Code = -95

// A Subscription waits, any number of times, for a descriptor that its user owns. Where it can, it
// stays in the poller between waits, edge-triggered. Elsewhere each wait is a Watch.
// It must not move between Subscribe and Unsubscribe.
//
// Invariants:
//   - Await is only for events that the user has found absent, and has not been told of since.
//   - Whatever is awaited is covered by lasting or by watch.
//   - epoll has one entry for a descriptor, so one that has watches has no lasting subscription.
type Subscription struct {
	target  Subscriber
	loop    *Loop
	fd      int32
	awaited uint32
	lasting uint32 // the events for which it is in the poller
	cookie  uint64
	watch   Watch
}

// A Subscriber is told of awaited events, and may be told of others.
type Subscriber interface{ Notified(events uint32) }

type subscriptions struct {
	count      int // of those that are lasting and await something
	generation uint64
	byFD       []*Subscription // the lasting ones
}

func (l *Loop) Subscribe(s *Subscription, fd int32, target Subscriber) {
	*s = Subscription{target: target, loop: l, fd: fd}
	s.watch.Target = s
}

// Await asks to be told of events, once. The descriptor must stay open during the call.
func (s *Subscription) Await(events uint32) status.Code {
	events |= s.awaited
	if events&^s.lasting == 0 {
		s.set(events, s.lasting)
		return status.OK
	}
	if s.watch.Active() && events == s.awaited {
		return status.OK
	}
	s.loop.Unwatch(&s.watch)
	code := s.makeLasting(events)
	if code == status.OK {
		return code
	}
	if code == unsupported || code == status.NotPermitted {
		result := s.loop.Watch(&s.watch, s.fd, events)
		if code = status.Code(min(result, 0)); code == status.OK {
			s.set(events, 0)
			if result > 0 {
				s.readyLater(result)
			}
			return code
		}
	}
	if s.lasting == 0 && s.awaited != 0 {
		s.readyLater(0)
	}
	return code
}

// Unsubscribe is told whether the descriptor is still open. If it is not, and its file lives on in a
// duplicate, epoll goes on reporting it with a cookie that has passed.
func (s *Subscription) Unsubscribe(open bool) {
	l := s.loop
	l.Unwatch(&s.watch)
	if s.lasting != 0 {
		l.subscriptions.byFD[s.fd] = nil
		if open {
			l.poller.remove(s.fd)
		}
	}
	s.set(0, 0)
}

func (s *Subscription) set(awaited, lasting uint32) {
	before, after := min(s.awaited, s.lasting, 1), min(awaited, lasting, 1)
	s.loop.subscriptions.count += int(after) - int(before)
	s.awaited, s.lasting = awaited, lasting
}

func (s *Subscription) makeLasting(events uint32) status.Code {
	l, fd := s.loop, s.fd
	table := &l.subscriptions
	if int(fd) < len(l.watches.byFD) && l.watches.byFD[fd].first != nil {
		return unsupported
	}
	if !mem.Grow(&table.byFD, int(fd)+1) {
		return status.NoMemory
	}
	if l.poller == nil {
		if code := l.openPoller(); code != status.OK {
			return code
		}
	}
	if s.lasting == 0 {
		table.generation++
		s.cookie = table.generation<<(tagBits+31) | uint64(fd)<<tagBits | ownedTag
	}
	if code := l.poller.subscribe(fd, events|s.lasting, s.cookie, s.lasting != 0); code != status.OK {
		return code
	}
	if former := table.byFD[fd]; former != nil && former != s {
		// Another thread has closed that one's descriptor, and word of it is on its way.
		former.set(0, 0)
	}
	table.byFD[fd] = s
	s.set(events, events|s.lasting)
	return status.OK
}

// readyLater calls Ready at the loop's next look.
func (s *Subscription) readyLater(result int32) {
	l := s.loop
	l.watches.count++
	l.watches.nextAudit = min(l.watches.nextAudit, sys.CoarseNow()+auditInterval)
	s.watch.fd, s.watch.events = settledFD, result
	s.watch.join(&l.watches.settled)
}

// Ready ends the subscription's watch, and starts another for what is still awaited. After a failure
// it reports everything, so that the user tries its call and gets the reason.
func (s *Subscription) Ready(result int32) {
	events := uint32(max(result, 0))
	if rest := s.awaited &^ events; rest != 0 && s.loop.Watch(&s.watch, s.fd, rest) != 0 {
		events |= rest
	}
	s.notify(events)
}

func (s *Subscription) notify(events uint32) {
	s.set(s.awaited&^events, s.lasting)
	s.target.Notified(events)
}

func (l *Loop) noticeEdge(e event) {
	if s := l.lastingOn(int32(e.cookie >> tagBits & (1<<31 - 1))); s != nil && s.cookie == e.cookie {
		s.notify(e.events)
	}
}

func (l *Loop) lastingOn(fd int32) *Subscription {
	if int(fd) >= len(l.subscriptions.byFD) {
		return nil
	}
	return l.subscriptions.byFD[fd]
}

// demote turns a lasting subscription, which has left the poller, into a watch.
func (s *Subscription) demote() {
	s.loop.subscriptions.byFD[s.fd] = nil
	if s.set(s.awaited, 0); s.awaited != 0 {
		s.readyLater(0)
	}
}

// makeWay frees a descriptor's entry in the poller for a watch.
func (l *Loop) makeWay(fd int32) {
	if s := l.lastingOn(fd); s != nil {
		l.poller.remove(fd)
		s.demote()
	}
}

// demoteAll goes with closing the poller.
func (l *Loop) demoteAll() {
	for _, s := range l.subscriptions.byFD {
		if s != nil {
			s.demote()
		}
	}
}
