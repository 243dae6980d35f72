package stacks

import "ferntask/internal/sys"

const FlockSize = 16

// A Flock prefetches stacks that will soon be used, by the addresses of their Owners, which it never reads.
//
// Each lies on a page of its own. A prefetch that misses the TLB holds the processor up, and such misses
// overlap only if they come together. Prefetches that hit it cost nothing, but only if they come a few
// at a time. So Launch asks for one line of each page, and Step for the rest of one stack, between pieces of work.
type Flock struct {
	count, next int // owners[next:count] await their Step
	size        int
	owners      [FlockSize]uintptr
}

// frameSize is how much of a shallow task's stack lies below its Owner.
const frameSize = 192

// Launch finishes the last flock and begins one, of at most FlockSize, with size bytes of each Owner.
func (k *Flock) Launch(owners []uintptr, size int) {
	k.Finish()
	k.count, k.next, k.size = copy(k.owners[:], owners), 0, size
	prefetchNearCanaries(owners)
}

// Prefetch asks for all at once. Like Launch, it overwrites the addresses.
func Prefetch(owners []uintptr, size int) {
	sys.Prefetch(owners, -frameSize, size)
	prefetchNearCanaries(owners)
}

func prefetchNearCanaries(owners []uintptr) {
	for i := range owners {
		owners[i] &^= nearSize - 1
	}
	sys.Prefetch(owners, 0, 1)
}

func (k *Flock) Step() {
	if k.next < k.count {
		k.fetch(k.next + 1)
	}
}

func (k *Flock) Finish() {
	if k.next < k.count {
		k.fetch(k.count)
	}
}

//go:noinline
func (k *Flock) fetch(upTo int) {
	sys.Prefetch(k.owners[k.next:upTo], -frameSize, k.size)
	k.next = upTo
}
