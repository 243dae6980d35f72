package handle

import (
	"math/bits"
	"unsafe"

	"ferntask/internal/atomics"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A Table holds records of type T, whose first field is a Slot.
//
// Invariants:
//   - A record's memory is never unmapped and never holds another type, so a thread that races with
//     a free can still lock the record, and then sees that its id has gone.
//   - A free slot holds its next id with the low bit of its place flipped, which is an id of another slot.
//     A slot that was never used, or was trimmed, holds 0, which is an id of chunk 0: never mapped.
//   - A slot whose generation is used up is never used again.
//   - Records are not cleared between uses.
type Table[T any] struct {
	// A chunk is found by its distance below blank, so that one which was never mapped needs no branch.
	blank     chunk[T] // never written
	distances [chunkCount]atomics.Uint64

	// Guarded by lock.Depots.
	mapped     int // chunks 1 to mapped exist
	lowestFree int // no chunk below this has a free slot
	lent       int // slots in use, or in a cache
	shelved    int
	depots     [chunkCount]*depot // the first share a page with the counts
	// Batches pass through the shelf whole, which spares a wide fan-out a visit to each record.
	shelf [shelfSize][batchSize]*T
}

const (
	chunkSize  = 1 << placeBits
	chunkCount = 1 << chunkBits
	shelfSize  = 256
)

// A depot lists the slots of one chunk that no thread has.
type depot struct {
	free    [chunkSize / 64]uint64
	count   int
	floor   uint64 // the generation from which a zeroed slot starts
	trimmed bool
}

// A Slot is a record's name.
type Slot struct{ id atomics.Uint64 }

// ID names the record while it is open.
func (s *Slot) ID() ID { return ID(s.id.Load()) }

// Is needs the lock that guards the record.
func (s *Slot) Is(id ID) bool { return ID(s.id.Peek()) == id }

// Open gives a fresh record its name. Lookups find it from here on, so fill it in first.
func (s *Slot) Open() ID {
	id := s.id.Peek() ^ placeStep
	s.id.Publish(id)
	return ID(id)
}

// Close makes the record's id stale. Call it under the lock that guards the record, then Put it.
func (s *Slot) Close() { s.id.Publish((s.id.Peek() + generationStep) ^ placeStep) }

func slotOf[T any](record *T) *Slot { return (*Slot)(unsafe.Pointer(record)) }

// Find gives the record with this id, or nil. Check the id again once the record is locked.
func (t *Table[T]) Find(id ID) *T {
	record := t.At(id)
	if id != 0 && (*Slot)(unsafe.Pointer(record)).id.Load() == uint64(id) {
		return record
	}
	return nil
}

// At gives the record that an id would name, or a blank one, for a caller that checks it.
func (t *Table[T]) At(id ID) *T {
	return mem.At[T](mem.Address(&t.blank[id.place()]) - uintptr(t.distances[id.chunk()].Peek()))
}

type chunk[T any] [chunkSize]T

func (t *Table[T]) chunk(number int) *chunk[T] {
	return mem.At[chunk[T]](mem.Address(&t.blank) - uintptr(t.distances[number].Load()))
}

// Get gives a closed record to fill in and Open, or why there is none.
func (t *Table[T]) Get(c *Cache[T], kind Kind) (*T, status.Code) {
	if !c.Holds() {
		if code := t.refill(c, kind); code != status.OK {
			return nil, code
		}
		c.drawn += c.Count()
	}
	return c.Take(), status.OK
}

// Put takes back a record that is closed, or was never opened.
func (t *Table[T]) Put(c *Cache[T], record *T) {
	// One whose generation has wrapped holds an id of its neighbour for good.
	worn := slotOf(record).id.Load()&generationMask == 0
	if !worn && c.open() {
		if c.Count() == len(c.records) {
			t.shelve(c)
		}
		c.Keep(record)
		return
	}
	lock.Depots.Acquire()
	if t.lent--; !worn {
		t.file([]*T{record})
	}
	lock.Depots.Release()
}

// Flush empties a cache, and frees its memory.
func (t *Table[T]) Flush(c *Cache[T]) {
	for n := c.Count(); n > 0; n = c.Count() {
		left := max(n-cacheSize, 0)
		lock.Depots.Acquire()
		t.file(c.records[left:n])
		t.lent -= n - left
		c.count.Publish(uint32(left))
		lock.Depots.Release()
	}
	c.close()
}

func (t *Table[T]) shelve(c *Cache[T]) {
	left := len(c.records) - batchSize
	lock.Depots.Acquire()
	if t.shelved < shelfSize {
		copy(t.shelf[t.shelved][:], c.records[left:])
		t.shelved++
	} else {
		t.file(c.records[left:])
	}
	t.lent -= batchSize
	c.count.Publish(uint32(left))
	lock.Depots.Release()
	c.drawn = max(c.drawn-batchSize, 0)
}

// file lists records in their chunks' depots.
func (t *Table[T]) file(records []*T) {
	// Neighbours in a cache are most often neighbours in the table.
	word, mask := uint64(0), uint64(0)
	for _, record := range records {
		id := slotOf(record).ID() ^ placeStep
		index := uint64(id.chunk())*chunkSize + uint64(id.place())
		if index/64 != word {
			t.markFree(word, mask)
			word, mask = index/64, 0
		}
		mask |= 1 << (index % 64)
	}
	t.markFree(word, mask)
}

func (t *Table[T]) markFree(word, mask uint64) {
	if mask != 0 {
		number := uint16(word * 64 / chunkSize)
		d := t.depots[number]
		d.free[word%(chunkSize/64)] |= mask
		d.count += bits.OnesCount64(mask)
		t.lowestFree = min(t.lowestFree, int(number))
	}
}

// refill takes from the shelf, or else the lowest free slots, so that high chunks empty out after a burst.
func (t *Table[T]) refill(c *Cache[T], kind Kind) status.Code {
	if !c.open() {
		return status.NoMemory
	}
	lock.Depots.Acquire()
	if t.shelved > 0 {
		t.shelved--
		t.lent += copy(c.records, t.shelf[t.shelved][:])
		c.count.Publish(batchSize)
		lock.Depots.Release()
		return status.OK
	}
	number := max(t.lowestFree, 1)
	for number <= t.mapped && t.depots[number].count == 0 {
		number++
	}
	t.lowestFree = number
	if number > t.mapped {
		if code := t.grow(); code != status.OK {
			lock.Depots.Release()
			return code
		}
	}
	d := t.depots[number]
	var taken [len(d.free)]uint64
	n := 0
	for word := 0; word < len(taken) && n <= batchSize-64; word++ {
		taken[word], d.free[word] = d.free[word], 0
		n += bits.OnesCount64(taken[word])
	}
	untouched := d.trimmed
	d.count, d.trimmed = d.count-n, false
	t.lent += n
	first := uint64(kind)<<kindShift | d.floor | uint64(number)
	lock.Depots.Release()

	chunk, place := t.chunk(number), n
	if untouched && number > 1 {
		mem.Populate(chunk) // whoever has filled one chunk will fill the next
	}
	for word := range taken {
		for set := taken[word]; set != 0; set &= set - 1 {
			i := (word*64 + bits.TrailingZeros64(set)) % chunkSize
			// A read of a new page would cost a fault of its own.
			if slot := slotOf(&chunk[i]); untouched || slot.id.Load() == 0 {
				slot.id.Publish(first | uint64(i^1)*placeStep)
			}
			place--
			c.records[place] = &chunk[i]
		}
	}
	c.count.Publish(uint32(n))
	return status.OK
}

func (t *Table[T]) grow() status.Code {
	if t.mapped == chunkCount-1 {
		return status.Again
	}
	d := mem.New[depot]()
	if d == nil {
		return status.NoMemory
	}
	records := mem.Map[chunk[T]]()
	if records == nil {
		mem.Free(d)
		return status.NoMemory
	}
	sanitizer.AddRoot(records)
	for i := range d.free {
		d.free[i] = ^uint64(0)
	}
	d.count, d.floor, d.trimmed = chunkSize, generationStep, true
	t.mapped++
	t.depots[t.mapped] = d
	t.distances[t.mapped].Publish(uint64(mem.Address(&t.blank) - mem.Address(records)))
	return status.OK
}

// Lent counts the records that are open or cached.
func (t *Table[T]) Lent() int {
	lock.Depots.Acquire()
	n := t.lent
	lock.Depots.Release()
	return n
}

// Trim returns unused chunks to the OS, and counts their records. It zeroes them, so T must not hold its own lock.
func (t *Table[T]) Trim() (records int) {
	lock.Depots.Acquire()
	for ; t.shelved > 0; t.shelved-- {
		t.file(t.shelf[t.shelved-1][:])
	}
	lock.Depots.Release()
	for number, more := 1, true; more; number++ {
		lock.Depots.Acquire()
		if more = number <= t.mapped; more {
			if d := t.depots[number]; d.count == chunkSize && !d.trimmed {
				chunk := t.chunk(number)
				for i := range chunk {
					d.floor = max(d.floor, slotOf(&chunk[i]).id.Load()&generationMask)
				}
				mem.Discard(chunk)
				d.trimmed = true
				records += chunkSize
			}
		}
		lock.Depots.Release()
	}
	return records
}

// Each yields the records that are open as it passes them, with the ids that they had.
func (t *Table[T]) Each(yield func(ID, *T) bool) {
	for number := 1; number < chunkCount; number++ {
		chunk := t.chunk(number)
		if chunk == &t.blank {
			return
		}
		for i := range chunk {
			id := slotOf(&chunk[i]).ID()
			if int(id.chunk()) == number && int(id.place()) == i && !yield(id, &chunk[i]) {
				return
			}
		}
	}
}
