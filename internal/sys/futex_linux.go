//go:build !explore

package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/atomics"
	"ferntask/internal/status"
)

// SleepOn waits while word holds value. It may return early. Because it always has a timeout, the
// kernel never restarts it after a signal handler: that gives Interrupted.
func SleepOn(word *atomics.Uint32, value uint32, timeout int64) status.Code {
	const waitPrivate = 128
	t := timespec(timeout)
	r := block(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), waitPrivate, uintptr(value), uintptr(unsafe.Pointer(&t)), 0, 0)
	if failure(r) == status.Interrupted {
		return status.Interrupted
	}
	return status.OK
}

// Rouse ends one SleepOn.
func Rouse(word *atomics.Uint32) {
	const wakePrivate = 129
	call(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), wakePrivate, 1, 0, 0, 0)
}
