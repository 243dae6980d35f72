package reactor

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// A Token names one wait. Tokens count up from 1, and 0 is none.
type Token uint64

// A Reactor hands out tokens and queues their completions. It belongs to its loop's thread, and
// must not move between Init and Close.
//
// Invariants:
//   - A token lives in slots.At(token). The count skips numbers whose slot is taken, so
//     nothing collides, then or after the table doubles.
//   - Completing a token needs no memory.
//   - A complete token is in queue, or in kept if a round has found it unclaimed. Kept ones are older.
type Reactor struct {
	slots    mem.Ring[slot]
	next     Token // its slot is vacant
	room     int   // tokens that can be issued before the table must grow
	queue    list
	claimed  int // tokens with a claimant, dead ones included
	dead     int
	listener Listener

	kept    list
	loop    *Loop
	lanes   *lanes // nil until the first timer
	records records
	plain   Source // the source of tokens that have only a timer
	keys    []uint64
}

// A Listener is told, once, that a token has completed or has been withdrawn.
type Listener interface{ Changed() }

type slot struct {
	token      Token
	value      int64
	next, prev Ref
	claimant   uint32 // its number plus 1, or 0
	tag        uint32 // a state, and above it the number of a lane, or of a record or 0
	when       int64  // in a lane
}

// noSlots is the table of a reactor that has issued no token. Nothing writes to it.
var noSlots [1]slot

// A Ref is enough of a token to find its slot.
type Ref uint32

const (
	vacant   = iota
	inFlight // its source has yet to complete
	dead     // withdrawn or never issued, but claimed
	queued
	ordered // queued, in a round that has been sorted
	inLane  // a timer that has yet to expire
	kept

	claimable = 1 // the bit of the states that a claim leaves as they are
	stateBits = 3
	stateMask = 1<<stateBits - 1

	mostSlots = 1 << 27
)

func (s *slot) state() uint32     { return s.tag & stateMask }
func (s *slot) record() uint32    { return s.tag >> stateBits }
func (s *slot) setState(n uint32) { s.tag = s.tag&^stateMask | n }

func (r *Reactor) Init(loop *Loop) {
	*r = Reactor{}
	r.slots, r.next, r.loop, r.plain.reactor = mem.RingOf(noSlots[:]), 1, loop, r
}

func (r *Reactor) Loop() *Loop { return r.loop }

// Close withdraws every token and frees the reactor's memory.
func (r *Reactor) Close() {
	slots := r.table()
	for i := range slots {
		if s := &slots[i]; s.state() != vacant {
			r.forget(s)
		}
	}
	mem.FreeSlice(slots)
	r.lanes.free()
	mem.FreeSlice(r.keys)
	r.records.free()
	r.Init(r.loop)
}

// Listen replaces the listener, which may be nil.
func (r *Reactor) Listen(l Listener) { r.listener = l }

func (r *Reactor) notify() {
	if l := r.listener; l != nil {
		r.listener = nil
		l.Changed()
	}
}

func usable(slots int) int { return slots - slots/8 }

// Pending counts the tokens that are registered and not yet drained.
func (r *Reactor) Pending() int { return usable(len(r.table())) - r.room - r.dead }

// HasCompletions reports whether a token is complete that no round has passed over.
func (r *Reactor) HasCompletions() bool { return r.queue.count > 0 }

// Queued counts those tokens.
func (r *Reactor) Queued() int { return r.queue.count }

// Completed counts the tokens that are complete and not yet drained.
func (r *Reactor) Completed() int { return r.queue.count + r.kept.count }

func (r *Reactor) at(ref Ref) *slot { return r.slots.At(uint32(ref)) }

// table gives the slots that the reactor has allocated.
func (r *Reactor) table() []slot {
	if r.slots.Len() == len(noSlots) {
		return nil
	}
	return r.slots.Slice()
}

// find gives a pending token's slot, or nil.
func (r *Reactor) find(t Token) *slot {
	if s := r.at(Ref(t)); s.token == t && s.state() != vacant && s.state() != dead {
		return s
	}
	return nil
}

func (r *Reactor) reserve() bool { return r.room > 0 || r.grow() }

func (r *Reactor) grow() bool {
	old := r.table()
	if len(old) == mostSlots {
		return false
	}
	slots := mem.Make[slot](max(2*len(old), 16))
	if slots == nil {
		return false
	}
	mem.Commit(slots) // tokens will pass over all of it
	r.slots, r.room = mem.RingOf(slots), usable(len(slots))-usable(len(old))
	for i := range old {
		if s := &old[i]; s.tag != vacant {
			*r.at(Ref(s.token)) = *s
		}
	}
	mem.FreeSlice(old)
	return true
}

