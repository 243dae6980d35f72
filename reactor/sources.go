package reactor

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// A Source is embedded in whatever completes a token.
type Source struct {
	hooks   Hooks
	reactor *Reactor
	token   Token
}

// Hooks tell a source what becomes of its token. They run on the reactor's thread, and must not
// call the reactor.
type Hooks interface {
	// Stop ends the wait of a token that has not completed; Complete must not follow. If the
	// awaited thing has happened all the same, it gives the value, which is then the token's.
	Stop() (value int64, happened bool)
	// Release is the last call, and frees the source. If lost is set, the source gave value and
	// nobody will see it, so whatever it stands for must be closed.
	Release(value int64, lost bool)
}

// RegisterSource gives a token that source will complete. Without memory it gives 0, and calls no hook.
func (r *Reactor) RegisterSource(source *Source, hooks Hooks) Token {
	if !r.reserve() || !r.records.reserve() {
		return 0
	}
	s := r.issue()
	r.launch(s, source)
	*source = Source{hooks, r, s.token}
	return s.token
}

func (s *Source) Token() Token { return s.token }

// Complete queues the token's value. It is called on the reactor's thread, at most once.
func (s *Source) Complete(value int64) {
	r := s.reactor
	slot := r.at(Ref(s.token))
	r.loop.Disarm(&r.records.at(slot.record()).timer)
	r.complete(slot, value)
}

// RegisterTimer gives a token that delivers value at when, or 0 without memory.
func (r *Reactor) RegisterTimer(when, value int64) Token {
	if !r.reserve() || !r.records.reserve() || r.lanes == nil && !r.makeLanes() {
		return 0
	}
	s := r.issue()
	if s.value = value; !r.lanes.admit(s, when) {
		r.loop.Arm(&r.launch(s, &r.plain).timer, when)
	}
	return s.token
}

func (r *Reactor) makeLanes() bool {
	if r.lanes = mem.New[lanes](); r.lanes == nil {
		return false
	}
	r.lanes.reactor, r.lanes.timer.Target = r, r.lanes
	return true
}

// SetDeadline makes a token deliver TimedOut unless it completes by when. The earliest one holds.
func (r *Reactor) SetDeadline(t Token, when int64) status.Code {
	switch s := r.find(t); {
	case s == nil:
		return status.BadHandle
	case !r.limit(s, when):
		return status.NoMemory
	}
	return status.OK
}

// limit fails only without memory.
func (r *Reactor) limit(s *slot, when int64) bool {
	if s.state() == dead || s.state() == inLane && when < s.when {
		if !r.records.reserve() {
			return false
		}
		if s.state() == dead {
			r.dead--
		} else {
			r.lanes.remove(s)
		}
		r.launch(s, &r.plain)
	}
	if s.state() != inFlight {
		return true
	}
	if timer := &r.records.at(s.record()).timer; !timer.Armed() || when < timer.When() {
		s.value = int64(status.TimedOut)
		r.loop.Arm(timer, when)
	}
	return true
}

// launch follows records.reserve.
func (r *Reactor) launch(s *slot, source *Source) *record {
	number := r.records.take()
	record := r.records.at(number)
	record.source, record.token = source, Ref(s.token)
	s.tag = number<<stateBits | inFlight
	return record
}

// end completes a token in flight with value, unless its source turns out to have one.
func (r *Reactor) end(s *slot, value int64) {
	if actual, happened := r.stop(s); happened {
		value = actual
	} else {
		r.release(s, false)
	}
	r.complete(s, value)
}

func (r *Reactor) stop(s *slot) (value int64, happened bool) {
	record := r.records.at(s.record())
	r.loop.Disarm(&record.timer)
	if hooks := record.source.hooks; hooks != nil {
		return hooks.Stop()
	}
	return 0, false
}

func (r *Reactor) release(s *slot, lost bool) {
	number := s.record()
	record := r.records.at(number)
	s.tag &= stateMask
	r.records.put(record, number)
	if hooks := record.source.hooks; hooks != nil {
		hooks.Release(s.value, lost)
	}
}

// A record is the part of a token in flight that must not move. Its timer is the token's deadline
// or its own expiry, whichever is first, and the slot holds the value that it will deliver.
type record struct {
	timer    Timer
	source   *Source
	token    Ref
	nextFree uint32
}

func (c *record) Expired() {
	r := c.source.reactor
	s := r.at(c.token)
	if r.lanes != nil {
		r.lanes.deliver(turn{c.timer.when, s.token})
	}
	if c.source != &r.plain {
		r.end(s, s.value)
		return
	}
	r.records.put(c, s.record())
	s.tag = queued
	r.push(&r.queue, s)
	r.notify()
}

const recordsPerChunk = 32

// records is a slab. Records are numbered from recordsPerChunk, so that 0 is none.
type records struct {
	firstFree uint32
	fresh     uint32 // how many have been used since all were last free
	inUse     uint32
	count     uint32 // of chunks
	chunks    []*[recordsPerChunk]record
}

func (s *records) at(number uint32) *record {
	return &s.chunks[number/recordsPerChunk][number%recordsPerChunk]
}

func (s *records) reserve() bool { return s.inUse < s.count*recordsPerChunk || s.grow() }

func (s *records) take() uint32 {
	s.inUse++
	if number := s.firstFree; number != 0 {
		s.firstFree = s.at(number).nextFree
		return number
	}
	s.fresh++
	return recordsPerChunk + s.fresh - 1
}

func (s *records) put(c *record, number uint32) {
	c.nextFree, s.firstFree = s.firstFree, number
	// Starting again keeps the next burst in order of address, which the processor can prefetch.
	if s.inUse--; s.inUse == 0 {
		s.firstFree, s.fresh = 0, 0
	}
}

func (s *records) grow() bool {
	chunk := mem.New[[recordsPerChunk]record]()
	if chunk == nil || !mem.Grow(&s.chunks, int(s.count)+2) {
		mem.Free(chunk)
		return false
	}
	s.count++
	s.chunks[s.count] = chunk
	for i := range chunk {
		chunk[i].timer.Target = &chunk[i]
	}
	return true
}

func (s *records) free() {
	for _, chunk := range s.chunks {
		mem.Free(chunk)
	}
	mem.FreeSlice(s.chunks)
}

type descriptorSource struct {
	Source
	watch Watch
}

// RegisterFD gives a token that delivers fd's ready events or a status, or 0 without memory.
func (r *Reactor) RegisterFD(fd int32, events uint32) Token {
	d := mem.New[descriptorSource]()
	if d == nil || r.RegisterSource(&d.Source, d) == 0 {
		mem.Free(d)
		return 0
	}
	d.watch.Target = d
	if result := r.loop.Watch(&d.watch, fd, events); result != 0 {
		d.Ready(result)
	}
	return d.token
}

func (d *descriptorSource) Ready(result int32) { d.Complete(int64(result)) }

func (d *descriptorSource) Stop() (int64, bool) {
	d.reactor.loop.Unwatch(&d.watch)
	return 0, false
}

func (d *descriptorSource) Release(int64, bool) { mem.Free(d) }
