package core

import "ferntask/internal/mem"

// A ring is a channel's buffer. It grows by doubling.
type ring struct {
	length, slots int // in items
	itemSize      int
	head, tail    uintptr // addresses, like start and end
	start, end    uintptr
}

const firstRingSize = 256

func (r *ring) size() int { return int(r.end - r.start) }

// advanceTail adds one item, and gives its place.
func (r *ring) advanceTail() *byte {
	at := r.tail
	r.tail = r.after(at)
	r.length++
	return mem.At[byte](at)
}

// advanceHead removes one item, and gives its place.
func (r *ring) advanceHead() *byte {
	at := r.head
	r.head = r.after(at)
	r.length--
	return mem.At[byte](at)
}

func (r *ring) after(at uintptr) uintptr {
	start := r.start
	if at += uintptr(r.itemSize); at == r.end {
		return start
	}
	return at
}

// from gives the buffer's bytes from an address on.
func (r *ring) from(at uintptr) []byte { return mem.Slice(mem.At[byte](at), int(r.end-at)) }

// push needs room for all count.
func (r *ring) push(items *byte, count int) {
	if count == 1 {
		mem.Copy(r.advanceTail(), items, r.itemSize)
		return
	}
	from := mem.Slice(items, count*r.itemSize)
	n := mem.Move(r.from(r.tail), from)
	if r.tail += uintptr(n); r.tail == r.end {
		r.tail = r.start + uintptr(mem.Move(r.from(r.start), from[n:]))
	}
	r.length += count
}

func (r *ring) pop(items *byte, count int) {
	if count == 1 {
		mem.Copy(items, r.advanceHead(), r.itemSize)
		return
	}
	to := mem.Slice(items, count*r.itemSize)
	n := mem.Move(to, r.from(r.head))
	if r.head += uintptr(n); r.head == r.end {
		r.head = r.start + uintptr(mem.Move(to[n:], r.from(r.start)))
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
	length, start := r.length, mem.Address(&buffer[0])
	r.pop(&buffer[0], length)
	r.free()
	r.length, r.slots = length, slots
	r.head, r.tail, r.start, r.end = start, start+uintptr(length*r.itemSize), start, start+uintptr(len(buffer))
	return true
}

// free discards the items too.
func (r *ring) free() {
	mem.Free(mem.At[byte](r.start))
	*r = ring{itemSize: r.itemSize}
}
