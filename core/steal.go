package core

// Stealing, without a fence in spawn.
//
// A carrier that queues a fresh task makes sure that it is on offer: a flag that changes only under
// its lock, and stays up through any number of spawns. While anyone is on offer, one sleeping carrier
// is the watcher, and naps instead. It steals what has waited, and ends offers that have gone quiet.
//
//	spawner: join offers;    fence;  if there is no watcher, make a sleeper the watcher and wake it
//	sleeper: join sleepers;  fence;  if there are offers and no watcher, become it
//
// A watcher that finds work hands the role on. Busy carriers look at the offers now and then too.

import (
	"math/bits"

	"ferntask/internal/atomics"
	"ferntask/internal/sys"
)

// In nanoseconds.
const (
	nap = 50_000
	// ripeAge gives a spawner time to await its child itself.
	ripeAge = 3_000
	// patientAge is how long a thief with more tasks than its victim leaves it to place its own.
	patientAge = 500_000
	// overdueAge is when even a busy carrier steals, and quietAge when an unused offer ends.
	overdueAge = 2_000_000
	quietAge   = 2_000_000
	// A stolen task that ends within trivialRun was cheaper to run than to steal. The thief then
	// keeps away from long queues for a pause, unless they last: then it takes them in batches.
	trivialRun   = 2_000
	trivialPause = 100_000
	lastingAge   = 1_000_000
	stealBatch   = 32
	rescueGap    = 100_000
)

// A carrierSet has a bit for each carrier's number. Carriers write one at every sleep, so few share a cache line.
type carrierSet [maxThreads / carriersPerLine]struct {
	atomics.Uint64
	_ [56]byte
}

const carriersPerLine = 8

func (s *carrierSet) add(c *Carrier) {
	s[c.number/carriersPerLine].Or(1 << (c.number % carriersPerLine))
}

// remove reports whether the carrier was in the set.
func (s *carrierSet) remove(c *Carrier) bool {
	bit := uint64(1) << (c.number % carriersPerLine)
	return s[c.number/carriersPerLine].And(^bit)&bit != 0
}

// from gives the first member whose number is at least this, or nil.
func (s *carrierSet) from(number uint32) *Carrier {
	for limit := registry.count.Load(); number < limit; number += carriersPerLine - number%carriersPerLine {
		if word := s[number/carriersPerLine].Load() >> (number % carriersPerLine); word != 0 {
			return registry.carriers[number+uint32(bits.TrailingZeros64(word))].Load()
		}
	}
	return nil
}

// A sighting is what thieves last saw of a fresh queue, and since when. They race to write it, which
// can only make an age a little wrong.
type sighting struct {
	mark  atomics.Uint32
	since atomics.Uint64
}

//go:noinline
func (c *Carrier) offer(holder *Carrier) {
	c.acquire(&holder.lock)
	if holder.offered.Load() == 0 {
		holder.offered.Publish(1)
		pool.offers.add(holder)
		pool.offerCount.Add(1)
	}
	c.release(&holder.lock)
	summonWatcher()
}

func (c *Carrier) endOffer(holder *Carrier) {
	c.acquire(&holder.lock)
	if holder.offered.Load() != 0 && holder.fresh.head == nil {
		holder.offered.Publish(0)
		pool.offers.remove(holder)
		pool.offerCount.Add(-1)
	}
	c.release(&holder.lock)
}

func summonWatcher() {
	for pool.watcher.Load() == nil {
		sleeper := pool.sleepers.from(0)
		if sleeper == nil || !pool.watcher.CompareAndSwap(nil, sleeper) {
			return
		}
		if pool.sleepers.remove(sleeper) {
			sleeper.loop.Wake()
			return
		}
		// It woke by itself, and may not have seen the role.
		pool.watcher.CompareAndSwap(sleeper, nil)
	}
}

// joinSleepers follows loop.PrepareWait, and gives when the carrier must look again.
func (c *Carrier) joinSleepers() int64 {
	if c.offered.Load() != 0 {
		c.endOffer(c)
	}
	pool.sleepers.add(c)
	// The watcher either naps or resigns: while it holds the role, a spawner wakes nobody.
	if pool.offerCount.Load() == 0 {
		if pool.watcher.Load() == c {
			pool.watcher.CompareAndSwap(c, nil)
		}
		if pool.offerCount.Load() == 0 {
			return forever
		}
	}
	if pool.watcher.Load() == c || pool.watcher.CompareAndSwap(nil, c) {
		return sys.Now() + nap
	}
	return forever
}

func (c *Carrier) leaveSleepers() { pool.sleepers.remove(c) }

