package core

// Even in a small crowd, a fiber's page is cold again by the time that it has gone through the ready queue. So
// one that a neighbour has just served runs next, while the two of them are in the cache.
//
// Invariants:
//   - At most one fiber in the queue has overtaken, so those that one turn queues here keep their order.
//   - None overtakes in a replay, whose order must not depend on which locks are biased.
//   - The longest waiting fiber is overtaken at most mostOvertaken times.
type overtaking struct {
	latest, overtaken *Fiber // only compared
	times             int
}

const mostOvertaken = 16

func (c *Carrier) queuePartner(f *Fiber) {
	o, head := &c.overtaking, c.ready.head
	if head == nil {
		o.latest = f // or the next that this turn serves would pass it
	} else if c.live.Peek() >= crowd/4 && head != o.latest && !c.replays() {
		if head != o.overtaken {
			o.overtaken, o.times = head, 0
		}
		if o.times < mostOvertaken {
			o.times++
			o.latest, f.next, c.ready.head = f, head, f
			return
		}
	}
	c.ready.push(f)
}
