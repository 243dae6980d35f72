//go:build explore

package explore

// Total store order, as on x86-64. A published value waits in its thread's buffer, where only that
// thread sees it. Buffers drain in order: by chance, at a fence or a locked operation, and at a barrier.
// Plain stores are not buffered. Code with no data race cannot tell.

import "unsafe"

type store struct {
	word  unsafe.Pointer
	size  uintptr
	value uint64
}

// A storeBuffer is a ring.
type storeBuffer struct {
	stores      [32]store
	first, next uint
}

//go:norace
func (b *storeBuffer) at(i uint) *store { return &b.stores[i%uint(len(b.stores))] }

//go:norace
func (b *storeBuffer) commitOldest() {
	if b.first == b.next {
		return
	}
	if s := b.at(b.first); s.size == 4 {
		*(*uint32)(s.word) = uint32(s.value)
	} else {
		*(*uint64)(s.word) = s.value
	}
	b.first++
}

//go:norace
func (b *storeBuffer) drain() {
	for b.first != b.next {
		b.commitOldest()
	}
}

//go:norace
func commitAny() {
	b := &world.threads[Intn(world.count)].stores
	for range 1 + Intn(4) {
		b.commitOldest()
	}
}

// Load is the step before a load. It gives the value if the thread's own buffer has it.
//
//go:norace
func Load(word unsafe.Pointer) (value uint64, buffered bool) {
	t := world.running
	if t == nil {
		return 0, false
	}
	step(t)
	for b, i := &t.stores, t.stores.next; i != b.first; i-- {
		if s := b.at(i - 1); s.word == word {
			return s.value, true
		}
	}
	return 0, false
}

// Publish is the step of a release store. Unless it has buffered the value, the caller stores it.
//
//go:norace
func Publish(word unsafe.Pointer, size uintptr, value uint64) (buffered bool) {
	t := world.running
	if t == nil {
		return false
	}
	step(t)
	b := &t.stores
	if detectsRaces {
		return false
	}
	if b.next-b.first == uint(len(b.stores)) {
		b.commitOldest()
	}
	*b.at(b.next) = store{word, size, value}
	b.next++
	return true
}

// Fence is the step before a locked operation or a system call.
//
//go:norace
func Fence() {
	if t := world.running; t != nil {
		step(t)
		t.stores.drain()
	}
}

// Barrier is a fence in every thread.
//
//go:norace
func Barrier() {
	Fence()
	for i := range world.count {
		world.threads[i].stores.drain()
	}
}