func (c *Carrier) stopWatching() {
	if pool.watcher.Load() == c && pool.watcher.CompareAndSwap(c, nil) && pool.offerCount.Load() != 0 {
		summonWatcher()
	}
}

// sight gives the length of a fresh queue, and how long it has been empty, or not empty.
func (victim *Carrier) sight(now int64) (length uint32, age int64) {
	length = victim.fresh.length.Load()
	mark := victim.fresh.backlog.Load()<<1 | min(length, 1)
	if victim.seen.mark.Load() != mark {
		victim.seen.since.Publish(uint64(now))
		victim.seen.mark.Publish(mark)
		return length, 0
	}
	return length, now - int64(victim.seen.since.Load())
}

// eachOffer yields the other carriers on offer, starting after the last one robbed.
func (c *Carrier) eachOffer(yield func(*Carrier) bool) {
	start := c.pace.offerCursor
	for v := pool.offers.from(start); v != nil; v = pool.offers.from(v.number + 1) {
		if v != c && !yield(v) {
			return
		}
	}
	for v := pool.offers.from(0); v != nil && v.number < start; v = pool.offers.from(v.number + 1) {
		if v != c && !yield(v) {
			return
		}
	}
}

// steal reports whether an idle carrier has taken tasks into its own queue.
func (c *Carrier) steal(now int64) bool {
	stole, unripe := c.stealRipe(now)
	if stole || !unripe {
		return stole
	}
	ripe := now + ripeAge
	for ; now < ripe && !c.hasNews(); now = sys.Now() {
		c.holder.Acknowledge()
		sys.Relax(4)
	}
	stole, _ = c.stealRipe(now)
	return stole
}

func (c *Carrier) stealRipe(now int64) (stole, unripe bool) {
	p := &c.pace
	for victim := range c.eachOffer {
		length, age := victim.sight(now)
		count, mark := uint32(1), taskState(0)
		switch {
		case length == 0:
			if age > quietAge {
				c.endOffer(victim)
			}
			continue
		case victim.idling.Load() != 0:
			continue
		case length > 1 && now < p.stealAfter:
			if age < lastingAge {
				continue
			}
			count = min(stealBatch, length/2)
		case age < ripeAge:
			unripe = true
			continue
		}
		// On a tie, the victim's running task is the likeliest to be waiting for the rest.
		if live := c.live.Load(); live > 0 && victim.is(pooled) && live+1 >= victim.live.Load()+length {
			if age < patientAge {
				continue
			}
			mark = placed
		}
		if c.rob(victim, count, mark) {
			p.stoleAt, p.liveAtSteal, p.expectsReply = sys.Now(), c.live.Load(), true
			return true, false
		}
	}
	return false, unripe
}

func (c *Carrier) rob(victim *Carrier, count uint32, mark taskState) bool {
	c.acquire(&victim.lock)
	moved := c.move(victim, c, count, mark)
	c.pace.offerCursor, c.pace.stolenCount = victim.number+1, moved
	c.stolen.Publish(c.stolen.Peek() + uint64(moved))
	return moved != 0
}

// judgeLastSteal runs when a thief is idle again.
func (c *Carrier) judgeLastSteal() {
	p := &c.pace
	if p.stoleAt == 0 {
		return
	}
	now := sys.Now()
	p.stealAfter = 0
	if now-p.stoleAt < trivialRun*int64(p.stolenCount) && c.live.Load() <= p.liveAtSteal {
		p.stealAfter = now + trivialPause
	}
	p.stoleAt = 0
}

// rescue lets a carrier that is never idle take tasks that a host, or a stuck peer, would not start.
func (c *Carrier) rescue() {
	now := sys.Now()
	if now < c.pace.rescueAfter {
		return
	}
	c.pace.rescueAfter = now + rescueGap
	for victim := range c.eachOffer {
		switch length, age := victim.sight(now); {
		case length == 0 && age > quietAge:
			c.endOffer(victim)
		case length == 0:
		case !victim.is(pooled) && (age > overdueAge || age > ripeAge && !c.hasUnstarted()):
			c.robWhileBusy(victim, min(stealBatch, (length+1)/2), 0)
			return
		case age > overdueAge && victim.idling.Load() == 0 && !c.hasUnstarted():
			c.robWhileBusy(victim, 1, placed)
			return
		}
	}
}

// robWhileBusy offers what it takes: the carrier may go back to a task that then blocks its thread.
func (c *Carrier) robWhileBusy(victim *Carrier, count uint32, mark taskState) {
	if c.rob(victim, count, mark) && c.offered.Load() == 0 {
		c.offer(c)
	}
}
