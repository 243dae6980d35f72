package core

import (
	"math"

	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A channel's lock guards all of it.
//
// Invariants:
//   - Receivers wait only while the buffer is empty, and senders only while it is full. Both wait at
//     once only if they belong to one choice, or cannot be served.
//   - A waiter's count is how many items it has left to send, or has room for.
//   - Nobody waits on a closed channel.
type channel struct {
	object
	plainID            handle.ID // its id, if it is open, unobserved, of small items and not oversized; or 0
	receivers, senders waitQueue
	ring
	// Waiters that only want to know when a receive, or a send, could go ahead.
	readable, writable waitQueue
	closed             bool
	oversized          bool // the buffer is to be freed when it empties
	capacity           int
	offered            uint64     // items, counted only for TSan
	_                  [12]uint64 // to a power of two
}

// An empty channel keeps a buffer up to this large; a bounded one's user has asked for more.
const (
	keptUnboundedBuffer = 1 << 20
	keptBoundedBuffer   = 16 << 20
)

func (c *Carrier) NewChannel(itemSize, capacity uintptr) *Fiber {
	unbounded := capacity == math.MaxUint
	if itemSize > MaxItemSize || !unbounded && capacity > (1<<62)/max(itemSize, 1) {
		return c.replyStatus(status.TooBig)
	}
	ch, code := channels.Get(&c.caches.channels, handle.Channel)
	if ch == nil {
		return c.replyStatus(code)
	}
	ch.ring, ch.capacity = ring{itemSize: int(itemSize)}, int(min(capacity, math.MaxInt))
	ch.closed, ch.oversized, ch.offered = false, false, 0
	return c.open(&ch.object)
}

func (c *Carrier) lockChannel(id handle.ID) *channel {
	if ch := channels.Find(id); ch != nil {
		if ch.lock.Defers(&c.holder) {
			c.awaitTurn(ch)
		}
		if c.enter(&ch.object, id) {
			return ch
		}
	}
	return nil
}

//go:noinline
func (c *Carrier) awaitTurn(ch *channel) { c.holder.StayAway(ch.progress) }

// progress reads without the lock, and follows no pointer. Whoever has had to wait has stopped.
//
//go:norace
func (ch *channel) progress() uintptr {
	if ch.senders.head != nil || ch.receivers.head != nil {
		return 0
	}
	return ch.head + ch.tail + uintptr(ch.length)<<32 + 1
}

// accepts reports whether count items at this address make sense.
func (ch *channel) accepts(items *byte, count uintptr) status.Code {
	switch {
	case items == nil && ch.itemSize != 0 && count != 0:
		return status.Invalid
	case count > 1<<31 && count > (1<<62)/uintptr(max(ch.itemSize, 1)):
		return status.TooBig
	}
	return status.OK
}

// put moves as many items as can go without waiting. The status says why the rest could not.
func (c *Carrier) put(ch *channel, items *byte, count int) (moved int, code status.Code) {
	if sanitizer.On {
		ch.showSend(count)
	}
	if ch.closed {
		return 0, status.Closed
	}
	for moved < count && !ch.receivers.empty() {
		w := c.claim(&ch.receivers)
		if w == nil {
			break
		}
		n := min(count-moved, w.count)
		mem.Copy(w.data, mem.Offset(items, moved*ch.itemSize), n*ch.itemSize)
		moved, w.count = moved+n, n
		c.complete(w, int64(status.OK))
	}
	if moved == count {
		return moved, status.OK
	}
	n := min(count-moved, ch.capacity-ch.length)
	if n > ch.slots-ch.length && !ch.enlarge(ch.length+n) {
		return moved, status.NoMemory
	}
	if n > 0 {
		ch.push(mem.Offset(items, moved*ch.itemSize), n)
		c.notify(&ch.readable, Readable)
	}
	if moved += n; moved < count {
		return moved, status.Again
	}
	return moved, status.OK
}

func (ch *channel) enlarge(needed int) bool {
	grown := ch.grow(needed, ch.capacity)
	ch.oversized = ch.size() > keptBoundedBuffer || ch.size() > keptUnboundedBuffer && ch.capacity == math.MaxInt
	ch.review()
	return grown
}

func (ch *channel) review() {
	id := ch.ID()
	if ch.closed || ch.oversized || ch.itemSize > mem.SmallSize || !ch.readable.empty() || !ch.writable.empty() {
		id = 0
	}
	if ch.plainID != id {
		ch.plainID = id
	}
}

// take moves up to room items, room > 0, without waiting. The status says why there were none.
func (c *Carrier) take(ch *channel, items *byte, room int) (moved int, code status.Code) {
	if moved = min(room, ch.length); moved > 0 {
		ch.pop(items, moved)
	}
	if sanitizer.On {
		ch.showReceive(moved)
	}
	// Waiting senders fill the rest of the caller's room, and then the buffer, which is fully grown.
	for !ch.senders.empty() && (moved < room || ch.length < ch.slots) {
		w := c.claim(&ch.senders)
		if w == nil {
			break
		}
		n := min(w.count, room-moved)
		if n > 0 {
			mem.Copy(mem.Offset(items, moved*ch.itemSize), w.data, n*ch.itemSize)
			moved += n
		} else {
			n = min(w.count, ch.slots-ch.length)
			ch.push(w.data, n)
		}
		if w.count -= n; w.count == 0 {
			c.complete(w, int64(status.OK))
		} else {
			w.data = mem.Offset(w.data, n*ch.itemSize)
		}
	}
	switch {
	case moved == 0 && ch.closed:
		return 0, status.Closed
	case moved == 0:
		return 0, status.Again
	case ch.length == 0 && ch.oversized:
		ch.free()
		ch.oversized = false
	}
	if ch.length < ch.capacity {
		c.notify(&ch.writable, Writable)
	}
	return moved, status.OK
}

func (c *Carrier) notify(observers *waitQueue, events int64) {
	if !observers.empty() {
		c.completeAll(observers, events)
	}
}

// On a rendezvous, a waiter on one side is what makes the other ready.

func (c *Carrier) addSender(ch *channel, w *Waiter, items *byte, count int) {
	w.data, w.count = items, count
	ch.senders.add(w, &ch.lock)
	c.notify(&ch.readable, Readable)
}

func (c *Carrier) addReceiver(ch *channel, w *Waiter, items *byte, room int) {
	sanitizer.Release(&ch.receivers)
	w.data, w.count = items, room
	ch.receivers.add(w, &ch.lock)
	c.notify(&ch.writable, Writable)
}

// canSend and canReceive leave out the waiters of one choice, which cannot serve each other.

func (ch *channel) canSend(mine *choice) bool {
	return ch.closed || ch.length < ch.capacity || ch.receivers.hasOther(mine)
}

func (ch *channel) canReceive(mine *choice) bool {
	return ch.closed || ch.length > 0 || ch.senders.hasOther(mine)
}

func (c *Carrier) ChannelLength(id handle.ID) *Fiber {
	ch := c.lockChannel(id)
	if ch == nil {
		return c.replyStatus(id.Failure())
	}
	length := ch.length
	sanitizer.Acquire(&ch.senders)
	c.release(&ch.lock)
	return c.reply(int64(length))
}

func (c *Carrier) CloseChannel(id handle.ID, free bool) *Fiber {
	ch := c.lockChannel(id)
	if ch == nil {
		return c.replyStatus(id.Failure())
	}
	sanitizer.Release(&ch.senders)
	sanitizer.Release(&ch.receivers)
	ch.closed, ch.plainID = true, 0
	c.completeAll(&ch.receivers, int64(status.Closed))
	c.completeAll(&ch.senders, int64(status.Closed))
	c.completeAll(&ch.readable, Readable)
	c.completeAll(&ch.writable, Writable)
	if free {
		ch.free()
		ch.Close()
	}
	c.release(&ch.lock)
	if free {
		channels.Put(&c.caches.channels, ch)
	}
	return c.succeed()
}
