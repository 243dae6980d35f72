package core

import (
	"slices"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

func TestCrowdIsCancelledFromAnotherThread(t *testing.T) {
	scenario(t, []int{0, 1}, func(a *actor) {
		// Two cancellers, so that pokes arrive while an earlier lot is being served.
		var f family
		scope := a.made(a.c.OpenScope(0))
		var last handle.ID
		mostlyCalmly(func() {
			last = a.spawnWith(SpawnOptions{Scope: scope}, (*actor).awaitCancellation)
			for range flockSize - 2 + chance(4) {
				f.spawn(a, scope, (*actor).awaitCancellation)
			}
			a.do(a.c.Yield())
		})
		joinOne := a.host(func(a *actor) { a.ok(a.c.Cancel(last)) })
		joinAll := a.host(func(a *actor) { a.ok(a.c.CancelScope(scope)) })
		a.expect("the close", a.closeScope(scope), status.OK)
		a.expect("the count of tasks alive", f.alive.Load(), int64(0))
		joinOne()
		joinAll()
		a.await(last)
	})
}

func TestCrowdSleepsInOrder(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		var ids []handle.ID
		var woken []int64
		start := sys.Now() + 200_000
		for range flockSize + 4 {
			when := start + int64(chance(1<<chance(17)))
			ids = append(ids, a.spawn(func(a *actor) {
				a.ok(a.c.PushDeadline(when))
				early := sys.Now() < when
				a.expect("an endless sleep", a.try(a.c.Sleep(forever)), status.TimedOut)
				a.expect("whether its time has come", sys.Now() >= when, true)
				if early {
					woken = append(woken, when)
				}
			}))
		}
		a.do(a.c.Yield())
		allParked := sys.Now() < start
		a.await(ids...)
		a.expect("whether they woke in order", !allParked || slices.IsSorted(woken), true)
	})
}

func TestCrowdPrefetchesCoverTheFieldsInUse(t *testing.T) {
	var f Fiber
	offset := func(address uintptr) int { return int(address - mem.Address(&f)) }
	for name, holds := range map[string]bool{
		"a cascade": offset(mem.Address(&f.isPoked)) >= markedFrom && offset(mem.Address(&f.outermost)) < markedTo,
		"a start":   offset(mem.Address(&f.saved[1])) < startedSize,
		"a sleep":   offset(mem.Address(&f.waiter.home)) < sleeperSize,
		"a wait":    offset(mem.Address(&f.waiter))%64 == 0 && offset(mem.Address(&f.out)) < waiterSize,
	} {
		if !holds {
			t.Errorf("the fields of Fiber that %s uses have moved", name)
		}
	}
}
