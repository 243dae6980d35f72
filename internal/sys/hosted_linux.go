//go:build !direct

package sys

import (
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Goroutine stacks move, so pointer arguments must escape.
//
//go:uintptrescapes
func call(number, a, b, c, d, e, f uintptr) int64 { return block(number, a, b, c, d, e, f) }

// A raw call that waits would keep its P, and stall other threads.
//
//go:uintptrescapes
func block(number, a, b, c, d, e, f uintptr) int64 {
	r, _, errno := unix.Syscall6(number, a, b, c, d, e, f)
	if errno != 0 {
		return -int64(errno)
	}
	return int64(r)
}

// CallC calls a C function.
//
//go:uintptrescapes
func CallC(fn, a, b, c, d uintptr) uintptr {
	r, _, _ := purego.SyscallN(fn, a, b, c, d)
	return r
}

func PageSize() uintptr { return uintptr(unix.Getpagesize()) }

func Prefetch([]uintptr, int, int) {}

func readClock(clock int32) int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // cannot fail for the monotonic clocks
	return t.Nano()
}
