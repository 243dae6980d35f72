package core

// Finding cycles of waits.
//
// A fiber that locks, awaits or closes a scope waits for other fibers. A cycle of such waits lasts,
// so nothing looks for it at once: a wait that could have closed one only notes the time, and makes
// its fiber a suspect. Its carrier searches from the suspects that are still waiting a while later.
// One carrier searches at a time, so of two that close a cycle at once, one finds it and one finds it gone.
//
// The search reads other threads' fibers as hints. A cycle that it finds is then proved backwards
// from a fiber of this thread, which cannot run meanwhile: whoever waits for a fiber that cannot run,
// as seen under the lock of what it waits on, cannot run either.
//
// A wait that has a deadline or is cancelled will end by itself, and is in no cycle.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// suspicionAge is how long a wait lasts before it is worth a search, in ns.
const suspicionAge = 20_000_000

// blocked is what a fiber keeps for the search.
type blocked struct {
	mutex     handle.ID // that it waits to lock
	since     int64     // when it last became a suspect
	next      *Fiber
	suspected bool

	// The searcher's, under the lock of the fiber's carrier.
	search uint64 // the last that met it
	place  int    // in that search's trail
}

type suspects struct {
	first  *Fiber
	due    int64
	latest int64 // keeps the order of this thread's waits, however coarse the clock
}

// A link is a fiber on the search's trail. Those that are entered form a path.
type link struct {
	who     uint64    // the fiber's identity
	on      handle.ID // the mutex, task or scope
	since   int64
	why     reason
	entered bool
	mine    bool
	pinned  bool // its call has no way to fail
}

// search belongs to whoever has set busy.
var search struct {
	busy   atomics.Uint32
	number uint64
	trail  []link
	length int
	unsure bool // it must be run again
}

func (r reason) waitsForFibers() bool {
	return 1<<r&uint64(1<<locking|1<<awaiting|1<<watchingTask|1<<blocking|1<<closingScope) != 0
}

// noteLockWait spares the common case, a neighbour that holds the mutex and is free to go on.
func (c *Carrier) noteLockWait(f *Fiber, id handle.ID, holder uint64) {
	f.blocked.mutex = id
	if next := c.ready.head; next == nil || next.identity() != holder {
		c.suspectUnlessFree(f, holder)
	}
}

//go:noinline
func (c *Carrier) suspectUnlessFree(f *Fiber, holder uint64) {
	if t := tasks.Find(handle.ID(holder)); t != nil && t.home.Load() == c {
		if neighbour := t.fiber; neighbour != nil && !neighbour.reason.waitsForFibers() {
			return
		}
	}
	c.suspect(f)
}

// suspect is for a fiber that is about to wait for others.
//
//go:noinline
func (c *Carrier) suspect(f *Fiber) {
	if f.task == nil && f.held == 0 {
		return // nothing can wait for it
	}
	s, b := &c.inspection.suspects, &f.blocked
	s.latest = max(sys.Now(), s.latest+1)
	if b.since = s.latest; b.suspected {
		return
	}
	if s.first == nil {
		s.due = b.since + suspicionAge
	}
	b.suspected, b.next, s.first = true, s.first, f
}

// acquit keeps the suspects that still wait, and have done so since after this time.
func (s *suspects) acquit(searchedUpTo int64) {
	for at := &s.first; *at != nil; {
		if f := *at; f.reason.waitsForFibers() && f.blocked.since > searchedUpTo {
			at = &f.blocked.next
		} else {
			*at, f.blocked.suspected = f.blocked.next, false
		}
	}
}

// breakCycles searches if that is due, and gives when it next is.
//
//go:noinline
func (c *Carrier) breakCycles(now int64) int64 {
	s := &c.inspection.suspects
	if now >= s.due {
		s.due = now + suspicionAge
		if s.acquit(0); s.first != nil && search.busy.CompareAndSwap(0, 1) {
			c.searchFromSuspects(now - suspicionAge)
			search.busy.Store(0)
		}
	}
	if s.first == nil {
		return forever
	}
	return s.due
}

func (c *Carrier) cyclesDue() int64 {
	if c.inspection.suspects.first == nil {
		return forever
	}
	return c.breakCycles(sys.Now())
}

