package sys

import (
	"slices"
	"structs"
	"syscall"
	"unsafe"

	"ferntask/internal/atomics"
	"ferntask/internal/status"
)

// WASI has one thread and no signals, so nothing but a descriptor or the clock ends a wait.

//go:wasmimport wasi_snapshot_preview1 clock_time_get
//go:noescape
func clockTimeGet(clock uint32, precision uint64, time *int64) uint32

//go:wasmimport wasi_snapshot_preview1 poll_oneoff
func pollOneoff(subscriptions, events unsafe.Pointer, count uint32, ready *uint32) uint32

const (
	monotonic = 1
	CoarseLag = 0
)

func Now() int64 {
	var now int64
	clockTimeGet(monotonic, 0, &now)
	return now
}

func CoarseNow() int64 { return Now() }

func SleepOn(_ *atomics.Uint32, _ uint32, timeout int64) status.Code {
	Poll(nil, timeout)
	return status.OK
}

func Rouse(*atomics.Uint32) {}

type Bell int32

const NoBell Bell = -1

func (Bell) Ring()    {}
func (Bell) Silence() {}
func (Bell) Close()   {}

type PollFd struct {
	Fd              int32
	Events, Revents int16
}

const (
	PollIn     = 1
	PollOut    = 4
	PollFailed = 8
)

type subscription struct {
	_       structs.HostLayout
	place   uint64
	kind    uint64
	subject uint64 // a clock or a descriptor
	timeout int64
	_       [2]uint64
}

type wasiEvent struct {
	_     structs.HostLayout
	place uint64
	errno uint16
	kind  uint8
	_     uint64
	flags uint16
}

const (
	clockKind = iota
	readKind
	writeKind
	hangUp = 1
)

// Node's poll_oneoff shapes Poll. It rounds timeouts down to milliseconds, looks at no descriptor
// when given no time, returns only once every descriptor is ready, and heeds only the first
// subscription to each. So several subscriptions wait in short slices, and take turns to go first.
const (
	millisecond = 1_000_000
	slice       = 4 * millisecond
)

var writersFirst bool

// Poll is poll(2) on top of poll_oneoff. It may return early, and up to a millisecond late.
func Poll(fds []PollFd, timeout int64) int {
	var subscriptions []subscription
	for i := range fds {
		fd := &fds[i]
		if fd.Revents = 0; fd.Fd >= 0 && fd.Events&PollIn != 0 {
			subscriptions = append(subscriptions, subscription{place: uint64(i), kind: readKind, subject: uint64(fd.Fd)})
		}
		if fd.Events&PollOut != 0 {
			subscriptions = append(subscriptions, subscription{place: uint64(i), kind: writeKind, subject: uint64(fd.Fd)})
		}
	}
	if len(subscriptions) > 1 {
		timeout = min(timeout, slice)
		if writersFirst = !writersFirst; writersFirst {
			slices.Reverse(subscriptions)
		}
	}
	timeout = (max(timeout, 1) + millisecond - 1) / millisecond * millisecond
	subscriptions = append(subscriptions, subscription{kind: clockKind, subject: monotonic, timeout: timeout})
	events, count := make([]wasiEvent, len(subscriptions)), uint32(0)
	if pollOneoff(unsafe.Pointer(&subscriptions[0]), unsafe.Pointer(&events[0]), uint32(len(events)), &count) != 0 {
		return blame(fds)
	}
	ready := 0
	for _, e := range events[:count] {
		if e.kind == clockKind {
			continue
		}
		fd := &fds[e.place]
		if fd.Revents == 0 {
			ready++
		}
		switch {
		case e.errno != 0 || e.flags&hangUp != 0:
			fd.Revents |= PollFailed
		case e.kind == readKind:
			fd.Revents |= PollIn
		default:
			fd.Revents |= PollOut
		}
	}
	return ready
}

// blame finds the descriptors for whose sake a host refused a whole poll.
func blame(fds []PollFd) (count int) {
	for i, fd := range fds {
		switch {
		case fd.Fd < 0:
			continue
		case len(fds) == 1:
			fds[i].Revents = PollFailed
		default:
			Poll(fds[i:i+1], 0)
		}
		if fds[i].Revents != 0 {
			count++
		}
	}
	return count
}

func Identify(fd int32) (FileIdentity, status.Code) {
	var s syscall.Stat_t
	if syscall.Fstat(int(fd), &s) != nil {
		return FileIdentity{}, status.BadFD
	}
	return FileIdentity{s.Dev, s.Ino, s.Filetype == syscall.FILETYPE_REGULAR_FILE || s.Filetype == syscall.FILETYPE_DIRECTORY}, status.OK
}
