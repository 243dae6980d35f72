package core

// The commonest cases of put and take: one small item, and a channel that is biased to this thread.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
)

func (c *Carrier) entersPlain(ch *channel, id handle.ID, item *byte) bool {
	return ch.lock.TryBiased(&c.holder) && ch.plainID == id && item != nil
}

func (ch *channel) buffersAtOnce() bool { return ch.receivers.empty() && ch.length < ch.slots }

func (c *Carrier) pushAtOnce(ch *channel, item *byte) {
	size := ch.itemSize
	mem.CopySmall(ch.advanceTail(), item, size)
	c.holder.ReleaseBiased()
}

func (c *Carrier) popAtOnce(ch *channel, item *byte) {
	size := ch.itemSize
	mem.CopySmall(item, ch.advanceHead(), size)
	c.holder.ReleaseBiased()
}

func (c *Carrier) handOverAtOnce(ch *channel, item *byte) {
	w := ch.receivers.head
	w.count = 1
	c.completeNeighbour(&ch.receivers, w)
	mem.CopySmall(w.data, item, ch.itemSize)
	c.holder.ReleaseBiased()
}

func (ch *channel) isFull() bool { return ch.receivers.empty() && ch.length == ch.capacity }

func (c *Carrier) leadsWithLastItem(q *waitQueue) bool {
	return c.leadsWithUncancelledNeighbour(q) && q.head.count == 1
}

// relieveAtOnce takes the oldest item of a full channel, and so ends the wait of its oldest sender.
func (c *Carrier) relieveAtOnce(ch *channel, item *byte) {
	w := ch.senders.head
	w.count = 0
	c.completeNeighbour(&ch.senders, w)
	if ch.length > 0 {
		mem.CopySmall(item, ch.advanceHead(), ch.itemSize)
		item = ch.advanceTail()
	}
	mem.CopySmall(item, w.data, ch.itemSize)
	c.holder.ReleaseBiased()
}

// linkAtOnce adds the current fiber to the channel's senders or receivers.
func (c *Carrier) linkAtOnce(ch *channel, q *waitQueue, item *byte) {
	w := c.Current.ownWaiter()
	w.data, w.count = item, 1
	q.add(w, &ch.lock)
	c.holder.ReleaseBiased()
}
