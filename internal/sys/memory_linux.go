package sys

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// Map reserves zeroed memory, which the kernel commits as it is touched. It gives 0 on failure.
func Map(size uintptr) uintptr { return mapAnonymous(size, 0) }

// MapStacks is Map for memory that huge pages would waste.
func MapStacks(size uintptr) uintptr {
	address := mapAnonymous(size, unix.MAP_STACK)
	if address != 0 {
		// MAP_STACK implies this from Linux 6.7. It fails only where there are no huge pages.
		advise(address, size, unix.MADV_NOHUGEPAGE)
	}
	return address
}

func mapAnonymous(size, flags uintptr) uintptr {
	flags |= unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	r := call(unix.SYS_MMAP, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags, ^uintptr(0), 0)
	if failure(r) != status.OK {
		return 0
	}
	return uintptr(r)
}

func Unmap(address, size uintptr) status.Code {
	return failure(call(unix.SYS_MUNMAP, address, size, 0, 0, 0, 0))
}

// Discard returns pages to the OS. They read as zero afterwards, unless it fails.
func Discard(address, size uintptr) status.Code { return advise(address, size, unix.MADV_DONTNEED) }

// Populate commits pages now. Where it fails, they are committed as they are touched.
func Populate(address, size uintptr) { advise(address, size, unix.MADV_POPULATE_WRITE) }

// InstallGuard makes pages fault without splitting their mapping. It needs Linux 6.13.
func InstallGuard(address, size uintptr) status.Code {
	const guardInstall = 102
	return advise(address, size, guardInstall)
}

// Forbid makes pages fault, at the price of a mapping.
func Forbid(address, size uintptr) status.Code {
	return failure(call(unix.SYS_MPROTECT, address, size, unix.PROT_NONE, 0, 0, 0))
}

// Faults reports whether the kernel refuses to read an address.
func Faults(address uintptr) bool {
	// An empty path names no file, so a readable page of zeros gives ENOENT.
	return call(unix.SYS_FACCESSAT, 0, address, 0, 0, 0, 0) == -int64(unix.EFAULT)
}

func advise(address, size, advice uintptr) status.Code {
	return failure(call(unix.SYS_MADVISE, address, size, advice, 0, 0, 0))
}
