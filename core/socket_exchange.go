package core

// Reading, writing and accepting. The calls that wait and those that only try share every step.

import (
	"cmp"
	"math"

	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const (
	// shortageRest paces an accept that has no descriptor or memory for its connection.
	shortageRest = 10_000_000
	// crowdedRest paces what the poller cannot wait for: room at a Unix socket that is not our peer yet.
	crowdedRest = 1_000_000
	// bytesPerTurn makes large transfers count for more of a carrier's budget.
	bytesPerTurn = 16 << 10
	// readsAhead is how many woken readers have their small reads made along with the first one's.
	readsAhead = 7

	// partial is a step's status when the call is to be made again: there is more to write, or a signal came.
	partial status.Code = 1
)

// An exchange is the socket call that a fiber has in progress.
type exchange struct {
	socket handle.ID
	head   [1]sys.Slice // the buffer, or what is left of the slice being written
	rest   []sys.Slice
	text   *byte  // the address to send to, or room for the sender's
	moved  int64  // bytes, or an accepted socket's id
	what   reason // of one that waits
	parked bool   // it has waited, and has yet to go on
}

func (c *Carrier) Accept(id handle.ID, wait bool) *Fiber {
	c.Current.exchange.begin(id, nil, 0, nil)
	if !wait {
		return c.tryExchange(accepting)
	}
	return c.awaitExchange(accepting, nil)
}

func (c *Carrier) Read(id handle.ID, buffer *byte, capacity uint64, moved *int64, from *byte) *Fiber {
	c.Current.exchange.begin(id, buffer, capacity, from)
	return c.awaitExchange(reading, moved)
}

func (c *Carrier) TryRead(id handle.ID, buffer *byte, capacity uint64, from *byte) *Fiber {
	c.Current.exchange.begin(id, buffer, capacity, from)
	return c.tryExchange(reading)
}

func (c *Carrier) Write(id handle.ID, bytes *byte, size uint64, moved *int64, to *byte) *Fiber {
	c.Current.exchange.begin(id, bytes, size, to)
	return c.awaitExchange(writing, moved)
}

func (c *Carrier) TryWrite(id handle.ID, bytes *byte, size uint64, to *byte) *Fiber {
	c.Current.exchange.begin(id, bytes, size, to)
	return c.tryExchange(writing)
}

func (c *Carrier) WriteSlices(id handle.ID, first *sys.Slice, count uint64, moved *int64) *Fiber {
	f := c.Current
	store(moved, 0)
	if first == nil && count != 0 || count > math.MaxInt32 {
		return c.refuse(f, status.Invalid)
	}
	slices := mem.Slice(first, int(count))
	for _, s := range slices {
		if !validSlice(s) {
			return c.refuse(f, status.Invalid)
		}
	}
	f.exchange = exchange{socket: id, rest: slices}
	return c.awaitExchange(writing, moved)
}

func validSlice(s sys.Slice) bool { return s.Size == 0 || s.Bytes != nil && s.Size <= math.MaxInt64 }

func (x *exchange) begin(id handle.ID, bytes *byte, size uint64, text *byte) {
	x.socket, x.head[0], x.rest, x.text, x.moved = id, sys.Slice{Bytes: bytes, Size: size}, nil, text, 0
}

// tryExchange asks the kernel whatever the registration remembers: this thread may never poll.
func (c *Carrier) tryExchange(what reason) *Fiber {
	x := &c.Current.exchange
	if !validSlice(x.head[0]) {
		return c.replyStatus(status.Invalid)
	}
	s, r := c.pin(x.socket)
	if s == nil {
		return c.replyStatus(x.socket.Failure())
	}
	code := partial
	for code == partial && x.moved == 0 {
		code, r = c.step(s, r, x, what, false)
	}
	c.unpin(s, x.socket)
	if code < status.OK {
		return c.replyStatus(code)
	}
	return c.reply(x.moved)
}

func (c *Carrier) awaitExchange(what reason, moved *int64) *Fiber {
	f := c.Current
	x := &f.exchange
	x.what, f.out = what, moved
	code := f.interruption()
	if !validSlice(x.head[0]) {
		code = status.Invalid
	} else if code == status.OK {
		if code = c.advance(f, x.socket.Failure()); code == status.Again {
			return c.next()
		}
	}
	return c.proceed(f, f.endExchange(code))
}

func continueExchange(c *Carrier, f *Fiber) *Fiber {
	code := status.Code(f.Result)
	f.exchange.parked = false
	if code >= status.OK {
		if code = c.advance(f, status.Closed); code == status.Again {
			return nil
		}
	}
	f.Result = f.endExchange(code)
	if f.exchange.what != reading {
		return f
	}
	// Reads in a row, and then the answers in a row, find more of the kernel's code in the caches.
	last := f
	for next, n := c.ready.head, 0; next != nil && n < readsAhead && last.exchange.moved < bytesPerTurn; next, n = next.next, n+1 {
		if x := &next.exchange; !x.parked || x.what != reading || next.Result < 0 {
			break
		}
		c.readFor(next)
		last = next
	}
	return f
}

// readFor ends the read of a woken fiber, unless there is more to it than one system call.
func (c *Carrier) readFor(f *Fiber) {
	x := &f.exchange
	s, r := c.pin(x.socket)
	if s == nil {
		return
	}
	code, _ := c.step(s, r, x, reading, false)
	c.unpin(s, x.socket)
	if code != status.Again && code != partial {
		f.then, x.parked, f.Result = nil, false, f.endExchange(code)
	}
}

func (f *Fiber) endExchange(code status.Code) int64 {
	if f.exchange.what != accepting {
		store(f.out, f.exchange.moved)
	} else if code == status.OK {
		return f.exchange.moved
	}
	return int64(code)
}

// advance gives the exchange's outcome, or Again if it has parked or queued the fiber.
func (c *Carrier) advance(f *Fiber, ifGone status.Code) status.Code {
	x, what := &f.exchange, f.exchange.what
	s, r := c.pin(x.socket)
	if s == nil {
		return ifGone
	}
	code, events := status.Again, eventsFor(what)
	if !r.lacks(events) || !s.dependsOnEvents(x, what) {
		code, r = c.step(s, r, x, what, true)
	}
	if code == status.Again {
		if code = c.awaitSocket(r, x.socket, events, f.ownWaiter()); code != status.OK {
			return code
		}
		f.then, x.parked = continueExchange, true
		c.park(f, what, leaveQueue)
		return status.Again
	}
	c.unpin(s, x.socket)
	if code != partial {
		return code
	}
	// A reader that keeps up would otherwise let one write hold the carrier, and outlast its deadline.
	if code = f.interruption(); code != status.OK {
		return code
	}
	f.Result, f.then = 0, continueExchange
	c.ready.push(f)
	return status.Again
}

func eventsFor(what reason) uint32 {
	if what == writing {
		return Writable
	}
	return Readable
}

// dependsOnEvents is false for a call that may end at once although its event is absent.
func (s *socket) dependsOnEvents(x *exchange, what reason) bool {
	if what == accepting || s.listening {
		return what == accepting && s.listening
	}
	return x.head[0].Size != 0 && (x.text == nil || what == reading && s.kind.keepsBoundaries())
}

// step makes one system call on a pinned socket, and notes what that shows. It gives the registration,
// which is not nil if the caller is to wait.
func (c *Carrier) step(s *socket, r *registration, x *exchange, what reason, willWait bool) (status.Code, *registration) {
	var code status.Code
	drained, before := false, x.moved
	if s.mayBlock {
		s.unblock()
	}
	// The commonest calls are made here: each return that follows a system call is mispredicted.
	switch plain := s.kind == tcpStream && x.text == nil && x.head[0].Size != 0; {
	case what == accepting:
		code = c.acceptOnce(s, x)
		// An accept that fails has made and freed a socket, which costs far more than asking first.
		drained = code == status.OK && r != nil && sys.ReadyNow(s.fd, true, false) == 0
	case what == reading && plain:
		code, drained = x.received(sys.Receive(s.fd, x.head[0]))
	case what == reading:
		code, drained = c.receiveOnce(s, x)
	case plain:
		code = x.sent(sys.Send(s.fd, x.head[0]))
	default:
		code = c.sendOnce(s, x)
	}
	if what != accepting {
		c.budget = max(c.budget-int32((x.moved-before)/bytesPerTurn), -1)
	}
	rest := int64(0)
	switch {
	case code >= status.OK:
	case code == status.Interrupted:
		return partial, r
	case what == accepting && isShortage(code):
		rest = shortageRest
	case code == status.Again && what == writing && x.text != nil && s.kind == unixDatagrams:
		rest = crowdedRest
	}
	if r == nil && (rest != 0 || code == status.Again && willWait) {
		var failure status.Code
		if r, failure = c.register(s, x.socket); r == nil {
			return failure, nil
		}
	}
	switch events := eventsFor(what); {
	case r == nil:
	case rest != 0:
		r.rest(events, rest)
	case code == status.Again || drained && !r.doubtful:
		r.absent |= events
	case code >= status.OK && x.moved != before:
		r.absent &^= events
	}
	return code, r
}

func isShortage(code status.Code) bool {
	errno := unix.Errno(-code)
	return errno == unix.EMFILE || errno == unix.ENFILE || errno == unix.ENOBUFS || errno == unix.ENOMEM
}

// received also reports whether the read was short.
func (x *exchange) received(n int64) (code status.Code, short bool) {
	x.moved = max(n, 0)
	return status.Code(min(n, 0)), n > 0 && uint64(n) < x.head[0].Size
}

// receiveOnce also reports whether it has emptied the socket. A short read shows that only for a
// stream that has no boundaries: a Unix one has them where the peer passes descriptors.
func (c *Carrier) receiveOnce(s *socket, x *exchange) (code status.Code, drained bool) {
	switch {
	case x.text != nil && !s.kind.keepsBoundaries():
		return -status.Code(unix.EOPNOTSUPP), false
	case x.head[0].Size == 0 && !s.kind.keepsBoundaries():
		return status.OK, false
	case s.kind == notSocket:
		code, _ = x.received(sys.Read(s.fd, x.head[0], -1))
		return code, false
	}
	n, flags := sys.ReceiveMessage(s.fd, &x.head[0], &c.io.address)
	code, short := x.received(n)
	switch {
	case code == status.Again && s.readsNoMore.Load() != 0:
		store(x.text, 0)
		return status.OK, false
	case code == status.OK && x.text != nil:
		address.Format(&c.io.address, x.text)
	}
	if flags&unix.MSG_TRUNC != 0 {
		code = -status.Code(unix.EMSGSIZE)
	}
	return code, short && s.kind == unixStream && flags&unix.MSG_CTRUNC == 0
}

func (c *Carrier) sendOnce(s *socket, x *exchange) status.Code {
	slices := x.head[:]
	if s.kind.keepsBoundaries() {
		if len(x.rest) != 0 {
			slices = x.rest
		}
		return c.sendDatagram(s, x, slices)
	}
	if x.text != nil {
		return -status.Code(unix.EOPNOTSUPP)
	}
	if !x.consume(0) {
		return status.OK
	}
	if x.head[0].Size == 0 {
		slices = x.rest[:min(len(x.rest), sys.MaxSlices)]
	}
	if s.kind == notSocket {
		return x.sent(sys.WriteQuietly(s.fd, slices))
	}
	return x.sent(sys.SendMessage(s.fd, slices, nil))
}

func (x *exchange) sent(n int64) status.Code {
	if n <= 0 {
		return cmp.Or(status.Code(n), -status.Code(unix.ENOSPC))
	}
	if x.moved += n; x.consume(uint64(n)) {
		return partial
	}
	return status.OK
}

func (c *Carrier) sendDatagram(s *socket, x *exchange, slices []sys.Slice) status.Code {
	var to *sys.Address
	if x.text != nil {
		to = &c.io.address
		if code := address.ParseNumeric(mem.CText(x.text), to); code != status.OK {
			return code
		}
	}
	n := sys.SendMessage(s.fd, slices, to)
	x.moved = max(n, 0)
	return status.Code(min(n, 0))
}

// consume passes over n written bytes and any empty slices, and reports whether more is left.
// A slice moves from rest to head only once it is partly written.
func (x *exchange) consume(n uint64) bool {
	head := &x.head[0]
	if head.Size == 0 {
		for len(x.rest) != 0 && x.rest[0].Size <= n {
			n, x.rest = n-x.rest[0].Size, x.rest[1:]
		}
		if n == 0 {
			return len(x.rest) != 0
		}
		*head, x.rest = x.rest[0], x.rest[1:]
	}
	if head.Size -= n; head.Size == 0 {
		return x.consume(0)
	}
	head.Bytes = mem.Offset(head.Bytes, int(n))
	return true
}

// acceptOnce passes over connections that failed while they were queued, as accept(2) advises.
func (c *Carrier) acceptOnce(s *socket, x *exchange) status.Code {
	for {
		fd := sys.Accept(s.fd)
		if fd >= 0 {
			id := c.own(fd, s.kind, false)
			if id == int64(status.Again) {
				return -status.Code(unix.EMFILE)
			}
			x.moved = max(id, 0)
			return status.Code(min(id, 0))
		}
		switch unix.Errno(-fd) {
		case unix.ECONNABORTED, unix.EPROTO, unix.ENETDOWN, unix.ENETUNREACH, unix.EHOSTDOWN, unix.EHOSTUNREACH, unix.ENONET:
		default:
			return status.Code(fd)
		}
	}
}
