package core

// A task that has started never moves, so the balance is decided here, just before one starts.

const (
	// peersCompared bounds the cache misses that one placement costs.
	peersCompared = 8
	maxHandOver   = 64
)

// passOn gives t, the oldest fresh task, to a carrier with fewer tasks if there is one. A host always
// has one while there is a pool. It is entered with the carrier's lock, and releases it if it gives true.
func (c *Carrier) passOn(t *Task) bool {
	size := pool.size.Load()
	if size == 0 {
		return false
	}
	load, count := c.live.Load(), uint32(1)
	if !c.is(pooled) {
		// A few at first, as the host may be back in a moment to await the rest itself.
		p := &c.pace
		count = max(1, min(p.handOverSize/4, maxHandOver, c.fresh.length.Load()/(2*size)))
		load, p.handOverSize = ^uint32(0), p.handOverSize+count
	} else if load == 0 {
		return false
	} else if t.state&placed != 0 {
		// Placements race. Only an empty peer, which will not pass it on, is worth another move.
		load = 1
	}
	peer := c.lighterPeer(load, size)
	if peer == nil {
		return false
	}
	c.move(c, peer, count, placed)
	return true
}

func (c *Carrier) load() uint32 { return c.live.Load() + c.fresh.length.Load() }

func (c *Carrier) lighterPeer(load, size uint32) (lightest *Carrier) {
	start := c.pace.peerCursor
	for i := range min(size, peersCompared) {
		peer := pool.carriers[(start+i)%size].Load()
		if peer == c {
			continue
		}
		if theirs := peer.load(); theirs < load {
			lightest, load, c.pace.peerCursor = peer, theirs, start+i+1
		}
	}
	if lightest == nil {
		c.pace.peerCursor += peersCompared
	}
	return lightest
}

// move takes up to count of the oldest fresh tasks from one carrier to another, and gives how many.
// It is entered with from's lock, and releases it.
func (c *Carrier) move(from, to *Carrier, count uint32, mark taskState) (moved uint32) {
	first := from.fresh.head
	for ; moved < count && from.fresh.head != nil; moved++ {
		t := from.fresh.head
		from.fresh.remove(t) // which leaves t.next as it was
		t.state |= mark
		t.home.Publish(to)
	}
	c.release(&from.lock)
	if moved == 0 {
		return 0
	}
	c.acquire(&to.lock)
	if to != c && !to.accepting {
		// A shutdown has just stopped it.
		for t, i := first, moved; i > 0; t, i = t.next, i-1 {
			t.home.Publish(c)
		}
		c.release(&to.lock)
		to = c
		c.acquire(&c.lock)
	}
	for t, i := first, moved; i > 0; i-- {
		next := t.next
		to.fresh.push(t)
		t = next
	}
	if to == c {
		c.release(&c.lock)
		return moved
	}
	to.mail.Store(1)
	c.kickLater(to)
	c.release(&to.lock)
	// A busy carrier may be stuck in user code. An idle one offers what it leaves in its queue.
	if to.idling.Load() == 0 && to.offered.Load() == 0 {
		c.offer(to)
	}
	return moved
}
