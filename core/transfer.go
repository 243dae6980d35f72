package core

// The ops that move items through a channel.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

func (c *Carrier) Send(id handle.ID, item *byte) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	if ch := channels.At(id); c.entersPlain(ch, id, item) {
		if ch.buffersAtOnce() {
			c.pushAtOnce(ch, item)
			return c.proceed(f, int64(status.OK))
		}
		if c.leadsWithUncancelledNeighbour(&ch.receivers) {
			c.loop.Disarm(ch.receivers.head.fiber.timer)
			c.handOverAtOnce(ch, item)
			return c.proceed(f, int64(status.OK))
		}
		if ch.isFull() {
			c.linkAtOnce(ch, &ch.senders, item)
			c.park(f, sending, leaveQueue)
			return c.next()
		}
	}
	c.holder.ReleaseBiased()
	return c.sendOrWait(id, item, 1, nil)
}

func (c *Carrier) Receive(id handle.ID, item *byte) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	if ch := channels.At(id); c.entersPlain(ch, id, item) {
		if ch.senders.empty() {
			if ch.length > 0 {
				c.popAtOnce(ch, item)
				return c.proceed(f, int64(status.OK))
			}
			c.linkAtOnce(ch, &ch.receivers, item)
			c.park(f, receiving, leaveQueue)
			return c.next()
		}
		if c.leadsWithLastItem(&ch.senders) {
			c.loop.Disarm(ch.senders.head.fiber.timer)
			c.relieveAtOnce(ch, item)
			return c.proceed(f, int64(status.OK))
		}
	}
	c.holder.ReleaseBiased()
	return c.receiveOrWait(id, item, 1, false)
}

// lockForItems locks a channel that count items at this address suit, or says what is wrong.
func (c *Carrier) lockForItems(id handle.ID, items *byte, count uintptr) (*channel, status.Code) {
	ch := c.lockChannel(id)
	if ch == nil {
		return nil, id.Failure()
	}
	if code := ch.accepts(items, count); code != status.OK {
		c.release(&ch.lock)
		return nil, code
	}
	ch.review()
	return ch, status.OK
}

func (c *Carrier) SendMany(id handle.ID, items *byte, count uintptr, sent *int64) *Fiber {
	store(sent, 0)
	if code := c.Current.interruption(); code != status.OK {
		return c.refuse(c.Current, code)
	}
	return c.sendOrWait(id, items, int(count), sent)
}

//go:noinline
func (c *Carrier) sendOrWait(id handle.ID, items *byte, count int, sent *int64) *Fiber {
	f := c.Current
	ch, code := c.lockForItems(id, items, uintptr(count))
	if ch == nil {
		return c.refuse(f, code)
	}
	moved, code := c.put(ch, items, count)
	if code != status.Again {
		c.release(&ch.lock)
		store(sent, int64(moved))
		return c.proceed(f, int64(code))
	}
	c.addSender(ch, f.ownWaiter(), mem.Offset(items, moved*ch.itemSize), count-moved)
	c.release(&ch.lock)
	if sent != nil {
		f.out, f.saved[0], f.then = sent, int64(count), countSent
	}
	c.park(f, sending, leaveQueue)
	return c.next()
}

func countSent(_ *Carrier, f *Fiber) *Fiber {
	*f.out = f.saved[0] - int64(f.waiter.count)
	return f
}

func (c *Carrier) ReceiveMany(id handle.ID, items *byte, room uintptr) *Fiber {
	if room == 0 {
		return c.refuse(c.Current, status.Invalid)
	}
	if code := c.Current.interruption(); code != status.OK {
		return c.refuse(c.Current, code)
	}
	return c.receiveOrWait(id, items, int(room), true)
}

//go:noinline
func (c *Carrier) receiveOrWait(id handle.ID, items *byte, room int, counted bool) *Fiber {
	f := c.Current
	ch, code := c.lockForItems(id, items, uintptr(room))
	if ch == nil {
		return c.refuse(f, code)
	}
	if ch.length > 0 || !ch.senders.empty() || ch.closed {
		if moved, code := c.take(ch, items, room); code != status.Again {
			c.release(&ch.lock)
			if counted && code == status.OK {
				return c.proceed(f, int64(moved))
			}
			return c.proceed(f, int64(code))
		}
	}
	c.addReceiver(ch, f.ownWaiter(), items, room)
	c.release(&ch.lock)
	if counted {
		f.then = countReceived
	}
	c.park(f, receiving, leaveQueue)
	return c.next()
}

