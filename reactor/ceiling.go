package reactor

import "ferntask/internal/sys"

const (
	slack         = 4_000       // the most by which a ceiling is ahead of the clock
	leastRounded  = 100 * slack // a shorter duration is counted from the precise time
	readsForCount = 16          // this many reads in quick succession are worth finding out about the counter
)

// A ceiling is a time that the real clock has not passed, which is all that a timer needs in order never to
// fire early. While timers are set in quick succession, a look at the processor's counter shows that it still holds.
//
// Invariants:
//   - The time from which a duration is counted never falls, so equal durations end in the order in which they began.
//   - The clock is at most until while the counter is less than span past count.
type ceiling struct {
	count, span uint64 // span is 0 while the counter is not in use, as under a virtual clock
	until       int64  // slack past the last precise time
	streak      int
}

// holds needs a span.
func (c *ceiling) holds() bool { return sys.Counter()-c.count < c.span }

// renew reads the clock, and gives a time that it has not passed.
func (c *ceiling) renew() int64 {
	if c.count = 0; c.span != 0 {
		c.count = sys.Counter()
	}
	now := sys.Now()
	if now >= c.until {
		c.span, c.streak = 0, 0
	} else if c.streak++; c.streak == readsForCount {
		c.span = sys.CountsIn(slack)
	}
	if c.until = now + slack; c.span == 0 {
		return now
	}
	return c.until
}

// recent gives a time that has passed, with no look at any clock.
func (c *ceiling) recent() int64 { return max(c.until-slack, 0) }
