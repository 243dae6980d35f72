package reactor

import (
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// pollInterval is long, because a poll may take a millisecond.
const pollInterval = 10_000_000

func openPoller() (poller, status.Code) { return openPoll(sys.NoBell) }
