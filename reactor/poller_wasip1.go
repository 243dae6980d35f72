package reactor

import (
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

func openPoller() (poller, status.Code) { return openPoll(sys.NoBell) }
