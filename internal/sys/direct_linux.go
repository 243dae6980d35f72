//go:build direct

package sys

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call makes a system call that returns promptly, and gives its result or -errno.
func call(number, a, b, c, d, e, f uintptr) int64 {
	r, _, errno := syscall.RawSyscall6(number, a, b, c, d, e, f)
	if errno != 0 {
		return -int64(errno)
	}
	return int64(r)
}

// block makes a system call that may wait.
func block(number, a, b, c, d, e, f uintptr) int64 { return call(number, a, b, c, d, e, f) }

// CallC calls a C function. A func value points at a code address, as &C.Thunk does.
func CallC(fn, a, b, c, d uintptr) uintptr {
	thunk := &C.Thunk
	return (*(*func(fn, a, b, c, d uintptr) uintptr)(unsafe.Pointer(&thunk)))(fn, a, b, c, d)
}

func readClock(clock int32) int64 {
	var t unix.Timespec
	CallC(C.ClockGettime, uintptr(clock), uintptr(unsafe.Pointer(&t)), 0, 0)
	return t.Nano()
}

// Relax spins for about n times 25 ns, with the processor's hint that this is a wait.
func Relax(n int) { CallC(C.Relax, uintptr(n), 0, 0, 0) }

func PageSize() uintptr { return C.PageSize }

// Prefetch starts to load the cache lines from one offset up to another, at each address. None need be valid.
func Prefetch(addresses []uintptr, from, to int) {
	CallC(C.Prefetch, uintptr(unsafe.Pointer(unsafe.SliceData(addresses))), uintptr(len(addresses)), uintptr(from), uintptr(to))
}

// YieldThread lets another thread have this processor.
func YieldThread() { call(unix.SYS_SCHED_YIELD, 0, 0, 0, 0, 0, 0) }

// EnableBarrier reports whether Barrier works in this process.
func EnableBarrier() bool {
	const registerPrivateExpedited = 1 << 4
	return call(unix.SYS_MEMBARRIER, registerPrivateExpedited, 0, 0, 0, 0, 0) == 0
}

// Barrier makes every running thread of the process execute a full fence.
func Barrier() bool {
	const privateExpedited = 1 << 3
	return call(unix.SYS_MEMBARRIER, privateExpedited, 0, 0, 0, 0, 0) == 0
}
