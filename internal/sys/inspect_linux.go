package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// A Backtrace is struct backtrace: addresses, innermost first.
type Backtrace struct {
	Count  int
	Frames [64]uintptr
}

// A Place is struct place: two C strings.
type Place struct{ Function, Source [256]byte }

// HaltSignal is the one that Halt sends.
const HaltSignal = unix.SIGPROF

// UnwindSaved walks a stack from a frame that the gate has saved. It takes no lock and no memory.
func UnwindSaved(saved uintptr, out *Backtrace) {
	CallC(C.UnwindSaved, saved, uintptr(unsafe.Pointer(out)), 0, 0)
}

// Halt holds a thread in a signal handler until ReleaseHalted. It gives Again for one that is inside
// the core, and TimedOut for one that does not answer.
func Halt(thread int32, out *Backtrace) status.Code {
	return status.Code(CallC(C.HaltThread, uintptr(thread), uintptr(unsafe.Pointer(out)), 0, 0))
}

func ReleaseHalted() { CallC(C.ReleaseThreads, 0, 0, 0, 0) }

// DescribeFrame gives the functions at an address, inlined ones first.
func DescribeFrame(address uintptr, room []Place) []Place {
	return room[:CallC(C.DescribeFrame, address, uintptr(unsafe.Pointer(&room[0])), uintptr(len(room)), 0)]
}

func ThreadID() int32 { return int32(call(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)) }

// Pause sleeps on the real clock. It may return early.
func Pause(duration int64) {
	t := timespec(duration)
	block(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&t)), 0, 0, 0, 0, 0)
}

// LockFile gives Again if another open file has the lock.
func LockFile(fd int32) status.Code {
	return failure(call(unix.SYS_FLOCK, uintptr(fd), unix.LOCK_EX|unix.LOCK_NB, 0, 0, 0, 0))
}

func Truncate(fd int32, size int64) status.Code {
	return failure(block(unix.SYS_FTRUNCATE, uintptr(fd), uintptr(size), 0, 0, 0, 0))
}

// WorkingDirectory writes it to the buffer and gives its length, or 0.
func WorkingDirectory(buffer []byte) int {
	return int(max(call(unix.SYS_GETCWD, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0, 0)-1, 0))
}
