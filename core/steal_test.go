package core

import (
	"sync/atomic"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/sys"
)

// spawnAndBlock returns only if some other thread starts the task.
func (a *actor) spawnAndBlock(body func(*actor)) {
	var ran latch
	id := a.spawn(func(a *actor) { body(a); ran.open() })
	ran.wait()
	a.await(id)
}

func TestStealFromABlockedHost(t *testing.T) {
	scenario(t, []int{1, 2}, func(a *actor) {
		for range 3 {
			a.spawnAndBlock(func(*actor) {})
			if chance(2) == 0 {
				// Near when the offer ends.
				sys.SleepOn(&new(latch).word, 0, quietAge+int64(chance(4*nap)))
			}
		}
	})
}

// Any carrier may end a quiet offer, at any point of the watcher's round.
func TestStealAfterAnOfferHasEnded(t *testing.T) {
	scenario(t, []int{2}, func(a *actor) {
		a.await(a.spawn(func(*actor) {}))
		for range 4 {
			sys.SleepOn(&new(latch).word, 0, int64(chance(2*nap)))
			a.c.endOffer(a.c)
			sys.SleepOn(&new(latch).word, 0, 4*nap)
			a.spawnAndBlock(func(*actor) {})
		}
	})
}

func TestStealAlongAChainOfBlockedCarriers(t *testing.T) {
	scenario(t, []int{3}, func(a *actor) {
		a.spawnAndBlock(func(a *actor) {
			a.spawnAndBlock(func(a *actor) { a.spawnAndBlock(func(*actor) {}) })
		})
	})
}

func TestStealUntilEveryCarrierHasATask(t *testing.T) {
	scenario(t, []int{2, 3}, func(a *actor) {
		var started, proceed [3]latch
		var ids []handle.ID
		for i := range a.do(a.c.Carriers()) {
			ids = append(ids, a.spawn(func(*actor) { started[i].open(); proceed[i].wait() }))
			a.dawdle()
		}
		for i := range ids {
			started[i].wait()
		}
		for i := range ids {
			proceed[i].open()
		}
		a.await(ids...)
	})
}

func TestStealByACarrierThatIsNeverIdle(t *testing.T) {
	scenario(t, []int{1}, func(a *actor) {
		var started latch
		var stop atomic.Bool
		busy := a.spawn(func(a *actor) {
			for started.open(); !stop.Load(); sys.YieldThread() {
				a.ok(a.c.Yield())
			}
		})
		started.wait()
		a.spawnAndBlock(func(*actor) { stop.Store(true) })
		a.await(busy)
	})
}

func TestStealAgainstAwaitInATree(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		var runs [16]int
		var node func(int) func(*actor)
		node = func(n int) func(*actor) {
			return func(a *actor) {
				if runs[n]++; 2*n < len(runs) {
					a.await(a.spawn(node(2*n)), a.spawn(node(2*n+1)))
				}
			}
		}
		node(1)(a)
		for _, n := range runs[1:] {
			a.expect("a task's runs", n, 1)
		}
	})
}

func TestStealFromACarrierThatStoleAndThenBlocked(t *testing.T) {
	scenario(t, []int{2}, func(a *actor) {
		var peerStarted, peerMayEnd, thiefStarted, allRan latch
		var left atomic.Int64
		left.Store(2)
		peer := a.spawn(func(*actor) { peerStarted.open(); peerMayEnd.wait() })
		peerStarted.wait()
		thief := a.spawn(func(a *actor) {
			for thiefStarted.open(); left.Load() > 0 && a.c.fresh.length.Load() == 0; {
				a.do(a.c.WaitEvent(0)) // a turn point that never waits
			}
			peerMayEnd.open()
			allRan.wait()
		})
		thiefStarted.wait()
		last := func(*actor) {
			if left.Add(-1) == 0 {
				allRan.open()
			}
		}
		first, second := a.spawn(last), a.spawn(last)
		allRan.wait()
		a.await(peer, thief, first, second)
	})
}
