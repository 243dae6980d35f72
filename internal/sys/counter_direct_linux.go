//go:build direct

package sys

import (
	"unsafe"

	"ferntask/internal/atomics"
)

// Counter reads the processor's counter of time, for half the price of Now. It may be called
// only once CountsIn has given more than 0.
func Counter() uint64 {
	read := &C.ReadCounter
	return (*(*func() uint64)(unsafe.Pointer(&read)))()
}

// CountsIn gives a count by which Counter is sure to move within a short duration, or 0 if it is not to be used.
func CountsIn(duration uint64) uint64 {
	if counterHz.Load() == 0 {
		counterHz.Store(1 + trustedCounterHz())
	}
	return (counterHz.Load() - 1) * duration / 1e9
}

var counterHz atomics.Uint64 // plus 1, once it is known

// trustedCounterHz gives 0 unless the kernel keeps time by the counter. If it does, the counter is steady and the same
// on every processor, and a sandbox that forbids it forbids Now too.
func trustedCounterHz() uint64 {
	var name [24]byte
	switch ReadSmallFile("/sys/devices/system/clocksource/clocksource0/current_clocksource\x00", name[:]) {
	case "tsc\n", "arch_sys_counter\n":
		return uint64(C.LeastCounterHz)
	}
	return 0
}
