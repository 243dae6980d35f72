package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// Timeouts in this file are in nanoseconds, and never negative.

func timespec(nanos int64) unix.Timespec { return unix.Timespec{Sec: nanos / 1e9, Nsec: nanos % 1e9} }

// A Bell is an eventfd: readable from Ring until Silence.
type Bell int32

func NewBell() (Bell, status.Code) {
	r := call(unix.SYS_EVENTFD2, 0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK, 0, 0, 0, 0)
	return Bell(r), failure(r)
}

func (b Bell) Ring() {
	one := uint64(1)
	call(unix.SYS_WRITE, uintptr(b), uintptr(unsafe.Pointer(&one)), 8, 0, 0, 0)
}

func (b Bell) Silence() {
	var count uint64
	call(unix.SYS_READ, uintptr(b), uintptr(unsafe.Pointer(&count)), 8, 0, 0, 0)
}

func (b Bell) Close() { call(unix.SYS_CLOSE, uintptr(b), 0, 0, 0, 0, 0) }

// An Epoll is an epoll descriptor.
type Epoll int32

func NewEpoll() (Epoll, status.Code) {
	r := call(unix.SYS_EPOLL_CREATE1, unix.EPOLL_CLOEXEC, 0, 0, 0, 0, 0)
	return Epoll(r), failure(r)
}

func (e Epoll) Close() { call(unix.SYS_CLOSE, uintptr(e), 0, 0, 0, 0, 0) }

func (e Epoll) Control(operation int, fd int32, events uint32, cookie uint64) status.Code {
	event := unix.EpollEvent{Events: events, Fd: int32(cookie), Pad: int32(cookie >> 32)}
	return failure(call(unix.SYS_EPOLL_CTL, uintptr(e), uintptr(operation), uintptr(fd), uintptr(unsafe.Pointer(&event)), 0, 0))
}

// EpollCookie gives back what Control was given.
func EpollCookie(event *unix.EpollEvent) uint64 {
	return uint64(uint32(event.Fd)) | uint64(event.Pad)<<32
}

// Take gives the count of events that are there now, or a status.
func (e Epoll) Take(events []unix.EpollEvent) int {
	return int(call(unix.SYS_EPOLL_PWAIT, uintptr(e), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0))
}

// Wait is Take with a timeout. It needs Linux 5.11.
func (e Epoll) Wait(events []unix.EpollEvent, timeout int64) int {
	t := timespec(timeout)
	return int(block(unix.SYS_EPOLL_PWAIT2, uintptr(e), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(unsafe.Pointer(&t)), 0, 0))
}

type PollFd = unix.PollFd

const (
	PollIn     = unix.POLLIN
	PollOut    = unix.POLLOUT
	PollFailed = unix.POLLERR | unix.POLLHUP | unix.POLLNVAL
)

// Poll gives the count of descriptors with events, or a status.
func Poll(fds []PollFd, timeout int64) int {
	t := timespec(timeout)
	return int(block(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&t)), 0, 0, 0))
}

func Identify(fd int32) (FileIdentity, status.Code) {
	var s unix.Stat_t
	code := failure(call(unix.SYS_FSTAT, uintptr(fd), uintptr(unsafe.Pointer(&s)), 0, 0, 0, 0))
	kind := s.Mode & unix.S_IFMT
	return FileIdentity{s.Dev, s.Ino, kind == unix.S_IFREG || kind == unix.S_IFDIR}, code
}
