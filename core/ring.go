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

// advanceTail adds one item, and gives its place.
func (r *ring) advanceTail() *byte {
	at := r.tail
	r.tail = r.after(at)
	r.length++
	return mem.Offset(r.buffer, at)
}

// advanceHead removes one item, and gives its place.
func (r *ring) advanceHead() *byte {
	at := r.head
	r.head = r.after(at)
	r.length--
	return mem.Offset(r.buffer, at)
}

func (r *ring) after(at int) int {
	if at += r.itemSize; at == r.size {
		return 0
	}
	return at
}

// push needs room for all count.
func (r *ring) push(items *byte, count int) {
	if count == 1 {
		mem.Copy(r.advanceTail(), items, r.itemSize)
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
		mem.Copy(items, r.advanceHead(), r.itemSize)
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
