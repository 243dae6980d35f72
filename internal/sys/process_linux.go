package sys

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

var affinity [128]uint64

// AllowedCPUs counts the affinity mask, or gives 0. One thread at a time may call it.
func AllowedCPUs() (count int) {
	size := call(unix.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(affinity), uintptr(unsafe.Pointer(&affinity)), 0, 0, 0)
	for _, word := range affinity[:max(size, 0)/8] {
		count += bits.OnesCount64(word)
	}
	return count
}

func ProcessID() uint32 { return uint32(call(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)) }
