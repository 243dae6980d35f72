package reactor

import (
	"math"
	"slices"

	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// A driver claims tokens for its steps, which it numbers, and takes only claimed completions.
// Every claim has a slot: one on a token that cannot be claimed gets a stand-in.

// A Woken is a claimant, which is a step, and its token's value. It is laid out as fern_woken.
type Woken struct{ Step, Value int64 }

// Claims counts the claims, and those of them that can never complete.
func (r *Reactor) Claims() (all, hopeless int) { return r.claimed, r.dead }

// Holds reports whether claimant still has the claim that gave ref.
func (r *Reactor) Holds(claimant uint32, ref Ref) bool {
	return r.at(ref).claimant == claimant+1
}

// Claim makes claimant wait for t. The claim completes with BadHandle if t is 0, with Busy if t
// has a claimant, and never if t is not pending. It fails only without memory.
func (r *Reactor) Claim(claimant uint32, t Token) (ref Ref, ok bool) {
	s := r.find(t)
	switch {
	case t == 0:
		return r.ClaimValue(claimant, int64(status.BadHandle))
	case s == nil:
		if !r.reserve() {
			return 0, false
		}
		s = r.issue()
		s.tag = dead
		r.dead++
	case s.claimant != 0:
		return r.ClaimValue(claimant, int64(status.Busy))
	case s.state() == kept:
		r.unlink(&r.kept, s)
		s.setState(queued)
		r.push(&r.queue, s)
	}
	s.claimant = claimant + 1
	r.claimed++
	return Ref(s.token), true
}

// ClaimTokens is Claim for the leading Wait orders, with the claimants' last claims in refs.
// It stops at one whose claimant waits, or whose token is not simply there, and gives how many it did.
//
//go:nosplit
func (r *Reactor) ClaimTokens(orders []Order, refs []Ref) int {
	slots, n := r.slots, 0
	for ; n < len(orders); n++ {
		q := &orders[n]
		step, token := uint64(q.Step), Token(q.Argument)
		if q.Kind != Wait || step >= uint64(len(refs)) {
			break
		}
		s, last := slots.At(uint32(token)), slots.At(uint32(refs[step])).claimant
		if s.token != token || s.claimant != 0 || s.tag&claimable == 0 || last == uint32(step+1) {
			break
		}
		s.claimant, refs[step] = uint32(step+1), Ref(token)
	}
	r.claimed += n
	return n
}

// ClaimNew is Claim for what a registration has just given. It fails if that has.
func (r *Reactor) ClaimNew(claimant uint32, t Token) (ref Ref, ok bool) {
	if t != 0 {
		r.at(Ref(t)).claimant = claimant + 1
		r.claimed++
	}
	return Ref(t), t != 0
}

// ClaimValue is Register and Claim in one.
func (r *Reactor) ClaimValue(claimant uint32, value int64) (ref Ref, ok bool) {
	if !r.reserve() {
		return 0, false
	}
	return r.ClaimNew(claimant, r.Enqueue(value))
}

// An Order is laid out as fern_order.
type Order struct{ Kind, Step, Argument int64 }

// The kinds of Order that are carried out in runs.
const (
	Wait = iota
	Yield
)

// ClaimValues is ClaimValue for the leading Yield orders, with the claimants' last claims in
// refs. It stops at one that is not plain, or at once if the queue is empty, and gives how many it did.
//
//go:nosplit
func (r *Reactor) ClaimValues(orders []Order, refs []Ref) int {
	slots, token, tail, n := r.slots, r.next-1, r.queue.tail, 0
	if r.queue.count == 0 {
		return 0
	}
	for orders = orders[:min(len(orders), r.room)]; n < len(orders); n++ {
		q, s := &orders[n], slots.At(uint32(token+1))
		if q.Kind != Yield || uint64(q.Step) >= uint64(len(refs)) || s.tag != vacant || slots.At(uint32(refs[q.Step])).claimant == uint32(q.Step+1) {
			break
		}
		token++
		refs[q.Step], slots.At(uint32(tail)).next = Ref(token), Ref(token)
		s.token, s.value, s.prev, s.claimant, s.tag = token, q.Argument, tail, uint32(q.Step+1), queued
		tail = Ref(token)
	}
	r.countOn(token)
	r.queue.tail = tail
	r.queue.count += n
	r.claimed += n
	r.room -= n
	return n
}

// LimitClaim is SetDeadline for a claim, which may be a hopeless one. It fails only without memory.
func (r *Reactor) LimitClaim(ref Ref, when int64) bool { return r.limit(r.at(ref), when) }

// InterruptClaim completes a claim with Cancelled, unless it is complete.
func (r *Reactor) InterruptClaim(ref Ref) {
	switch s := r.at(ref); s.state() {
	case inFlight:
		r.end(s, int64(status.Cancelled))
	case inLane:
		r.lanes.remove(s)
		s.tag = queued
		r.complete(s, int64(status.Cancelled))
	case dead:
		r.dead--
		r.complete(s, int64(status.Cancelled))
	}
}

// DropClaim ends a claim and withdraws its token.
func (r *Reactor) DropClaim(ref Ref) {
	r.forget(r.at(ref))
	r.notify()
}

// Take drains claimed completions, oldest first, and gives their count. It keeps the others.
func (r *Reactor) Take(woken []Woken) int {
	n := r.takePlain(woken)
	if n == len(woken) || r.queue.count == 0 {
		return n
	}
	return n + r.takeAny(woken[n:])
}

// takePlain stops at a token that has a source or no claimant. It makes no call, and so spills nothing.
//
//go:nosplit
func (r *Reactor) takePlain(woken []Woken) int {
	slots, head, n := r.slots, r.queue.head, 0
	woken = woken[:min(len(woken), r.queue.count)]
	for n < len(woken) {
		s := slots.At(uint32(head))
		if s.claimant == 0 || s.record() != 0 {
			break
		}
		w := &woken[n]
		w.Step, w.Value = int64(s.claimant-1), s.value
		s.claimant, s.tag = 0, vacant
		n++
		// Most often it is the next token, and the processor can guess that before it has loaded the link.
		if head++; head == s.next {
			continue
		}
		head = s.next
	}
	r.queue.head = head
	r.queue.count -= n
	r.room += n
	r.claimed -= n
	return n
}

//go:noinline
func (r *Reactor) takeAny(woken []Woken) (n int) {
	for n < len(woken) && r.queue.count > 0 {
		if s := r.at(r.queue.head); s.claimant == 0 {
			r.unlink(&r.queue, s)
			r.keep(s)
		} else if s.record() != 0 {
			r.release(s, false)
		}
		n += r.takePlain(woken[n:])
	}
	return n
}

func (r *Reactor) keep(s *slot) {
	s.setState(kept)
	r.push(&r.kept, s)
}

// TakeInOrder is Take for a round in order of claimant, or in one that dice decide. It finishes one round
// before it starts the next, which is all that is complete by then. It fails only without memory.
func (r *Reactor) TakeInOrder(woken []Woken, dice *Dice) (n int, ok bool) {
	if r.queue.count > 0 && !r.MidRound() && !r.sortQueue(dice) {
		return 0, false
	}
	for ref := r.queue.head; n < min(len(woken), r.queue.count) && r.at(ref).state() == ordered; n++ {
		ref = r.at(ref).next
	}
	return r.Take(woken[:n]), true
}

// MidRound reports whether TakeInOrder has a round to finish.
func (r *Reactor) MidRound() bool { return r.queue.count > 0 && r.at(r.queue.head).state() == ordered }

func (r *Reactor) sortQueue(dice *Dice) bool {
	if !mem.Grow(&r.keys, r.queue.count) {
		return false
	}
	n := 0
	for ; r.queue.count > 0; r.queue.count-- {
		s := r.at(r.queue.head)
		r.queue.head = s.next
		if s.claimant == 0 {
			r.keep(s)
			continue
		}
		rank := s.claimant
		if dice != nil {
			rank = dice.Below(math.MaxUint32)
		}
		r.keys[n] = uint64(rank)<<32 | uint64(Ref(s.token))
		n++
	}
	slices.Sort(r.keys[:n])
	for _, key := range r.keys[:n] {
		s := r.at(Ref(key))
		s.setState(ordered)
		r.push(&r.queue, s)
	}
	return true
}
