package core

import (
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/handle"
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
		return c.replyStatus(code)
	}
	private := flags&unix.O_NONBLOCK == 0 && c.reopenPrivately(fd, flags)
	if flags&unix.O_NONBLOCK == 0 && !private {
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
	s.mayBlock = !private && (s.listening || s.kind == notSocket) // every other call has MSG_DONTWAIT
	return c.reply(c.publishSocket(s))
}

// unblock undoes what a parent, a child or a shell may have done to a file that it shares with us.
func (s *socket) unblock() {
	if flags := sys.Control(s.fd, unix.F_GETFL, 0); flags >= 0 && flags&unix.O_NONBLOCK == 0 {
		sys.Control(s.fd, unix.F_SETFL, flags|unix.O_NONBLOCK)
	}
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

// restoreBlocking leaves that to another socket if one is a duplicate whose calls need the flag.
func (c *Carrier) restoreBlocking(s *socket) {
	if file, _ := sys.Identify(s.fd); s.listening || s.kind == notSocket && !file.OnDisk {
		for id := range sockets.Each {
			if c.bequeathBlocking(s, id) {
				return
			}
		}
	}
	sys.Control(s.fd, unix.F_SETFL, sys.Control(s.fd, unix.F_GETFL, 0)&^unix.O_NONBLOCK)
}

func (c *Carrier) bequeathBlocking(s *socket, id handle.ID) bool {
	heir, _ := c.pin(id)
	if heir == nil {
		return false
	}
	shared := heir.kind == s.kind && heir.listening == s.listening && shareFlags(s.fd, heir.fd)
	c.acquire(&heir.lock)
	heir.wasBlocking = heir.wasBlocking || shared
	c.unpinLocked(heir, id)
	return shared
}

// shareFlags flips O_APPEND, which means nothing off the disk, on one descriptor and watches the other.
func shareFlags(fd, other int32) bool {
	flags, before := sys.Control(fd, unix.F_GETFL, 0), sys.Control(other, unix.F_GETFL, 0)
	sys.Control(fd, unix.F_SETFL, flags^unix.O_APPEND)
	after := sys.Control(other, unix.F_GETFL, 0)
	sys.Control(fd, unix.F_SETFL, flags)
	return after != before
}
