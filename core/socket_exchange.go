package core

// Reading, writing and accepting. The calls that wait and those that only try share every step.

import (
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

	// partial is a step's status when there is more to write.
	partial status.Code = 1
)

// An exchange is the socket call that a fiber has in progress.
type exchange struct {
	socket handle.ID
	head   [1]sys.Slice // the buffer, or what is left of the slice being written
	rest   []sys.Slice
	text   *byte // the address to send to, or room for the sender's
	moved  int64 // bytes, or an accepted socket's id
}

func (c *Carrier) Accept(id handle.ID, wait bool) *Fiber {
	return c.beginExchange(id, accepting, sys.Slice{}, nil, wait)
}

func (c *Carrier) Read(id handle.ID, buffer *byte, capacity uint64, moved *int64, from *byte) *Fiber {
	c.Current.out = moved
	return c.beginExchange(id, reading, sys.Slice{Bytes: buffer, Size: capacity}, from, true)
}

func (c *Carrier) TryRead(id handle.ID, buffer *byte, capacity uint64, from *byte) *Fiber {
	return c.beginExchange(id, reading, sys.Slice{Bytes: buffer, Size: capacity}, from, false)
}

func (c *Carrier) Write(id handle.ID, bytes *byte, size uint64, moved *int64, to *byte) *Fiber {
	c.Current.out = moved
	return c.beginExchange(id, writing, sys.Slice{Bytes: bytes, Size: size}, to, true)
}

func (c *Carrier) TryWrite(id handle.ID, bytes *byte, size uint64, to *byte) *Fiber {
	return c.beginExchange(id, writing, sys.Slice{Bytes: bytes, Size: size}, to, false)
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
	f.out, f.exchange = moved, exchange{socket: id, rest: slices}
	return c.awaitExchange(f, writing)
}

func validSlice(s sys.Slice) bool { return s.Size == 0 || s.Bytes != nil && s.Size <= math.MaxInt64 }

func (c *Carrier) beginExchange(id handle.ID, what reason, s sys.Slice, text *byte, wait bool) *Fiber {
	f := c.Current
	x := &f.exchange
	x.socket, x.head[0], x.rest, x.text, x.moved = id, s, nil, text, 0
	switch {
	case !validSlice(s) && wait:
		store(f.out, 0)
		return c.refuse(f, status.Invalid)
	case !validSlice(s):
		return c.fail(status.Invalid)
	case wait:
		return c.awaitExchange(f, what)
	}
	return c.reply(c.tryExchange(x, what))
}

// tryExchange asks the kernel whatever the registration remembers: this thread may never poll.
func (c *Carrier) tryExchange(x *exchange, what reason) int64 {
	s, r := c.pin(x.socket)
	if s == nil {
		return int64(x.socket.Failure())
	}
	code, _ := c.step(s, r, x, what, false)
	c.unpin(s, x.socket)
	if code < status.OK {
		return int64(code)
	}
	return x.moved
}

func (c *Carrier) awaitExchange(f *Fiber, what reason) *Fiber {
	f.saved[0] = int64(what)
	code := f.interruption()
	if code == status.OK {
		if code = c.advance(f, f.exchange.socket.Failure()); code == status.Again {
			return c.next()
		}
	}
	return c.proceed(f, f.endExchange(code))
}

func continueExchange(c *Carrier, f *Fiber) *Fiber {
	code := status.Code(f.Result)
	if code >= status.OK {
		if code = c.advance(f, status.Closed); code == status.Again {
			return nil
		}
	}
	f.Result = f.endExchange(code)
	return f
}

func (f *Fiber) endExchange(code status.Code) int64 {
	if reason(f.saved[0]) != accepting {
		store(f.out, f.exchange.moved)
	} else if code == status.OK {
		return f.exchange.moved
	}
	return int64(code)
}

// advance gives the exchange's outcome, or Again if it has parked or queued the fiber.
func (c *Carrier) advance(f *Fiber, ifGone status.Code) status.Code {
	x, what := &f.exchange, reason(f.saved[0])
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
		f.then = continueExchange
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
	switch what {
	case reading:
		code, drained = c.receiveOnce(s, x)
		c.budget -= int32(x.moved / bytesPerTurn)
	case writing:
		code = c.sendOnce(s, x)
		c.budget -= int32((x.moved - before) / bytesPerTurn)
	default:
		code = c.acceptOnce(s, x)
	}
	c.budget = max(c.budget, -1)
	rest := int64(0)
	switch {
	case code >= status.OK:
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

// receiveOnce also reports whether it has emptied the socket. A short read shows that only for a
// stream that has no boundaries: a Unix one has them where the peer passes descriptors.
func (c *Carrier) receiveOnce(s *socket, x *exchange) (code status.Code, drained bool) {
	buffer := x.head[0]
	var n int64
	var flags int32
	switch {
	case x.text != nil && !s.kind.keepsBoundaries():
		return -status.Code(unix.EOPNOTSUPP), false
	case buffer.Size == 0 && !s.kind.keepsBoundaries():
		return status.OK, false
	case s.kind == tcpStream:
		n = sys.Receive(s.fd, buffer)
	case s.kind == notSocket:
		n = sys.Read(s.fd, buffer, -1)
	default:
		n, flags = sys.ReceiveMessage(s.fd, &x.head[0], &c.io.address)
	}
	if n < 0 {
		if code = status.Code(n); code == status.Again && s.readsNoMore.Load() != 0 {
			store(x.text, 0)
			return status.OK, false
		}
		return code, false
	}
	x.moved = n
	if x.text != nil {
		address.Format(&c.io.address, x.text)
	}
	if flags&unix.MSG_TRUNC != 0 {
		return -status.Code(unix.EMSGSIZE), false
	}
	return status.OK, s.kind <= unixStream && n > 0 && uint64(n) < buffer.Size && flags&unix.MSG_CTRUNC == 0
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
	var n int64
	switch {
	case s.kind == notSocket:
		n = sys.WriteQuietly(s.fd, slices)
	case len(slices) == 1:
		n = sys.Send(s.fd, slices[0])
	default:
		n = sys.SendMessage(s.fd, slices, nil)
	}
	if n < 0 {
		return status.Code(n)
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
