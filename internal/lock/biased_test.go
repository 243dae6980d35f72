//go:build !explore

package lock

import (
	"sync"
	"testing"

	"ferntask/internal/mem"
)

func newHolder(number uint32) *Holder {
	Enable()
	h := mem.Map[Holder]()
	h.Init(number)
	return h
}

// earnsBias uses the lock for as long as bias can take to earn.
func earnsBias(l *Lock, h *Holder) (isBiased bool) {
	for range barrierPenalty + streakForBias + 1 {
		if isBiased = l.TryBiased(h); !isBiased {
			l.AcquireSlow(h)
		}
		l.Release(h)
	}
	return isBiased
}

func TestBiasPassesToWhoeverUsesTheLockAlone(t *testing.T) {
	var l Lock
	holders := []*Holder{newHolder(0), newHolder(1<<16 - 1)}
	for turn := range 4 {
		h, other := holders[turn%2], holders[1-turn%2]
		if !earnsBias(&l, h) {
			t.Errorf("turn %d: no bias", turn)
		}
		if l.TryBiased(other) {
			t.Errorf("turn %d: it is biased to both", turn)
		}
		other.ReleaseBiased()
	}
}

func TestStampsNeverRunIntoAnotherHolders(t *testing.T) {
	var mine, theirs Lock
	h, next := newHolder(0), newHolder(1)
	h.stamp.Store(2*stampsPerHolder - 3)
	if !earnsBias(&mine, h) || !earnsBias(&theirs, next) {
		t.Fatal("no bias under the last stamp of one holder, or the first of the next")
	}
	for range 3 {
		third := newHolder(2)
		mine.Acquire(third)
		mine.Release(third)
		if earnsBias(&mine, h) || theirs.TryBiased(h) {
			t.Fatalf("it has bias under stamp %#x, which is not its own", h.stamp.Load())
		}
		h.ReleaseBiased()
	}
}

func TestLocksExcludeRealThreads(t *testing.T) {
	const threads, rounds = 4, 5000
	var l Lock
	var spin Spin
	var underLock, underSpin int
	var all sync.WaitGroup
	for number := range uint32(threads) {
		h := newHolder(number)
		all.Go(func() {
			for range rounds {
				l.Acquire(h)
				underLock++
				l.Release(h)
				spin.Acquire()
				underSpin++
				spin.Release()
			}
		})
	}
	if all.Wait(); underLock != threads*rounds || underSpin != threads*rounds {
		t.Errorf("counted %d and %d, not %d", underLock, underSpin, threads*rounds)
	}
}
