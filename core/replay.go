package core

// Replays: a host runs all its tasks itself, in an order that a seed decides, on a virtual clock.
//
// The budget stays at 0, so that every turn point comes to search, and no leaf that waits is taken.
// What depends on real time is looked at only at points that the seed decides too: when nothing can
// run, and at the end of a lap.

import (
	"ferntask/internal/decimal"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

const (
	// The clock starts from the same reading each time, as the timer wheel's slots depend on it.
	replayEpoch = 1_000_000_000_000_000
	// A thread that is never idle sees a millisecond pass in each lap, or it could not poll for a timer.
	turnsPerLap, lapTime = 1024, 1_000_000
	// A draw is among this many of the oldest in each queue.
	drawWindow = 128
	// With this many tasks started, a tree of them goes on depth-first.
	manyLive = 1024
)

type replay struct {
	dice      *reactor.Dice // the carrier's; nil unless the thread replays
	seed      uint64
	turns     int    // in this lap
	preempted *Fiber // it has queued itself, and not by a yield
	jobs      []replayedJob
	jobCount  int
	ignored   []bool // by descriptor; outlasts a replay
}

// yielded is what keeps a fiber behind those that were ready when it yielded.
type yielded struct {
	is     bool
	serial uint32 // of the newest task then
}

// defaultSeed is FERN_SEED, read before the first carrier exists.
var defaultSeed struct {
	isSet bool
	value uint64
}

func (c *Carrier) replays() bool { return c.replay.dice != nil }

// ReadSeed reports whether every host is to replay.
func (standIn *Carrier) ReadSeed() *Fiber {
	if text := sys.Getenv("FERN_SEED\x00"); text != "" {
		if defaultSeed.value, defaultSeed.isSet = decimal.Whole(text); !defaultSeed.isSet {
			settingsMessage.wrongSetting("FERN_SEED", text, "a number from 0 to 18446744073709551615. Running without a seed").end()
		}
	}
	return standIn.replyBool(defaultSeed.isSet)
}

func (c *Carrier) BeginReplay(seed uint64) *Fiber {
	code := c.mayChangeClock()
	if code == status.OK {
		c.endOffer(c)
		c.dropRollCall()
		c.startReplay(seed)
	}
	return c.replyStatus(code)
}

// EndReplay with onlyAsks says whether it could, but for the thread's tasks.
func (c *Carrier) EndReplay(onlyAsks bool) *Fiber {
	code := c.mayChangeClock()
	switch {
	case code == status.WrongThread:
	case !c.replays():
		code = status.Invalid
	case onlyAsks && c.Host.frames == nil:
		code = status.OK
	case code == status.OK:
		c.stopReplay()
		c.replayByDefault()
	}
	return c.replyStatus(code)
}

func (c *Carrier) mayChangeClock() status.Code {
	switch {
	case c.Current != &c.Host || !c.is(hosted):
		return status.WrongThread
	case c.Host.frames != nil || c.live.Load() != 0 || c.hasUnstarted():
		return status.Busy
	}
	return status.OK
}

func (c *Carrier) replayByDefault() {
	if defaultSeed.isSet {
		c.startReplay(defaultSeed.value)
	}
}

func (c *Carrier) startReplay(seed uint64) {
	c.replay.seed, c.replay.turns, c.dice, c.budget = seed, 0, reactor.Seeded(seed), 0
	c.useDice(&c.dice)
	c.loop.SetClock(replayEpoch)
}

func (c *Carrier) stopReplay() {
	if c.replays() {
		c.releaseAllJobs()
		c.useDice(nil)
		c.loop.SetClock(0)
	}
}

// leaveReplay is for a thread that ends.
func (c *Carrier) leaveReplay() {
	c.stopReplay()
	mem.FreeSlice(c.replay.ignored)
	c.replay = replay{}
}

func (c *Carrier) useDice(dice *reactor.Dice) {
	c.replay.dice = dice
	for r := c.stepping.reactors.First(); r != nil; r = r.place.Next() {
		r.Shuffle, r.boxes.leftInRound = dice, 0
	}
}

func (c *Carrier) ReplaySeed(out *uint64) *Fiber {
	if c.replays() {
		store(out, c.replay.seed)
	}
	return c.replyBool(c.replays())
}

func (c *Carrier) IgnoreFD(fd int32, ignored bool) *Fiber {
	switch r := &c.replay; {
	case fd < 0 || ignored && sys.ReadyNow(fd, true, false) == int32(status.BadFD):
		return c.replyStatus(status.BadFD)
	case ignored && !mem.Grow(&r.ignored, int(fd)+1):
		return c.replyStatus(status.NoMemory)
	case int(fd) < len(r.ignored):
		r.ignored[fd] = ignored
	}
	return c.succeed()
}

func (c *Carrier) IgnoreToken(id handle.ID, token reactor.Token) *Fiber {
	r := c.reactor(id)
	if r == nil {
		return c.replyStatus(whyNoReactor(id))
	}
	c.acquire(&r.lock)
	w := r.remotes.find(int(token))
	c.release(&r.lock)
	if w == nil {
		return c.replyStatus(status.BadHandle)
	}
	if t, is := w.sink.(*tokenWait); is && !t.ignored {
		t.ignored = true
		r.remotes.ignored++
	}
	return c.succeed()
}

// Now counts as a turn, so that a loop that watches the clock ends.
func (c *Carrier) Now() *Fiber {
	now := c.loop.Now()
	if c.replays() {
		c.countTurn()
	}
	return c.reply(now)
}

// preempt is giveWay in a replay.
func (c *Carrier) preempt(f *Fiber) *Fiber {
	c.replay.preempted = f
	c.ready.push(f)
	return c.Search()
}

// draw is findWork in a replay.
//
//go:noinline
func (c *Carrier) draw() *Fiber {
	if f := c.Current; c.ready.head != nil && c.ready.tail == f && f != c.replay.preempted {
		f.yielded = yielded{true, c.serial}
	}
	c.replay.preempted = nil
	for {
		c.readNews()
		c.countTurn()
		if !c.hasWork() {
			c.idle()
		}
		c.budget, c.admit = 0, 0
		if f := c.drawOnce(); f != nil {
			return f
		}
	}
}

// drawOnce gives nil if there was nothing to draw, or a task could not start.
func (c *Carrier) drawOnce() *Fiber {
	if c.fresh.length.Load() != 0 {
		return c.startUnstarted() // adopted from another thread
	}
	ready, unstarted := uint32(0), min(c.bound.length.Load(), drawWindow)
	for f := c.ready.head; f != nil && ready < drawWindow; f = f.next {
		ready++
	}
	if ready > 0 && c.live.Load() >= manyLive && c.dice.Below(manyLive) != 0 {
		unstarted = 0
	}
	pick := c.dice.Below(ready + unstarted)
	if pick >= ready {
		return c.startBound(pick - ready)
	}
	before, f := (*Fiber)(nil), c.ready.head
	for range pick {
		before, f = f, f.next
	}
	if f.yielded.is {
		before, f = nil, c.ready.head
	}
	if f.yielded.is && c.hasBoundSince(f.yielded.serial) {
		return c.startBound(0)
	}
	c.ready.remove(f, before)
	f.yielded.is = false
	return f
}

func (q *fiberQueue) remove(f, before *Fiber) {
	if before == nil {
		q.head = f.next
	} else if before.next = f.next; q.tail == f {
		q.tail = before
	}
}

// hasBoundSince reports whether a task that is no newer than this is yet to start.
func (c *Carrier) hasBoundSince(serial uint32) bool {
	c.acquire(&c.lock)
	has := c.bound.head != nil && int32(c.bound.head.serial-serial) <= 0
	c.release(&c.lock)
	return has
}

func (c *Carrier) startBound(index uint32) *Fiber {
	c.acquire(&c.lock)
	t := c.bound.head
	for ; t != nil && index > 0; index-- {
		t = t.next
	}
	if t == nil {
		c.release(&c.lock)
		return nil
	}
	c.bound.remove(t)
	if c.leaving {
		t.state |= cancelled
	}
	return c.start(t, nil, true)
}

// drawsJoined reports that a joined task does not run next, as if another carrier had taken it.
func (c *Carrier) drawsJoined() bool { return c.replays() && c.live.Load() < manyLive }
