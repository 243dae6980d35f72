// Package lock has the library's two locks.
//
// A Lock costs no locked instruction while one thread alone uses it. Each thread has a Holder, with
// a stamp. A lock whose bias equals that stamp is the holder's to enter, with plain stores:
//
//	holder:  section = biased;  if lock.bias == stamp, go in
//	revoker: stamp++;  barrier;  wait until section != biased
//
// The barrier (membarrier) stands in for the holder's missing fence. The revoker skips it if the
// holder acknowledges first, or is asleep. Ending a stamp ends the bias of all its locks at once.
// They are then spin locks, and the holder earns a new stamp only after enough slow acquisitions
// to have paid for the revocation.
//
// Invariants:
//   - A thread holds one Lock at a time, and never waits for anything but a Spin while it does.
//   - An even stamp is in force, an odd one is ended. No two holders ever have the same one.
//   - Locks and holders live in memory that is never unmapped, and outlive what they guard.
package lock

import (
	"ferntask/internal/atomics"
	"ferntask/internal/sys"
)

// Values of Holder.section.
const (
	outside = iota
	biased
	spinning
)

const (
	// streakForBias is how many acquisitions in a row bias a lock.
	streakForBias = 16
	// The slow acquisitions that pay for an acknowledged revocation, and for a barrier.
	acknowledgedPenalty = 8
	barrierPenalty      = 4096
	// acknowledgeTries is how long a revoker hopes to save the barrier, in spins of 50 ns.
	acknowledgeTries = 48
	// A holder that has used up its stamps does without bias.
	stampsPerHolder = 1 << 47
)

type Lock struct {
	bias atomics.Uint64
	word atomics.Uint32

	// Guarded by word.
	streak uint8
	level  uint8                   // of caution in deferring
	skips  uint16                  // changes of holder until it defers again
	last   atomics.Pointer[Holder] // whose bias it is, if any. Defers reads it as a hint.
	defers atomics.Uint32          // the same
}

type Holder struct {
	stamp   atomics.Uint64
	section atomics.Uint32 // written by the holder alone

	asleep   atomics.Uint32
	resting  atomics.Uint32
	settled  atomics.Uint64 // no section under a stamp below this is running, or can start
	forced   atomics.Uint32 // a revoker had to pay for a barrier
	waited   uint32         // the holder's own: slow acquisitions since its stamp ended
	deferred bool           // the holder's own: it has just waited in StayAway
	wanted   *Lock          // the holder's own: the last lock that it tried to spin for
}

var (
	barrierWorks atomics.Uint32
	frozen       atomics.Uint32
	unbiased     bool
)

// Enable allows biasing where the kernel has the barrier. Call it before Init, and again after fork.
func Enable() {
	if sys.EnableBarrier() && !unbiased {
		barrierWorks.Store(1)
	} else {
		barrierWorks.Store(0)
	}
}

// ForbidBias comes before Enable.
func ForbidBias() { unbiased = true }

// Init readies a holder, once. Each needs its own number.
func (h *Holder) Init(number uint32) {
	h.stamp.Store(uint64(number+1)*stampsPerHolder | 1)
	h.waited = barrierPenalty
}

// TryBiased enters the lock if it is biased to h. Otherwise the caller must go on to AcquireSlow.
func (l *Lock) TryBiased(h *Holder) bool {
	bias := l.bias.Peek() // may be stale: nobody takes a bias away without ending its stamp
	h.section.Publish(biased)
	return bias == h.stamp.Load() // not Peek: neither this nor what the lock guards may come from an earlier look
}

// ReleaseBiased leaves a lock that TryBiased entered.
func (h *Holder) ReleaseBiased() { h.section.Publish(outside) }

func (l *Lock) Acquire(h *Holder) {
	if !l.TryBiased(h) {
		l.AcquireSlow(h)
	}
}

func (l *Lock) Release(h *Holder) {
	if h.section.Peek() == spinning {
		l.word.Publish(0)
	}
	h.section.Publish(outside)
}

// Favour biases the held lock of a new object to its maker, who is likely to use it next.
func (l *Lock) Favour(h *Holder) {
	l.level, l.skips = firstLevel, 1<<firstLevel
	l.defers.Publish(0)
	if stamp := h.stamp.Load(); h.section.Load() == spinning && stamp&1 == 0 {
		l.bias.Publish(stamp)
	}
}

