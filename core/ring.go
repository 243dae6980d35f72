package core

import "ferntask/internal/mem"

// A ring is a channel's buffer. It grows by doubling.
type ring struct {
	length, slots int // in items
	itemSize      int
	head, tail    int // in bytes
	size          int
	buffer        *byte
}

const firstRingSize = 256

func (r *ring) pushOne(item *byte) {
	at := r.tail
	if r.tail += r.itemSize; r.tail == r.size {
		r.tail = 0
	}
	r.length++
	mem.Copy(mem.Offset(r.buffer, at), item, r.itemSize)
}

func (r *ring) popOne(item *byte) {
	at := r.head
	if r.head += r.itemSize; r.head == r.size {
		r.head = 0
	}
	r.length--
	mem.Copy(item, mem.Offset(r.buffer, at), r.itemSize)
}

// push needs room for all count.
func (r *ring) push(items *byte, count int) {
	if count == 1 {
		r.pushOne(items)
		return
	}
	from, buffer := mem.Slice(items, count*r.itemSize), mem.Slice(r.buffer, r.size)
	n := copy(buffer[r.tail:], from)
	if r.tail += n; r.tail == r.size {
		r.tail = copy(buffer, from[n:])
	}
	r.length += count
}

func (r *ring) pop(items *byte, count int) {
	if count == 1 {
		r.popOne(items)
		return
	}
	to, buffer := mem.Slice(items, count*r.itemSize), mem.Slice(r.buffer, r.size)
	n := copy(to, buffer[r.head:])
	if r.head += n; r.head == r.size {
		r.head = copy(to[n:], buffer)
	}
	r.length -= count
}

// grow makes room for needed items, and for no more than limit. It reports whether there was memory.
func (r *ring) grow(needed, limit int) bool {
	if r.itemSize == 0 {
		r.slots = limit
		return true
	}
	slots := min(max(needed, 2*r.slots, firstRingSize/r.itemSize), limit)
	if slots > (1<<62)/r.itemSize {
		return false
	}
	buffer := mem.Make[byte](slots * r.itemSize)
	if buffer == nil {
		return false
	}
	length := r.length
	r.pop(&buffer[0], length)
	mem.Free(r.buffer)
	*r = ring{length: length, slots: slots, itemSize: r.itemSize, tail: length * r.itemSize, size: len(buffer), buffer: &buffer[0]}
	return true
}

// free discards the items too.
func (r *ring) free() {
	mem.Free(r.buffer)
	*r = ring{itemSize: r.itemSize}
}