func (c *Carrier) searchFromSuspects(upTo int64) {
	search.number++
	search.unsure = false
	for f := c.inspection.suspects.first; f != nil; f = f.blocked.next {
		if f.blocked.since <= upTo {
			c.searchFrom(f.identity())
		}
	}
	trail := search.trail
	search.trail = nil
	mem.FreeSlice(trail)
	if !search.unsure {
		c.inspection.suspects.acquit(upTo)
	}
}

func follow(who uint64) {
	if !mem.Grow(&search.trail, search.length+1) {
		search.unsure = true
		return
	}
	search.trail[search.length] = link{who: who}
	search.length++
}

func (c *Carrier) searchFrom(who uint64) {
	search.length = 0
	for follow(who); search.length > 0; {
		top := search.length - 1
		if search.trail[top].entered {
			search.length--
		} else if start := c.visit(top); start >= 0 {
			// This cycle may hide another, or be for another thread to break.
			search.unsure = true
			c.breakCycle(enteredOnly(search.trail[start:top]))
			return
		}
	}
}

func enteredOnly(trail []link) []link {
	n := 0
	for i := range trail {
		if trail[i].entered {
			trail[n] = trail[i]
			n++
		}
	}
	return trail[:n]
}

// lockFiber finds a host, or a task that has started, and locks its carrier.
func (c *Carrier) lockFiber(who uint64) (*Fiber, *Carrier) {
	if host := hostKnownAs(who); host != nil {
		c.acquire(&host.lock)
		return &host.Host, host
	}
	t, home := c.lockTask(handle.ID(who))
	if t == nil {
		return nil, nil
	}
	if t.fiber == nil {
		c.release(&home.lock)
		return nil, nil
	}
	return t.fiber, home
}

// visit enters the top link, and adds those it waits for. If the path has it already, it gives where.
func (c *Carrier) visit(top int) (cycleStart int) {
	l := &search.trail[top]
	f, home := c.lockFiber(l.who)
	if l.entered = true; f == nil {
		return -1
	}
	if b := &f.blocked; b.search == search.number {
		place := b.place
		c.release(&home.lock)
		if place < top && search.trail[place].entered && search.trail[place].who == l.who {
			return place
		}
		return -1
	}
	f.blocked.search, f.blocked.place, l.mine = search.number, top, home == c
	l.glimpse(f)
	why, on := l.why, l.on
	if why == closingScope {
		for m := f.innermost.members; m != nil; m = m.next {
			follow(uint64(m.task))
		}
	}
	c.release(&home.lock)
	if why == locking {
		if m := c.lockMutex(on); m != nil {
			follow(m.holder)
			c.release(&m.lock)
		}
	} else if why != closingScope && why != running {
		follow(uint64(on))
	}
	return -1
}

// glimpse notes what a fiber seems to wait for. Its thread may be changing that.
//
//go:norace
func (l *link) glimpse(f *Fiber) {
	why, awaited := f.reason, f.waiter.task
	l.why, l.since, l.pinned = running, f.blocked.since, f.onInterrupt == nil
	switch {
	case why == closingScope && f.innermost != nil:
		l.why, l.on = why, f.innermost.ID()
	case why == closingScope || !why.waitsForFibers() || f.deadline != forever || f.cancelled.Load() != 0:
	case why == locking:
		l.why, l.on = why, f.blocked.mutex
	case awaited != nil:
		l.why, l.on = why, awaited.ID()
	}
}

// lockLink proves that a fiber waits for the next, which cannot run. It then gives the lock under
// which that is so, held, and the waiter, unless the wait is one that cannot be failed.
func (c *Carrier) lockLink(l *link, next uint64) (guard *lock.Lock, w *Waiter) {
	var holds bool
	switch l.why {
	case locking:
		m := c.lockMutex(l.on)
		if m == nil {
			return nil, nil
		}
		guard, w = &m.lock, m.waiters.waiterOf(l.who)
		holds = w != nil && m.holder == next
	case closingScope:
		s, home := c.lockScope(l.on)
		if s == nil {
			return nil, nil
		}
		guard, holds = &home.lock, s.isClosingOver(next)
	default:
		t, home := c.lockTask(l.on)
		if t == nil {
			return nil, nil
		}
		guard, w = &home.lock, t.watchers.waiterOf(l.who)
		holds = w != nil || t.wasStartedBy(l.who)
	}
	if !holds {
		c.release(guard)
		return nil, nil
	}
	if l.why == blocking {
		w = nil // the job may be using the caller's memory
	}
	return guard, w
}

