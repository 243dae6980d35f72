package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// A race belongs to its fiber's thread. It has joined every task, so it may read one that is done
// without a lock.
type race struct {
	fiber       *Fiber
	entrants    []entrant
	unfinished  int
	winner      *entrant
	firstLoser  *entrant // in order of ending, while there is no winner
	lastLoser   *entrant
	needsReturn bool // a task that fails only drops out
	cancelled   bool
	winnerOut   *int64
	few         [2]entrant // which spare a race this small an allocation
}

type entrant struct {
	Waiter
	race      *race
	id        handle.ID
	index     int
	nextLoser *entrant
}

func (c *Carrier) Race(ids *handle.ID, count uintptr, winner, out *int64, needsReturn bool) *Fiber {
	f := c.Current
	store(winner, -1)
	r, code := c.newRace(ids, count)
	if code == status.OK {
		code = c.joinEntrants(f, r)
	}
	if code != status.OK {
		c.freeRace(r)
		return c.refuse(f, code)
	}
	// The extra count keeps the race from ending before it has begun.
	r.fiber, r.unfinished, r.needsReturn, r.winnerOut = f, len(r.entrants)+1, needsReturn, winner
	f.race, f.out = r, out
	for i := range r.entrants {
		c.enterRace(&r.entrants[i])
	}
	if r.unfinished--; r.unfinished == 0 {
		endRace(c, f)
		return c.proceed(f, f.Result)
	}
	if f.interruption() != status.OK {
		c.cancelEntrants(r)
	}
	f.then = endRace
	c.park(f, racing, cancelRace)
	return c.next()
}

func (c *Carrier) newRace(ids *handle.ID, count uintptr) (*race, status.Code) {
	switch {
	case count > MaxCases:
		return nil, status.TooBig
	case ids == nil || count == 0:
		return nil, status.Invalid
	}
	r := c.spares.races.Get()
	if r == nil {
		return nil, status.NoMemory
	}
	if *r = (race{}); int(count) <= len(r.few) {
		r.entrants = r.few[:count]
	} else if r.entrants = mem.Make[entrant](int(count)); r.entrants == nil {
		return r, status.NoMemory
	}
	for i, id := range mem.Slice(ids, int(count)) {
		e := &r.entrants[i]
		e.race, e.id, e.index = r, id, i
	}
	return r, status.OK
}

func (c *Carrier) freeRace(r *race) {
	if r == nil {
		return
	}
	if len(r.entrants) > len(r.few) {
		mem.FreeSlice(r.entrants)
	}
	c.spares.races.Put(r)
}

// joinEntrants claims every task, or none.
func (c *Carrier) joinEntrants(f *Fiber, r *race) status.Code {
	for i := range r.entrants {
		e := &r.entrants[i]
		code := e.id.Failure()
		if t, home := c.lockTask(e.id); t != nil {
			if code = t.whyNotJoin(f); code == status.OK {
				t.state |= joined
				e.task = t
			}
			c.release(&home.lock)
		}
		if code != status.OK {
			c.unjoin(r.entrants[:i])
			return code
		}
	}
	return status.OK
}

func (c *Carrier) unjoin(entrants []entrant) {
	for i := range entrants {
		t := entrants[i].task
		home := c.lockHome(t)
		t.state &^= joined
		c.release(&home.lock)
	}
}

func (c *Carrier) enterRace(e *entrant) {
	e.home, e.sink, e.cancelled = c, e, &uncancellable
	home := c.lockHome(e.task)
	if e.task.state&done == 0 {
		c.watch(e.task, home, &e.Waiter)
		return
	}
	c.release(&home.lock)
	e.woken(c, nil)
}

func (e *entrant) woken(c *Carrier, _ *Waiter) {
	r := e.race
	switch {
	case r.winner != nil:
	case !r.needsReturn || e.task.outcome() == status.OK:
		r.winner = e
		c.cancelEntrants(r)
	case r.firstLoser == nil:
		r.firstLoser, r.lastLoser = e, e
	default:
		r.lastLoser.nextLoser, r.lastLoser = e, e
	}
	if r.unfinished--; r.unfinished == 0 {
		c.resume(r.fiber, 0)
	}
}

func cancelRace(c *Carrier, f *Fiber, _ status.Code) { c.cancelEntrants(f.race) }

func (c *Carrier) cancelEntrants(r *race) {
	if !r.cancelled {
		r.cancelled = true
		for i := range r.entrants {
			c.cancelTask(r.entrants[i].id)
		}
	}
}

func endRace(c *Carrier, f *Fiber) *Fiber {
	r := f.race
	for i := range r.entrants {
		c.consume(r.entrants[i].task)
	}
	if r.winner == nil {
		r.winner = r.firstLoser
		r.gatherThrows()
	}
	for i := range r.entrants {
		if e := &r.entrants[i]; e != r.winner {
			c.discard(f, e.task)
		}
	}
	store(r.winnerOut, int64(r.winner.index))
	f.Result, f.race = c.collect(f, r.winner.task), nil
	c.freeRace(r)
	return f
}

// gatherThrows hands the first task to fail the throws of all the others.
func (r *race) gatherThrows() {
	if first := r.firstLoser.task; first.outcome() == status.Thrown {
		var all throwList
		for e := r.firstLoser; e != nil; e = e.nextLoser {
			all.add(e.task.throws)
			e.task.throws = nil
		}
		first.throws = all.first
	}
}