// countOn follows the issue of last.
func (r *Reactor) countOn(last Token) {
	for {
		if last++; r.at(Ref(last)).state() == vacant {
			r.next = last
			return
		}
	}
}

// issue follows reserve. Its caller sets the tag.
func (r *Reactor) issue() *slot {
	t := r.next
	s := r.at(Ref(t))
	s.token = t
	r.room--
	r.countOn(t)
	return s
}

// Register gives a token whose completion is queued already, or 0 without memory.
func (r *Reactor) Register(value int64) Token {
	if !r.reserve() {
		return 0
	}
	t := r.Enqueue(value)
	r.notify()
	return t
}

// CanEnqueue reports that Enqueue is all that Register would do.
func (r *Reactor) CanEnqueue() bool { return r.room > 0 && r.listener == nil }

// Enqueue is issue and push, with its loads ahead of the stores, after which they would be made again.
//
//go:nosplit
func (r *Reactor) Enqueue(value int64) Token {
	r.room--
	slots, t, tail := r.slots, r.next, r.queue.tail
	r.queue.tail = Ref(t)
	s := slots.At(uint32(t))
	s.token, s.value, s.prev, s.tag = t, value, tail, queued
	link := &r.queue.head
	if r.queue.count != 0 {
		link = &slots.At(uint32(tail)).next
	}
	*link = Ref(t)
	r.queue.count++
	r.countOn(t)
	return t
}

func (r *Reactor) complete(s *slot, value int64) {
	s.value = value
	s.setState(queued)
	r.push(&r.queue, s)
	r.notify()
}

// Withdraw forgets a pending token. Its claimant, if it has one, is left waiting for nothing.
func (r *Reactor) Withdraw(t Token) status.Code {
	s := r.find(t)
	if s == nil {
		return status.BadHandle
	}
	r.withdraw(s)
	return status.OK
}

// Retract is Withdraw that gives the token's value, or Cancelled if it had not completed.
func (r *Reactor) Retract(t Token) (int64, status.Code) {
	s := r.find(t)
	if s == nil {
		return 0, status.BadHandle
	}
	code := status.OK
	if !r.withdraw(s) {
		code = status.Cancelled
	}
	return s.value, code
}

// withdraw, abandon and forget report whether the token had completed.
func (r *Reactor) withdraw(s *slot) (completed bool) {
	if s.claimant == 0 {
		completed = r.forget(s)
	} else {
		completed = r.abandon(s)
		s.tag = dead
		r.dead++
	}
	r.notify()
	return completed
}

// abandon parts a token from its queue and its source.
func (r *Reactor) abandon(s *slot) bool {
	switch s.state() {
	case inFlight:
		value, happened := r.stop(s)
		if happened {
			s.value = value
		}
		r.release(s, happened)
		return happened
	case inLane:
		r.lanes.remove(s)
		return false
	case dead:
		r.dead--
	case kept:
		r.unlink(&r.kept, s)
	default:
		r.unlink(&r.queue, s)
	}
	if s.record() != 0 {
		r.release(s, true)
	}
	return true
}

func (r *Reactor) forget(s *slot) bool {
	completed := r.abandon(s)
	if s.claimant != 0 {
		r.claimed--
	}
	s.claimant, s.tag = 0, vacant
	r.room++
	return completed
}

// Drain takes completions, oldest first, and gives their count. No token may be claimed.
func (r *Reactor) Drain(tokens []Token, values []int64) int {
	n := min(len(tokens), r.kept.count+r.queue.count)
	for i := range n {
		from := &r.queue
		if r.kept.count > 0 {
			from = &r.kept
		}
		s := r.at(from.head)
		from.head = s.next
		from.count--
		tokens[i], values[i] = s.token, s.value
		if s.record() != 0 {
			r.release(s, false)
		}
		s.tag = vacant
	}
	r.room += n
	return n
}

// A list is a queue of slots. The head's prev and the tail's next mean nothing.
type list struct {
	head, tail Ref
	count      int
}

func (r *Reactor) push(l *list, s *slot) {
	ref := Ref(s.token)
	if l.count == 0 {
		l.head = ref
	} else {
		r.at(l.tail).next = ref
	}
	s.prev, l.tail = l.tail, ref
	l.count++
}

func (r *Reactor) unlink(l *list, s *slot) {
	l.count--
	switch Ref(s.token) {
	case l.head:
		l.head = s.next
	case l.tail:
		l.tail = s.prev
	default:
		r.at(s.prev).next, r.at(s.next).prev = s.next, s.prev
	}
}
