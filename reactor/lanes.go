package reactor

import (
	"math"

	"ferntask/internal/mem"
)

const laneCount = 16

// lanes hold a reactor's timer tokens. A program uses few durations, and the timers of each come in order
// of deadline. So most can join the end of a queue, with no record and no place in the wheel. The rest get both.
//
// Invariants:
//   - Each lane is in order of deadline, then of token.
//   - heads[:busy] are the first timers of the lanes that have any, in that same order.
//   - timer is armed for heads[0], or for a due one before it, except while the lanes are in the loop's overdue list.
//   - A reactor's timers complete in order of deadline: one in the wheel first delivers those here that precede it.
type lanes struct {
	timer       Timer
	reactor     *Reactor
	nextOverdue *lanes
	busy        int
	heads       [laneCount]turn
	latest      [laneCount]int64 // no timer in the lane is later; 0 if it is empty
	queues      [laneCount]list
}

// A turn is a timer's place in the order of delivery.
type turn struct {
	when  int64
	token Token
}

func (a turn) precedes(b turn) bool { return a.when < b.when || a.when == b.when && a.token < b.token }

func (s *slot) turn() turn   { return turn{s.when, s.token} }
func (s *slot) lane() uint32 { return s.tag >> stateBits % laneCount }

// admit takes a token that has just been issued, unless every lane ends later than it.
func (q *lanes) admit(s *slot, when int64) bool {
	for lane := range uint32(laneCount) {
		if q.latest[lane] <= when {
			q.latest[lane], s.when, s.tag = when, when, lane<<stateBits|inLane
			if q.reactor.push(&q.queues[lane], s); q.queues[lane].count == 1 {
				q.open(s.turn())
			}
			return true
		}
	}
	return false
}

// open follows the first timer into an empty lane.
func (q *lanes) open(head turn) {
	place := q.busy
	for q.busy++; place > 0 && head.precedes(q.heads[place-1]); place-- {
		q.heads[place] = q.heads[place-1]
	}
	if q.heads[place] = head; place == 0 {
		q.rearm()
	}
}

// remove takes out a timer before its time.
func (q *lanes) remove(s *slot) {
	lane := s.lane()
	wasHead := q.queues[lane].head == Ref(s.token)
	if q.reactor.unlink(&q.queues[lane], s); !wasHead {
		return
	}
	place := 0
	for q.heads[place].token != s.token {
		place++
	}
	if q.replaceHead(place, lane); place == 0 {
		q.rearm()
	}
}

// replaceHead follows the going of the timer at heads[place] from its lane.
func (q *lanes) replaceHead(place int, lane uint32) {
	head := turn{math.MaxInt64, math.MaxUint64}
	heads := q.heads[:q.busy]
	if queue := &q.queues[lane]; queue.count > 0 {
		head = q.reactor.at(queue.head).turn()
	} else {
		q.latest[lane] = 0
		q.busy--
	}
	for ; place+1 < len(heads) && heads[place+1].precedes(head); place++ {
		heads[place] = heads[place+1]
	}
	heads[place] = head
}

func (q *lanes) free() {
	if q != nil {
		q.reactor.loop.Disarm(&q.timer)
		mem.Free(q)
	}
}

func (q *lanes) rearm() {
	if q.busy == 0 {
		q.reactor.loop.Disarm(&q.timer)
	} else {
		q.reactor.loop.Arm(&q.timer, q.heads[0].when)
	}
}

// Expired leaves the delivery until the wheel has fired all that is due. The listener is told now, in its turn.
func (q *lanes) Expired() {
	loop := q.reactor.loop
	q.nextOverdue, loop.overdue = loop.overdue, q
	q.reactor.notify()
}

func (l *Loop) deliverOverdue(now int64) {
	for l.overdue != nil {
		q := l.overdue
		l.overdue = q.nextOverdue
		q.deliver(turn{now, math.MaxUint64})
		q.rearm()
	}
}

// deliver completes the timers that precede limit.
func (q *lanes) deliver(limit turn) {
	r := q.reactor
	for q.busy > 0 && q.heads[0].precedes(limit) {
		s := r.at(Ref(q.heads[0].token))
		lane := s.lane()
		q.queues[lane].head = s.next
		q.queues[lane].count--
		q.replaceHead(0, lane)
		s.tag = queued
		r.push(&r.queue, s)
		r.notify()
	}
}

// shift follows a change of clock, at which before became now.
func (q *lanes) shift(before, now int64) {
	r := q.reactor
	q.busy = 0
	for lane := range q.queues {
		queue := &q.queues[lane]
		for i, ref := 0, queue.head; i < queue.count; i++ {
			s := r.at(ref)
			s.when, ref = After(now, s.when-before), s.next
			if q.latest[lane] = s.when; i == 0 {
				q.open(s.turn())
			}
		}
	}
}