//go:noinline
func (l *Lock) AcquireSlow(h *Holder) {
	h.wanted = l
	for b := (Backoff{}); ; b.Wait() {
		h.section.Publish(spinning)
		h.Acknowledge()
		// The swap is also the fence between announcing the section and looking at frozen.
		if l.word.Load() == 0 && l.word.Swap(1) == 0 {
			if frozen.Load() == 0 {
				break
			}
			l.word.Publish(0)
			h.section.Publish(outside)
			h.sitOutFreeze()
		}
		h.section.Publish(outside)
	}
	if last := l.last.Load(); last != h {
		l.last.Publish(h)
		if bias := l.bias.Load(); bias != 0 {
			last.revoke(bias)
			l.bias.Publish(0)
		}
		l.judgeDeferring(h)
		l.streak = 0
	}
	l.streak = min(l.streak+1, streakForBias)
	if stamp := h.stamp.Load(); stamp&1 != 0 {
		h.earnStamp(stamp)
	} else if l.streak >= streakForBias {
		l.bias.Publish(stamp)
	}
}

// Acknowledge tells revokers that the holder has seen its stamp end. It is in no biased section.
func (h *Holder) Acknowledge() {
	if stamp := h.stamp.Load(); stamp&1 != 0 && h.settled.Load() < stamp {
		h.settle(stamp)
	}
}

func (h *Holder) settle(stamp uint64) {
	for {
		old := h.settled.Load()
		if old >= stamp || h.settled.CompareAndSwap(old, stamp) {
			return
		}
	}
}

func (h *Holder) earnStamp(ended uint64) {
	h.waited++
	if h.waited < acknowledgedPenalty || h.waited < barrierPenalty && h.forced.Load() != 0 || barrierWorks.Load() == 0 {
		return
	}
	if (ended+1)%stampsPerHolder == 0 {
		return
	}
	h.settle(ended)
	h.waited = 0
	h.forced.Publish(0)
	h.stamp.Publish(ended + 1)
}

// revoke ends a stamp of another thread, and returns once no section runs under it.
func (h *Holder) revoke(stamp uint64) {
	if h.settled.Load() > stamp {
		return
	}
	h.stamp.CompareAndSwap(stamp, stamp+1)
	for range acknowledgeTries {
		if h.settled.Load() > stamp || h.asleep.Load() != 0 {
			h.settle(stamp + 1)
			return
		}
		sys.Relax(2)
	}
	h.forced.Publish(1)
	if !sys.Barrier() {
		// A sandbox has since forbidden it. Bias no more, and outlast any store buffer this once.
		barrierWorks.Store(0)
		for until := sys.Now() + 1_000_000; sys.Now() < until; {
			sys.YieldThread()
		}
	}
	for b := (Backoff{}); h.section.Load() == biased && h.settled.Load() <= stamp; {
		b.Wait()
	}
	h.settle(stamp + 1)
}

// Sleep promises that the holder takes no lock until Wake, which spares revokers the barrier.
func (h *Holder) Sleep() { h.asleep.Store(1) }
func (h *Holder) Wake()  { h.asleep.Store(0) }

// Freeze stops threads from entering any Lock until Thaw. Follow it with Drain on every other holder.
func Freeze() { frozen.Store(1) }
func Thaw()   { frozen.Store(0) }

//go:noinline
func (h *Holder) sitOutFreeze() {
	const spins, nap = 16, 500_000
	h.Rest(true)
	for b := (Backoff{}); frozen.Load() != 0; b.Wait() {
		if b.tries > spins {
			sys.SleepOn(&frozen, 1, nap)
		}
	}
	h.Rest(false)
}

// Rest(true) promises that the thread does nothing while locks are frozen.
func (h *Holder) Rest(resting bool) {
	if resting {
		h.resting.Store(1)
	} else {
		h.resting.Store(0)
	}
}

func (h *Holder) Resting() bool { return h.resting.Load() != 0 }

// Drain returns once the holder is in no section, while locks are frozen.
func (h *Holder) Drain() {
	for b := (Backoff{}); h.section.Load() == spinning; {
		b.Wait()
	}
	h.revoke(h.stamp.Load() &^ 1)
}

// AfterFork is for every holder, in the child. A frozen thread may have been taking a lock, only to give it back.
func (h *Holder) AfterFork() {
	if h.wanted != nil && h.wanted.word.Load() != 0 {
		h.wanted.word.Store(0)
	}
	h.section.Store(outside)
	h.resting.Store(0)
	h.asleep.Store(0)
}
