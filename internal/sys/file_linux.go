package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// A call in this file that gives a number gives a status in its place on failure.

// Open is always close-on-exec.
func Open(path *byte, flags int32, mode uint32) int32 {
	cwd := unix.AT_FDCWD
	return int32(block(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(path)), uintptr(flags|unix.O_CLOEXEC), uintptr(mode), 0, 0))
}

// Close frees the number whatever it gives.
func Close(fd int32) status.Code {
	if code := failure(block(unix.SYS_CLOSE, uintptr(fd), 0, 0, 0, 0, 0)); code != status.Interrupted {
		return code
	}
	return status.OK
}

// Read and Write take an offset of -1 for the file's own position.
func Read(fd int32, s Slice, offset int64) int64 {
	return moveBytes(unix.SYS_READ, unix.SYS_PREAD64, fd, s, offset)
}

func Write(fd int32, s Slice, offset int64) int64 {
	return moveBytes(unix.SYS_WRITE, unix.SYS_PWRITE64, fd, s, offset)
}

func moveBytes(number, numberAtOffset uintptr, fd int32, s Slice, offset int64) int64 {
	if offset != -1 {
		number = numberAtOffset
	}
	return block(number, uintptr(fd), uintptr(unsafe.Pointer(s.Bytes)), uintptr(s.Size), uintptr(offset), 0, 0)
}

func Sync(fd int32) status.Code { return failure(block(unix.SYS_FSYNC, uintptr(fd), 0, 0, 0, 0, 0)) }

// WriteQuietly is writev without SIGPIPE, for what is not a socket. It blocks the signal, and takes
// back the one that it raised. One that was pending already has absorbed it, and is left.
func WriteQuietly(fd int32, slices []Slice) int64 {
	pipe, before, pending := uint64(1)<<(unix.SIGPIPE-1), uint64(0), uint64(0)
	call(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, uintptr(unsafe.Pointer(&pipe)), uintptr(unsafe.Pointer(&before)), 8, 0, 0)
	if before&pipe != 0 {
		call(unix.SYS_RT_SIGPENDING, uintptr(unsafe.Pointer(&pending)), 8, 0, 0, 0, 0)
	}
	n := call(unix.SYS_WRITEV, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(slices))), uintptr(len(slices)), 0, 0, 0)
	if n == -int64(unix.EPIPE) && pending&pipe == 0 {
		var noWait unix.Timespec
		call(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&pipe)), 0, uintptr(unsafe.Pointer(&noWait)), 8, 0, 0)
	}
	if before&pipe == 0 {
		call(unix.SYS_RT_SIGPROCMASK, unix.SIG_UNBLOCK, uintptr(unsafe.Pointer(&pipe)), 0, 8, 0, 0)
	}
	return n
}

// Control is fcntl with an integer.
func Control(fd, command, argument int32) int32 {
	return int32(call(unix.SYS_FCNTL, uintptr(fd), uintptr(command), uintptr(argument), 0, 0, 0))
}

// Replace makes fd name the file of with, close-on-exec, and closes with.
func Replace(fd, with int32) status.Code {
	code := failure(call(unix.SYS_DUP3, uintptr(with), uintptr(fd), unix.O_CLOEXEC, 0, 0, 0))
	Close(with)
	return code
}

// NewPipe is non-blocking and close-on-exec.
func NewPipe() (reader, writer int32, code status.Code) {
	var ends [2]int32
	code = failure(call(unix.SYS_PIPE2, uintptr(unsafe.Pointer(&ends)), unix.O_NONBLOCK|unix.O_CLOEXEC, 0, 0, 0, 0))
	return ends[0], ends[1], code
}

func IsPipe(fd int32) bool { return Control(fd, unix.F_GETPIPE_SZ, 0) > 0 }

// IsTerminal is false for the master side of a pseudoterminal.
func IsTerminal(fd int32) bool {
	var answer [64]byte
	return call(unix.SYS_IOCTL, uintptr(fd), unix.TCGETS, uintptr(unsafe.Pointer(&answer)), 0, 0, 0) == 0 &&
		call(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTN, uintptr(unsafe.Pointer(&answer)), 0, 0, 0) != 0
}

// HungUp reports that the other end has gone.
func HungUp(fd int32) bool {
	fds := [1]unix.PollFd{{Fd: fd}}
	return Poll(fds[:], 0) > 0
}

// Complain writes a whole line to the standard error.
func Complain(line string) {
	block(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(unsafe.StringData(line))), uintptr(len(line)), 0, 0, 0)
}

// ReadSmallFile takes a path that ends in a NUL, and gives what one read puts in the buffer, or "".
func ReadSmallFile(path string, buffer []byte) string {
	fd := Open(unsafe.StringData(path), unix.O_RDONLY, 0)
	if fd < 0 {
		return ""
	}
	n := Read(fd, Slice{&buffer[0], uint64(len(buffer))}, -1)
	Close(fd)
	return unsafe.String(&buffer[0], max(n, 0))
}
