package core

// The ops that move items through a channel.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// Send and Receive have the commonest cases of put and take, for a plain channel that is biased to
// this thread, without a call.

//go:nosplit
func (c *Carrier) Send(id handle.ID, item *byte) *Fiber {
	if chunk := channels.Chunk(id); chunk != nil && item != nil && c.budget > 0 {
		switch f, ch := c.Current, chunk.At(id); {
		case !ch.lock.TryBiased(&c.holder):
		case ch.plainID != id:
		case !f.unhindered():
		case ch.receivers.head == nil:
			if ch.length < ch.slots {
				mem.CopySmall(ch.advanceTail(), item, ch.itemSize)
				return c.proceedBiased(f)
			}
		default:
			switch w := ch.receivers.head; {
			case !c.isNeighbour(w):
			case w.fiber == nil:
			case w.fiber.unhindered():
				w.count = 1
				ch.receivers.remove(w)
				c.resumeUntimed(w.fiber, int64(status.OK))
				mem.CopySmall(w.data, item, ch.itemSize)
				return c.proceedBiased(f)
			}
		}
	}
	return c.SendMany(id, item, 1, nil)
}

//go:nosplit
func (c *Carrier) Receive(id handle.ID, item *byte) *Fiber {
	if chunk := channels.Chunk(id); chunk != nil && item != nil && c.budget > 0 {
		switch f, ch := c.Current, chunk.At(id); {
		case !ch.lock.TryBiased(&c.holder):
		case ch.plainID != id:
		case !f.unhindered():
		case ch.senders.head != nil:
		case ch.length > 0:
			mem.CopySmall(item, ch.advanceHead(), ch.itemSize)
			return c.proceedBiased(f)
		default:
			w := f.ownWaiter()
			w.data, w.count = item, 1
			ch.receivers.add(w, &ch.lock)
			c.holder.ReleaseBiased()
			f.reason, f.onInterrupt = receiving, leaveQueue
			return c.next()
		}
	}
	return c.receiveChecked(id, item, 1, false)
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

// lockToWait is lockForItems for an op that waits.
func (c *Carrier) lockToWait(id handle.ID, items *byte, count uintptr) (*channel, status.Code) {
	c.holder.ReleaseBiased()
	if code := c.Current.interruption(); code != status.OK {
		return nil, code
	}
	return c.lockForItems(id, items, count)
}

//go:noinline
func (c *Carrier) SendMany(id handle.ID, items *byte, count uintptr, sent *int64) *Fiber {
	store(sent, 0)
	ch, code := c.lockToWait(id, items, count)
	if ch == nil {
		return c.refuse(c.Current, code)
	}
	return c.sendOrWait(c.Current, ch, items, int(count), sent)
}

func (c *Carrier) sendOrWait(f *Fiber, ch *channel, items *byte, count int, sent *int64) *Fiber {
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
	return c.receiveChecked(id, items, room, true)
}

//go:noinline
func (c *Carrier) receiveChecked(id handle.ID, items *byte, room uintptr, counted bool) *Fiber {
	ch, code := c.lockToWait(id, items, room)
	if ch == nil {
		return c.refuse(c.Current, code)
	}
	return c.receiveOrWait(c.Current, ch, items, int(room), counted)
}

func (c *Carrier) receiveOrWait(f *Fiber, ch *channel, items *byte, room int, counted bool) *Fiber {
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
	ch, code := c.lockForItems(id, items, count)
	if ch == nil {
		return c.fail(code)
	}
	moved, code := c.put(ch, items, int(count))
	return c.replyMoved(ch, moved, code)
}

func (c *Carrier) TryReceive(id handle.ID, items *byte, room uintptr) *Fiber {
	if room == 0 {
		return c.fail(status.Invalid)
	}
	ch, code := c.lockForItems(id, items, room)
	if ch == nil {
		return c.fail(code)
	}
	moved, code := c.take(ch, items, int(room))
	return c.replyMoved(ch, moved, code)
}

func (c *Carrier) replyMoved(ch *channel, moved int, code status.Code) *Fiber {
	c.release(&ch.lock)
	if moved > 0 {
		return c.reply(int64(moved))
	}
	return c.fail(code)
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
