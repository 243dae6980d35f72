//go:build explore

package sys

// The interleaving tests simulate time, and every way in which one thread waits for another.

import (
	"unsafe"

	"ferntask/internal/atomics"
	"ferntask/internal/explore"
	"ferntask/internal/status"
)

const CoarseLag = 0

func Now() int64       { return explore.Now() }
func CoarseNow() int64 { return explore.Now() }

func Relax(n int)  { explore.Spin(25 * int64(n)) }
func YieldThread() { explore.Spin(1000) }

func EnableBarrier() bool { return true }
func Barrier() bool       { explore.Barrier(); return true }

func SleepOn(word *atomics.Uint32, value uint32, timeout int64) status.Code {
	explore.Sleep((*uint32)(unsafe.Pointer(word)), value, timeout)
	return status.OK
}

func Rouse(word *atomics.Uint32) { explore.Rouse((*uint32)(unsafe.Pointer(word))) }
