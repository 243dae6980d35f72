package lock

import (
	"ferntask/internal/atomics"
	"ferntask/internal/sys"
)

// A Spin guards a short, rare section. It is a leaf: take no other lock while holding it.
type Spin struct{ word atomics.Uint32 }

// Depots guards every process-wide free list. One lock, so that fork has one to take.
var Depots Spin

func (s *Spin) Acquire() {
	var b Backoff
	for s.word.Load() != 0 || !s.word.CompareAndSwap(0, 1) {
		b.Wait()
	}
}

func (s *Spin) Held() bool { return s.word.Load() != 0 }

func (s *Spin) Release() { s.word.Publish(0) }

// A Backoff paces a loop that waits for another thread's short section.
type Backoff struct{ tries uint }

// Wait spins for longer each time, then gives up the processor: the other thread may need it.
func (b *Backoff) Wait() {
	if b.tries++; b.tries <= 7 {
		sys.Relax(1 << b.tries)
	} else {
		sys.YieldThread()
	}
}
