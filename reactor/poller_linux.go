package reactor

import (
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// pollInterval is the time in ns between the polls of a busy thread.
const pollInterval = 20_000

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
