//go:build !explore

package core

// On one thread, a channel's every outcome is fixed. Random calls go to it and to a model, in step.

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

// A transfer is one call that moves items.
type transfer struct {
	sends bool
	count int   // to send, or room to receive
	items []int // to send, or received
	moved int
	code  status.Code
	over  bool
}

// A modelChannel moves one item at a time.
type modelChannel struct {
	capacity           int
	closed             bool
	items              []int
	senders, receivers []*transfer
}

func (m *modelChannel) send(s *transfer) {
	for ; s.moved < s.count && !m.closed; s.moved++ {
		if item := s.items[s.moved]; len(m.receivers) > 0 {
			r := m.receivers[0]
			r.items, r.moved, r.over = append(r.items, item), r.moved+1, true
			if r.moved == r.count || s.moved+1 == s.count {
				m.receivers = m.receivers[1:]
			}
		} else if len(m.items) < m.capacity {
			m.items = append(m.items, item)
		} else {
			m.senders = append(m.senders, s)
			return
		}
	}
	if s.over = true; m.closed {
		s.code = status.Closed
	}
}

func (m *modelChannel) receive(r *transfer) {
	for ; r.moved < r.count && len(m.items)+len(m.senders) > 0; r.moved++ {
		if len(m.senders) > 0 {
			s := m.senders[0]
			m.items = append(m.items, s.items[s.moved])
			if s.moved++; s.moved == s.count {
				s.over, m.senders = true, m.senders[1:]
			}
		}
		r.items, m.items = append(r.items, m.items[0]), m.items[1:]
	}
	if r.over = r.moved > 0 || m.closed; !r.over {
		m.receivers = append(m.receivers, r)
	} else if r.moved == 0 {
		r.code = status.Closed
	}
}

func (m *modelChannel) withdraw(x *transfer, code status.Code) {
	if !x.over {
		same := func(other *transfer) bool { return other == x }
		x.over, x.code = true, code
		m.senders, m.receivers = slices.DeleteFunc(m.senders, same), slices.DeleteFunc(m.receivers, same)
	}
}

// A modelTrial is a real channel beside its model.
type modelTrial struct {
	*actor
	random   *rand.Rand
	id       handle.ID
	itemSize int
	model    modelChannel
	lastItem int
	pending  []*pairedTransfer
}

type pairedTransfer struct {
	model, real transfer
	memory      []byte // one byte more than the items need, which must stay untouched
	task        handle.ID
}

func (tr *modelTrial) encode(items []int, room int) []byte {
	memory := make([]byte, room*tr.itemSize+1)
	for i := range len(items) * tr.itemSize {
		memory[i] = byte(items[i/tr.itemSize]*7+i%tr.itemSize) | 1
	}
	return memory
}

func (tr *modelTrial) begin(sends, waits bool) {
	x := &pairedTransfer{model: transfer{sends: sends, count: []int{1, 1, 1, 2, 5, 70}[tr.random.IntN(6)]}}
	for sends && len(x.model.items) < x.model.count {
		tr.lastItem++
		x.model.items = append(x.model.items, tr.lastItem)
	}
	x.real, x.memory = x.model, tr.encode(x.model.items, x.model.count)
	if sends {
		tr.model.send(&x.model)
	} else {
		tr.model.receive(&x.model)
	}
	if !waits {
		if tr.model.withdraw(&x.model, status.Again); x.model.moved > 0 {
			x.model.code = status.OK
		}
	}
	x.task = tr.spawn(func(a *actor) { x.perform(a, tr.id, waits) })
	tr.pending = append(tr.pending, x)
}

func (x *pairedTransfer) perform(a *actor, id handle.ID, waits bool) {
	var moved, result int64
	switch data, n := &x.memory[0], uintptr(x.real.count); {
	case !waits && x.real.sends:
		result = a.do(a.c.TrySend(id, data, n))
	case !waits:
		result = a.do(a.c.TryReceive(id, data, n))
	case n == 1 && x.real.sends:
		result = a.do(a.c.Send(id, data))
		moved = count(result == 0)
	case n == 1:
		result = a.do(a.c.Receive(id, data))
		moved = count(result == 0)
	case x.real.sends:
		result = a.do(a.c.SendMany(id, data, n, &moved))
	default:
		result = a.do(a.c.ReceiveMany(id, data, n))
	}
	x.real.moved, x.real.code, x.real.over = int(max(moved, result)), status.Code(min(result, 0)), true
}

func (tr *modelTrial) close() {
	tr.ok(tr.c.CloseChannel(tr.id, false))
	tr.model.closed = true
	for _, x := range tr.pending {
		tr.model.withdraw(&x.model, status.Closed)
	}
}

func (tr *modelTrial) compare() {
	for range 3 {
		tr.ok(tr.c.Yield())
	}
	tr.expect("the length", tr.do(tr.c.ChannelLength(tr.id)), int64(len(tr.model.items)))
	tr.pending = slices.DeleteFunc(tr.pending, func(x *pairedTransfer) bool {
		if tr.expect("whether a call has returned", x.real.over, x.model.over); x.real.over {
			tr.expect("the status", x.real.code, x.model.code)
			tr.expect("the count moved", x.real.moved, x.model.moved)
			tr.expect("whether the items are right", bytes.Equal(x.memory, tr.encode(x.model.items, x.model.count)), true)
			tr.await(x.task)
		}
		return x.real.over
	})
}

func (tr *modelTrial) run() {
	for round := range 200 {
		// The channel fills and drains by turns.
		sends := tr.random.IntN(4) < 1+2*(round/25%2)
		switch n := tr.random.IntN(400); {
		case n == 0:
			tr.close()
		case n < 40 && len(tr.pending) > 0:
			x := tr.pending[tr.random.IntN(len(tr.pending))]
			tr.ok(tr.c.Cancel(x.task))
			tr.model.withdraw(&x.model, status.Cancelled)
		default:
			tr.begin(sends, n > 120)
		}
		tr.compare()
	}
	tr.close()
	tr.compare()
}

func TestChannelFollowsItsModel(t *testing.T) {
	seed := uint64(0)
	for _, itemSize := range []int{0, 1, 8, 13, 64, 65, 5000} {
		for _, capacity := range []int{0, 1, 3, 100, math.MaxInt} {
			if seed++; itemSize > 1000 && capacity < 100 {
				continue
			}
			t.Run(fmt.Sprintf("size%d,capacity%d", itemSize, capacity), func(t *testing.T) {
				play(t, 0, func(a *actor) {
					size := uintptr(capacity)
					if capacity == math.MaxInt {
						size = math.MaxUint
					}
					tr := modelTrial{actor: a, random: rand.New(rand.NewPCG(seed, 0)), itemSize: itemSize, model: modelChannel{capacity: capacity}}
					tr.id = a.made(a.c.NewChannel(uintptr(itemSize), size))
					a.bias(&channels.Find(tr.id).lock)
					tr.run()
					a.free(tr.id)
				})
			})
		}
	}
}
