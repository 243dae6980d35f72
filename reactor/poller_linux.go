package reactor

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/status"
	"ferntask/internal/sys"
)

func openPoller() (poller, status.Code) {
	open := openEpoll
	switch sys.Getenv("FERN_POLLER\x00") {
	case "", "epoll":
	case "poll":
		open = openPoll
	default:
		sys.Complain("fern: FERN_POLLER must be \"epoll\" or \"poll\"\n")
		return nil, status.Invalid
	}
	bell, code := sys.NewBell()
	if code != status.OK {
		return nil, code
	}
	p, code := open(bell)
	if code != status.OK {
		bell.Close()
	}
	return p, code
}

// epoll and poll(2) number their events alike.

func toLinux(events uint32) uint32 {
	return events&Readable*unix.POLLIN | events&Writable/Writable*unix.POLLOUT
}

func fromLinux(events uint32) uint32 {
	if events&(unix.POLLERR|unix.POLLHUP|unix.POLLNVAL) != 0 {
		return Readable | Writable
	}
	return events&unix.POLLIN*Readable | events&unix.POLLOUT/unix.POLLOUT*Writable
}