// waiterOf gives a fiber's own waiter, if it is in the queue and unhindered.
func (q *waitQueue) waiterOf(who uint64) *Waiter {
	for w := q.head; w != nil; w = q.behind(w) {
		if f := w.fiber; f != nil && w.choice == nil && f.identity() == who && f.unhindered() {
			return w
		}
	}
	return nil
}

//go:norace
func (t *Task) wasStartedBy(who uint64) bool {
	return t.fiber != nil && t.fiber.starter != nil && t.fiber.starter.identity() == who && t.fiber.starter.unhindered()
}

//go:norace
func (s *scope) isClosingOver(who uint64) bool {
	if s.opener.reason == closingScope && s.opener.innermost == s {
		for m := s.members; m != nil; m = m.next {
			if uint64(m.task) == who {
				return true
			}
		}
	}
	return false
}

// breakCycle fails the latest wait that can fail, once the cycle is proved.
func (c *Carrier) breakCycle(cycle []link) {
	anchor, n := 0, len(cycle)
	for anchor < n && !cycle[anchor].mine {
		anchor++
	}
	if anchor == n {
		return
	}
	victim, latest := -1, anchor
	for back := 1; back <= n; back++ {
		i := (anchor + n - back) % n
		guard, w := c.lockLink(&cycle[i], cycle[(i+1)%n].who)
		if guard == nil {
			return
		}
		c.release(guard)
		if w != nil && (victim < 0 || cycle[i].failsSoonerThan(&cycle[victim])) {
			victim = i
		}
		if cycle[i].since > cycle[latest].since {
			latest = i
		}
	}
	if victim < 0 {
		return
	}
	c.reportCycle(cycle, victim)
	if cycle[latest].why == closingScope {
		c.failClose(cycle[latest].on)
	}
	c.failLink(&cycle[victim], cycle[(victim+1)%n].who)
}

// failsSoonerThan spares a condition's wait if it can: that has promised to return with its mutex.
func (l *link) failsSoonerThan(other *link) bool {
	if l.pinned != other.pinned {
		return other.pinned
	}
	return l.since > other.since
}

// failClose sets what a close gives. It still joins its tasks.
func (c *Carrier) failClose(id handle.ID) {
	if s, home := c.lockScope(id); s != nil {
		if s.failure == status.OK {
			s.failure = status.Deadlock
		}
		c.release(&home.lock)
	}
}

func (c *Carrier) failLink(l *link, next uint64) {
	guard, w := c.lockLink(l, next)
	if guard == nil {
		return
	}
	if w != nil {
		if l.why == awaiting {
			w.task.state &^= joined
		}
		c.complete(w, int64(status.Deadlock))
	}
	c.release(guard)
}

func (c *Carrier) reportCycle(cycle []link, victim int) {
	m := c.beginDraft()
	m.text("deadlock: the first of these calls fails with -EDEADLK\n")
	for i := range cycle {
		l, next := &cycle[(victim+i)%len(cycle)], &cycle[(victim+i+1)%len(cycle)]
		m.indent(1)
		c.nameFiber(m, l.who)
		m.byte(' ')
		m.text(reasonPhrases[l.why])
		m.byte(' ')
		switch l.why {
		case locking:
			m.handle("mutex", l.on)
			m.text(", held by ")
		case closingScope:
			m.handle("scope", l.on)
			m.text(", which holds ")
		}
		c.nameFiber(m, next.who)
		m.byte('\n')
	}
	c.printDraft(standardError)
}

func (c *Carrier) nameFiber(m *message, who uint64) {
	if host := hostKnownAs(who); host != nil {
		m.thread(host)
	} else if t, home := c.lockTask(handle.ID(who)); t != nil {
		m.task(t)
		c.release(&home.lock)
	}
}
