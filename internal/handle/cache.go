package handle

import (
	"unsafe"

	"ferntask/internal/atomics"
	"ferntask/internal/mem"
)

const (
	// batchSize records at a time pass between a cache and its table.
	batchSize       = 128
	cacheSize       = 2 * batchSize
	widestCacheSize = 1 << 14
)

// A Cache is one thread's supply of closed records. It is whole after every store, should another thread fork.
type Cache[T any] struct {
	count   atomics.Uint32 // written by its thread alone
	records []*T           // nil until it is first used
	drawn   int            // from the table, less those given back
}

// Count may be read from any thread.
func (c *Cache[T]) Count() int { return int(c.count.Load()) }

func (c *Cache[T]) Holds() bool { return c.count.Peek() != 0 }

// at spares a front the bounds check, whose panic is a call.
func (c *Cache[T]) at(n uint32) **T {
	return (**T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(c.records)), uintptr(n)*8))
}

// Take follows Holds, and gives a closed record.
func (c *Cache[T]) Take() *T {
	n := c.count.Peek() - 1
	c.count.Publish(n)
	return *c.at(n)
}

// CanKeep reports that a record, open or closed, does not need the table's Put.
func (c *Cache[T]) CanKeep(s *Slot) bool {
	// Neither the last generation nor the one after it.
	return (s.id.Peek()+generationStep)&generationMask > generationStep && int(c.count.Peek()) < len(c.records)
}

// Keep takes a closed record.
func (c *Cache[T]) Keep(record *T) {
	n := c.count.Peek()
	*c.at(n) = record
	c.count.Publish(n + 1)
}

// Widen lets a full cache hold more, if its thread has needed more. A wide fan-out then stays clear of the
// table's lock. The thread must Flush it when the burst is over.
func (c *Cache[T]) Widen() {
	if size := len(c.records); c.Count() == size && size < min(c.drawn, widestCacheSize) {
		mem.Grow(&c.records, 2*size)
	}
}

func (c *Cache[T]) IsWide() bool { return len(c.records) > cacheSize }

// open reports whether there was memory.
func (c *Cache[T]) open() bool { return mem.Grow(&c.records, cacheSize) }

func (c *Cache[T]) close() {
	records := c.records
	c.records, c.drawn = nil, 0
	mem.FreeSlice(records)
}
