package sys

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// ReadyNow gives which of the asked events a descriptor has (1 to read, 2 to write), or a status.
// An error or a hang-up counts as both, since the next call will not wait.
func ReadyNow(fd int32, read, write bool) (ready int32) {
	fds := [1]unix.PollFd{{Fd: fd, Events: unix.POLLIN | unix.POLLOUT}}
	if n := Poll(fds[:], 0); n < 0 && status.Code(n) != status.Interrupted {
		return int32(n)
	}
	const broken = unix.POLLERR | unix.POLLHUP
	got := fds[0].Revents
	if got&unix.POLLNVAL != 0 {
		return int32(status.BadFD)
	}
	if read && got&(unix.POLLIN|broken) != 0 {
		ready |= 1
	}
	if write && got&(unix.POLLOUT|broken) != 0 {
		ready |= 2
	}
	return ready
}
