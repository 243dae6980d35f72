package reactor

import (
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// pollInterval is the time in ns between the polls of a busy thread.
const pollInterval = 20_000

// complained is guarded by lock.Depots, under which every poller opens.
var complained bool

func openPoller() (poller, status.Code) {
	open := openEpoll
	switch sys.Getenv("FERN_POLLER\x00") {
	case "", "epoll":
	case "poll":
		open = openPoll
	default:
		if !complained {
			complained = true
			sys.Complain("fern: FERN_POLLER names no poller; it accepts epoll or poll. Using epoll\n")
		}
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
