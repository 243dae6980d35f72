package core

import (
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

func (c *Carrier) Adopt(fd int32) *Fiber {
	flags := sys.Control(fd, unix.F_GETFL, 0)
	if flags < 0 {
		return c.reply(int64(flags))
	}
	s, code := c.newSocket(fd, kindOfDescriptor(fd))
	if s == nil {
		return c.fail(code)
	}
	if flags&unix.O_NONBLOCK == 0 && !c.reopenPrivately(fd, flags) {
		if code := sys.Control(fd, unix.F_SETFL, flags|unix.O_NONBLOCK); code < 0 {
			sockets.Put(&c.caches.sockets, s)
			return c.reply(int64(code))
		}
		s.wasBlocking = true
	}
	sys.Control(fd, unix.F_SETFD, unix.FD_CLOEXEC)
	if s.kind == tcpStream {
		sendAtOnce(fd)
	}
	s.listening = sys.Option(fd, unix.SO_ACCEPTCONN) > 0
	return c.reply(c.publishSocket(s))
}

func kindOfDescriptor(fd int32) socketKind {
	style := sys.Option(fd, unix.SO_TYPE)
	if style < 0 {
		return notSocket
	}
	kind := kindOf(uint16(sys.Option(fd, unix.SO_DOMAIN)), style)
	if kind == tcpStream && sys.Option(fd, unix.SO_PROTOCOL) != unix.IPPROTO_TCP {
		return otherStream
	}
	return kind
}

// sendAtOnce turns Nagle's algorithm off. A listener's connections inherit that.
func sendAtOnce(fd int32) { sys.SetOption(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) }

// reopenPrivately gives a terminal or a pipe a non-blocking description of its own. The flag would
// otherwise reach the shell, and every duplicate, even after a crash.
func (c *Carrier) reopenPrivately(fd, flags int32) bool {
	if !sys.IsPipe(fd) && !sys.IsTerminal(fd) {
		return false
	}
	address.DescriptorPath(fd, &c.io.text[0])
	private := sys.Open(&c.io.text[0], flags&unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if private < 0 {
		return false
	}
	// A named pipe that is opened after its writers have gone never reports that they have.
	if sys.HungUp(fd) || sys.Control(private, unix.F_SETFL, flags|unix.O_NONBLOCK) < 0 {
		sys.Close(private)
		return false
	}
	return sys.Replace(fd, private) == status.OK
}
