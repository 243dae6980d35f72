package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// An Alarm is a timerfd on the clock of Now.
type Alarm int32

func NewAlarm() (Alarm, status.Code) {
	r := call(unix.SYS_TIMERFD_CREATE, unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK, 0, 0, 0, 0)
	return Alarm(r), failure(r)
}

// Set makes the alarm readable from when, which is above 0, and not before.
func (a Alarm) Set(when int64) {
	setting := unix.ItimerSpec{Value: timespec(when)}
	call(unix.SYS_TIMERFD_SETTIME, uintptr(a), unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
}
