package core

// A socket owns a descriptor.
//
// Invariants:
//   - No system call is made under its lock. A thread pins it instead, and the last pin of a closed
//     socket closes the descriptor. So no call can reach a number that has been reused.
//   - What lies above pins in the struct is fixed while it is open or pinned.
//   - Each carrier that has waited on it has a registration in its list; see socket_wait.go.

import (
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/list"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

type socket struct {
	object
	fd        int32
	kind      socketKind
	listening bool
	mayBlock  bool         // its calls rely on a flag that another process can clear
	signals   *signalRoute // if it is the reading end of one

	pins          int32
	wasBlocking   bool           // adopted while blocking, and to be left so
	readsNoMore   atomics.Uint32 // it has been shut down for reading
	registrations waitQueue
}

// A socketKind says which system calls suit a descriptor, and what their results prove.
type socketKind uint8

const (
	tcpStream socketKind = iota
	unixStream
	otherStream
	datagrams
	unixDatagrams
	notSocket
)

func (k socketKind) keepsBoundaries() bool { return k == datagrams || k == unixDatagrams }

func kindOf(family uint16, style int32) socketKind {
	switch isUnix := family == unix.AF_UNIX; {
	case style != unix.SOCK_STREAM && isUnix:
		return unixDatagrams
	case style != unix.SOCK_STREAM:
		return datagrams
	case isUnix:
		return unixStream
	}
	return tcpStream
}

// carrierIO is a carrier's part in input and output. It is its thread's alone.
type carrierIO struct {
	registrations list.List[registration]
	beacon        reactor.Beacon
	address       sys.Address
	text          [address.TextSize]byte
}

// newSocket gives a record to fill in and publish, or why there is none.
func (c *Carrier) newSocket(fd int32, kind socketKind) (*socket, status.Code) {
	s, code := sockets.Get(&c.caches.sockets, handle.Socket)
	if s != nil {
		s.fd, s.kind, s.listening, s.mayBlock, s.wasBlocking, s.signals = fd, kind, false, false, false, nil
		s.readsNoMore.Publish(0)
	}
	return s, code
}

// publishSocket does not bias the lock, as an accepted socket often goes to another carrier.
func (c *Carrier) publishSocket(s *socket) int64 {
	c.acquire(&s.lock)
	id := s.Open()
	c.release(&s.lock)
	return int64(id)
}

// own gives a new socket's id. Failing that, it closes the descriptor and gives a status.
func (c *Carrier) own(fd int32, kind socketKind, listening bool) int64 {
	s, code := c.newSocket(fd, kind)
	if s == nil {
		sys.Close(fd)
		return int64(code)
	}
	s.listening = listening
	return c.publishSocket(s)
}

func (c *Carrier) lockSocket(id handle.ID) *socket {
	if s := sockets.Find(id); s != nil && c.enter(&s.object, id) {
		return s
	}
	return nil
}

// pin gives the socket or nil, and this carrier's registration if it has one.
func (c *Carrier) pin(id handle.ID) (*socket, *registration) {
	s := c.lockSocket(id)
	if s == nil {
		return nil, nil
	}
	s.pins++
	r := s.registrationOf(c)
	c.release(&s.lock)
	return s, r
}

func (c *Carrier) unpin(s *socket, id handle.ID) {
	c.acquire(&s.lock)
	c.unpinLocked(s, id)
}

// unpinLocked releases the lock.
func (c *Carrier) unpinLocked(s *socket, id handle.ID) {
	s.pins--
	last := s.pins == 0 && s.ID() != id
	c.release(&s.lock)
	if last {
		c.destroySocket(s)
	}
}

func (c *Carrier) destroySocket(s *socket) {
	if s.signals != nil {
		c.closeRoute(s.signals)
	}
	if s.wasBlocking {
		c.restoreBlocking(s)
	}
	sys.Close(s.fd)
	sockets.Put(&c.caches.sockets, s)
}

func (c *Carrier) CloseSocket(id handle.ID) *Fiber { return c.replyStatus(c.closeSocket(id)) }

func (c *Carrier) closeSocket(id handle.ID) status.Code {
	s := c.lockSocket(id)
	if s == nil {
		return id.Failure()
	}
	s.Close()
	// The pin keeps the descriptor open while this carrier's registration leaves the poller.
	s.pins++
	for !s.registrations.empty() {
		c.dismiss(registrationAt(s.registrations.head))
	}
	c.release(&s.lock)
	c.unpin(s, id)
	return status.OK
}

func (c *Carrier) SocketFD(id handle.ID) *Fiber {
	s := c.lockSocket(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	fd := s.fd
	c.release(&s.lock)
	return c.reply(int64(fd))
}

func (c *Carrier) ShutDownSocket(id handle.ID, directions uint32) *Fiber {
	s, _ := c.pin(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	code := status.Invalid
	if reactor.ValidEvents(directions) {
		if directions&Readable != 0 && s.kind.keepsBoundaries() {
			s.readsNoMore.Store(1)
		}
		// SHUT_RD, SHUT_WR and SHUT_RDWR count from 0.
		code = sys.Shutdown(s.fd, int32(directions-1))
	}
	c.unpin(s, id)
	return c.replyStatus(code)
}

func (c *Carrier) SocketAddress(id handle.ID, text *byte, ofPeer bool) *Fiber {
	s, _ := c.pin(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	code := status.Invalid
	switch {
	case text == nil:
	case ofPeer:
		code = sys.PeerAddress(s.fd, &c.io.address)
	default:
		code = sys.LocalAddress(s.fd, &c.io.address)
	}
	c.unpin(s, id)
	if code != status.OK {
		store(text, 0)
		return c.replyStatus(code)
	}
	return c.replyStatus(address.Format(&c.io.address, text))
}

// leaveIO runs when the carrier's thread has left.
func (c *Carrier) leaveIO() {
	c.io.beacon.Close()
	for r := c.io.registrations.First(); r != nil; r = c.io.registrations.First() {
		s := r.socket
		c.acquire(&s.lock)
		if r.link.queue != nil {
			c.dismiss(r)
		}
		c.release(&s.lock)
		c.drainInbox()
	}
}

// mendSockets runs in a forked child, where the other threads' pins and registrations mean nothing.
func (c *Carrier) mendSockets() {
	for _, s := range sockets.Each {
		s.pins = 0
		// The parent still needs the file that both share to be non-blocking.
		s.wasBlocking = false
		c.keepOwn(&s.registrations)
		if s.signals != nil {
			s.signals.renew(s.fd)
		}
	}
	if routes.shared != nil {
		routes.shared.running.Store(0)
	}
	c.io.beacon.Close()
}
