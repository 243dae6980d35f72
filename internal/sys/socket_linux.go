package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// No call in this file waits or raises SIGPIPE. One that gives a number gives a status in its place on failure.

// An Address is a sockaddr of any family that the library knows. Size is 0 for none.
type Address struct {
	Size   uint32
	Family uint16
	Body   [110]byte
}

const addressCapacity = 112

// A Slice is an iovec.
type Slice struct {
	Bytes *byte
	Size  uint64
}

// MaxSlices is how many one call takes.
const MaxSlices = 1024

const (
	freshDescriptor = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	sendFlags       = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
)

func NewSocket(family uint16, style int32) int32 {
	return int32(call(unix.SYS_SOCKET, uintptr(family), uintptr(style|freshDescriptor), 0, 0, 0, 0))
}

func Bind(fd int32, a *Address) status.Code {
	return failure(call(unix.SYS_BIND, uintptr(fd), uintptr(unsafe.Pointer(&a.Family)), uintptr(a.Size), 0, 0, 0))
}

// Listen asks for the longest backlog that the system allows.
func Listen(fd int32) status.Code {
	return failure(call(unix.SYS_LISTEN, uintptr(fd), 1<<31-1, 0, 0, 0, 0))
}

func Connect(fd int32, a *Address) status.Code {
	return failure(call(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&a.Family)), uintptr(a.Size), 0, 0, 0))
}

func Accept(fd int32) int32 {
	return int32(call(unix.SYS_ACCEPT4, uintptr(fd), 0, 0, freshDescriptor, 0, 0))
}

func Shutdown(fd, how int32) status.Code {
	return failure(call(unix.SYS_SHUTDOWN, uintptr(fd), uintptr(how), 0, 0, 0, 0))
}

func LocalAddress(fd int32, a *Address) status.Code { return addressOf(unix.SYS_GETSOCKNAME, fd, a) }
func PeerAddress(fd int32, a *Address) status.Code  { return addressOf(unix.SYS_GETPEERNAME, fd, a) }

func addressOf(number uintptr, fd int32, a *Address) status.Code {
	a.Size = addressCapacity
	return failure(call(number, uintptr(fd), uintptr(unsafe.Pointer(&a.Family)), uintptr(unsafe.Pointer(&a.Size)), 0, 0, 0))
}

func SetOption(fd, level, name, value int32) status.Code {
	return failure(call(unix.SYS_SETSOCKOPT, uintptr(fd), uintptr(level), uintptr(name), uintptr(unsafe.Pointer(&value)), 4, 0))
}

// Option reads an integer at the level of the socket.
func Option(fd, name int32) (value int32) {
	size := uint32(4)
	r := call(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, uintptr(name), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&size)), 0)
	if r < 0 {
		return int32(r)
	}
	return value
}

func Receive(fd int32, s Slice) int64 {
	return call(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(s.Bytes)), uintptr(s.Size), unix.MSG_DONTWAIT, 0, 0)
}

func Send(fd int32, s Slice) int64 {
	return call(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(s.Bytes)), uintptr(s.Size), sendFlags, 0, 0)
}

// ReceiveMessage also gives the message's flags.
func ReceiveMessage(fd int32, s *Slice, from *Address) (n int64, flags int32) {
	m := unix.Msghdr{Name: (*byte)(unsafe.Pointer(&from.Family)), Namelen: addressCapacity, Iov: (*unix.Iovec)(unsafe.Pointer(s)), Iovlen: 1}
	n = call(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&m)), unix.MSG_DONTWAIT, 0, 0, 0)
	from.Size = m.Namelen
	return n, m.Flags
}

// SendMessage takes nil for the connected peer.
func SendMessage(fd int32, slices []Slice, to *Address) int64 {
	m := unix.Msghdr{Iov: (*unix.Iovec)(unsafe.Pointer(unsafe.SliceData(slices))), Iovlen: uint64(len(slices))}
	if to != nil {
		m.Name, m.Namelen = (*byte)(unsafe.Pointer(&to.Family)), to.Size
	}
	return call(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&m)), sendFlags, 0, 0, 0)
}
