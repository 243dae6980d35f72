package core

// Waiting for a socket.
//
// Each carrier that waits has a registration of its own, in its own poller, so no waiter depends on
// another thread. A registration remembers which events the carrier has found absent. That needs no
// lock and can lose no edge: the carrier's system calls and its polls take turns on one thread, and
// whatever arrives after a call raises an edge for a later poll.

import (
	"ferntask/internal/handle"
	"ferntask/internal/list"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

// A registration is made and freed by its carrier. The socket's close sends link home.
type registration struct {
	// Guarded by the socket's lock.
	link    Waiter                         // first, for registrationAt
	waiters [Readable | Writable]waitQueue // by the events that they want, less one

	socket   *socket
	place    list.Link[registration] // among its carrier's
	absent   uint32                  // events found absent, and not reported since
	doubtful bool                    // a short read no longer proves anything
	resting  uint32                  // events that the timer will report, since the poller cannot tell
	timer    reactor.Timer
	interest reactor.Subscription
}

func registrationAt(link *Waiter) *registration { return mem.Outer[registration](link, 0) }

// registrationOf is called with the socket's lock.
func (s *socket) registrationOf(c *Carrier) *registration {
	for w := s.registrations.head; w != nil; w = s.registrations.behind(w) {
		if w.home == c {
			return registrationAt(w)
		}
	}
	return nil
}

// register takes a pinned socket, on which the carrier has no registration.
func (c *Carrier) register(s *socket, id handle.ID) (*registration, status.Code) {
	r := mem.New[registration]()
	if r == nil {
		return nil, status.NoMemory
	}
	r.socket, r.link.home, r.link.sink, r.timer.Target = s, c, r, r
	c.loop.Subscribe(&r.interest, s.fd, r)
	c.acquire(&s.lock)
	if s.ID() != id {
		c.release(&s.lock)
		mem.Free(r)
		return nil, status.Closed
	}
	s.registrations.add(&r.link, &s.lock)
	c.release(&s.lock)
	c.io.registrations.Push(r, &r.place)
	return r, status.OK
}

// The results of a registration's link.
const (
	closedElsewhere = iota
	stillOpen
)

// dismiss ends a registration and its waits, under the socket's lock.
func (c *Carrier) dismiss(r *registration) {
	for i := range r.waiters {
		c.completeAll(&r.waiters[i], int64(status.Closed))
	}
	// A thread that is leaving has no pin, and is about to close its poller anyway.
	if r.link.home == c && !c.leaving {
		c.complete(&r.link, stillOpen)
	} else {
		c.complete(&r.link, closedElsewhere)
	}
}

func (r *registration) woken(c *Carrier, link *Waiter) {
	r.interest.Unsubscribe(link.result == stillOpen)
	c.loop.Disarm(&r.timer)
	r.place.Remove()
	mem.Free(r)
}

// Notified wakes every waiter that the events suit. Those that find nothing left wait again.
func (r *registration) Notified(events uint32) {
	r.absent &^= events
	r.doubtful = r.doubtful || events&reactor.Doubtful != 0
	c, guard := r.link.home, &r.socket.lock
	c.inspection.lane.polling = true
	c.acquire(guard)
	for i := range r.waiters {
		if ready := events & uint32(i+1); ready != 0 && !r.waiters[i].empty() {
			c.completeAll(&r.waiters[i], int64(ready))
		}
	}
	c.release(guard)
	c.inspection.lane.polling = false
}

// rest holds off waiters for a while, where the descriptor seems ready and yet its call cannot succeed.
func (r *registration) rest(events uint32, duration int64) {
	if r.resting |= events; !r.timer.Armed() {
		r.link.home.loop.Arm(&r.timer, r.link.home.loop.Now()+duration)
	}
}

func (r *registration) Expired() {
	events := r.resting
	r.resting = 0
	r.Notified(events)
}

// lacks reports that a call which needs one of these events is not worth making.
func (r *registration) lacks(events uint32) bool {
	return r != nil && events&^(r.absent|r.resting) == 0
}

// awaitSocket links w to wait for events that r lacks, or gives why not. It unpins the socket.
func (c *Carrier) awaitSocket(r *registration, id handle.ID, events uint32, w *Waiter) status.Code {
	s, code := r.socket, status.OK
	if polled := events &^ r.resting; polled != 0 {
		if code = r.interest.Await(polled); code != status.OK {
			// Most likely there is no descriptor for the poller.
			r.rest(polled, shortageRest)
		}
	}
	c.acquire(&s.lock)
	if s.ID() != id {
		code = status.Closed
	} else if code == status.OK {
		r.waiters[events-1].add(w, &s.lock)
	}
	c.unpinLocked(s, id)
	return code
}

// attemptSocket gives the ready events, or a status.
func (c *Carrier) attemptSocket(k *Case, w *Waiter, how manner) (int64, bool) {
	s, r := c.pin(k.Handle)
	if s == nil {
		return int64(k.Handle.Failure()), true
	}
	result := int32(status.Invalid)
	if reactor.ValidEvents(k.Events) {
		result = s.probe(r, k.Events, how)
	}
	if result == 0 && how != onlyTry && r == nil {
		var code status.Code
		r, code = c.register(s, k.Handle)
		result = int32(code)
	}
	if result != 0 || how == onlyTry {
		c.unpin(s, k.Handle)
		return int64(result), result != 0
	}
	r.absent |= k.Events &^ r.resting
	code := c.awaitSocket(r, k.Handle, k.Events, w)
	return int64(code), code != status.OK
}

// probe trusts what the registration remembers only for a caller that will wait, and so poll.
func (s *socket) probe(r *registration, events uint32, how manner) int32 {
	if how != onlyTry && r.lacks(events) {
		return 0
	}
	if r != nil && r.resting != 0 && r.link.home.loop.Now() < r.timer.When() {
		events &^= r.resting
	}
	ready := sys.ReadyNow(s.fd, events&Readable != 0, events&Writable != 0)
	if ready == 0 && r != nil {
		r.absent |= events
	}
	return ready
}
