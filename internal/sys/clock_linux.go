//go:build !explore

package sys

import "golang.org/x/sys/unix"

// Now reads the monotonic clock.
func Now() int64 { return readClock(unix.CLOCK_MONOTONIC) }

// CoarseLag bounds how far CoarseNow trails Now: two ticks of the slowest kernel.
const CoarseLag = 20_000_000

// CoarseNow reads the monotonic clock as of the kernel's last tick, for a fifth of the price.
func CoarseNow() int64 { return readClock(unix.CLOCK_MONOTONIC_COARSE) }
