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

// ReadSmallFile takes a path that ends in a NUL, and gives what one read puts in the buffer, or "".
func ReadSmallFile(path string, buffer []byte) string {
	cwd := unix.AT_FDCWD
	fd := call(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(unsafe.StringData(path))), unix.O_RDONLY|unix.O_CLOEXEC, 0, 0, 0)
	if fd < 0 {
		return ""
	}
	n := call(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	call(unix.SYS_CLOSE, uintptr(fd), 0, 0, 0, 0, 0)
	return unsafe.String(&buffer[0], max(n, 0))
}