func countReceived(_ *Carrier, f *Fiber) *Fiber {
	if f.Result == int64(status.OK) {
		f.Result = int64(f.waiter.count)
	}
	return f
}

// TrySend and TryReceive give the count of items moved, or a status if there were none.

func (c *Carrier) TrySend(id handle.ID, items *byte, count uintptr) *Fiber {
	if ch := channels.At(id); c.entersPlain(ch, id, items) && count == 1 && ch.buffersAtOnce() {
		c.pushAtOnce(ch, items)
		return c.reply(1)
	}
	c.holder.ReleaseBiased()
	ch, code := c.lockForItems(id, items, count)
	if ch == nil {
		return c.replyStatus(code)
	}
	moved, code := c.put(ch, items, int(count))
	return c.replyMoved(ch, moved, code)
}

func (c *Carrier) TryReceive(id handle.ID, items *byte, room uintptr) *Fiber {
	if ch := channels.At(id); c.entersPlain(ch, id, items) && room == 1 && ch.senders.empty() && ch.length > 0 {
		c.popAtOnce(ch, items)
		return c.reply(1)
	}
	c.holder.ReleaseBiased()
	if room == 0 {
		return c.replyStatus(status.Invalid)
	}
	ch, code := c.lockForItems(id, items, room)
	if ch == nil {
		return c.replyStatus(code)
	}
	moved, code := c.take(ch, items, int(room))
	return c.replyMoved(ch, moved, code)
}

func (c *Carrier) replyMoved(ch *channel, moved int, code status.Code) *Fiber {
	c.release(&ch.lock)
	if moved > 0 {
		return c.reply(int64(moved))
	}
	return c.replyStatus(code)
}

func (c *Carrier) attemptSend(k *Case, w *Waiter, how manner) (int64, bool) {
	ch, code := c.lockForItems(k.Handle, k.Data, 1)
	if ch == nil {
		return int64(code), true
	}
	if code = status.Again; how != enlist {
		_, code = c.put(ch, k.Data, 1)
	} else if ch.canSend(w.choice) {
		code = status.OK
	}
	if code == status.Again && how != onlyTry && !ch.senders.repeats(w, &ch.lock) {
		c.addSender(ch, w, k.Data, 1)
	}
	c.release(&ch.lock)
	return int64(code), code != status.Again
}

func (c *Carrier) attemptReceive(k *Case, w *Waiter, how manner) (int64, bool) {
	ch, code := c.lockForItems(k.Handle, k.Data, 1)
	if ch == nil {
		return int64(code), true
	}
	if code = status.Again; how != enlist {
		_, code = c.take(ch, k.Data, 1)
	} else if ch.canReceive(w.choice) {
		code = status.OK
	}
	if code == status.Again && how != onlyTry && !ch.receivers.repeats(w, &ch.lock) {
		c.addReceiver(ch, w, k.Data, 1)
	}
	c.release(&ch.lock)
	return int64(code), code != status.Again
}

// observeChannel gives the events, of Readable and Writable, that are ready, or a status. With none
// ready it gives 0, and has linked reader and writer for the events asked.
func (c *Carrier) observeChannel(id handle.ID, events uint32, reader, writer *Waiter) int64 {
	ch := c.lockChannel(id)
	if ch == nil {
		return int64(id.Failure())
	}
	ready := uint32(0)
	if ch.canReceive(nil) {
		ready |= Readable
	}
	if ch.canSend(nil) {
		ready |= Writable
	}
	if ready &= events; ready == 0 {
		ch.plainID = 0
		if events&Readable != 0 {
			ch.readable.add(reader, &ch.lock)
		}
		if events&Writable != 0 {
			ch.writable.add(writer, &ch.lock)
		}
	}
	c.release(&ch.lock)
	return int64(ready)
}
