package core

import (
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

func TestFinishAgainstAwaitAndWatchers(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		// A first task leaves a stack in the pool, which the fast paths need.
		a.await(a.spawn(func(*actor) {}))
		ended := false
		id := a.spawn(func(a *actor) { a.dawdle(); ended = true })
		watch := func(a *actor) {
			if a.do(a.c.IsAlive(id)) == 0 {
				a.expect("whether it has ended", ended, true)
			}
			a.expect("a wait for the end", a.try(a.c.WaitDone(id)), status.OK, status.BadHandle)
			a.expect("whether it has ended", ended, true)
			a.expect("whether it is alive", a.do(a.c.IsAlive(id)), int64(0))
		}
		var watchers []func()
		for range chance(3) {
			watchers = append(watchers, a.host(watch))
		}
		neighbour := a.spawnWith(SpawnOptions{Flags: Stay}, watch)
		a.await(id, neighbour)
		a.expect("whether it has ended", ended, true)
		for _, join := range watchers {
			join()
		}
	})
}

func TestFinishAgainstRivalsForTheResult(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		taken := a.channel(4)
		take := func(a *actor, result int64) int64 { return a.do(a.c.TrySend(taken, bytesOf(&result), 1)) }
		id := a.spawnWith(SpawnOptions{DropResult: a.address(take)}, (*actor).dawdle)
		rival := func(a *actor) {
			a.dawdle()
			code, result := status.OK, int64(0)
			if chance(2) == 0 {
				code = a.detach(id)
			} else if code = a.try(a.c.Await(id, &result)); code == status.OK {
				take(a, result)
			}
			a.expect("a claim", code, status.OK, status.Busy, status.BadHandle)
		}
		a.together(rival, rival)
		result, _ := a.receive(taken)
		a.expect("the result", result, int64(42))
		a.shutdown()
		a.expect("the count of further results", a.do(a.c.ChannelLength(taken)), int64(0))
		a.free(taken)
	})
}

func TestFinishAgainstAStaleHandle(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		first := a.spawn(func(*actor) {})
		joinOther := a.host(func(a *actor) {
			a.expect("a cancel", a.try(a.c.Cancel(first)), status.OK, status.BadHandle)
		})
		a.await(first)
		for range 4 {
			a.await(a.spawn(func(a *actor) { a.ok(a.c.Interrupted()) }))
		}
		joinOther()
	})
}

func TestFinishInARace(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		dropped := 0
		options := SpawnOptions{DropResult: a.address(func(*actor, int64) int64 { dropped++; return 0 })}
		ids := []handle.ID{
			a.spawnWith(options, (*actor).awaitCancellation),
			a.spawnWith(options, (*actor).dawdle),
			a.spawnWith(options, (*actor).dawdle),
		}
		var winner, result int64
		a.dawdle()
		a.ok(a.c.Race(&ids[0], 3, &winner, &result, false))
		a.runErrands()
		a.expect("the winner", winner, int64(1), int64(2))
		a.expect("the result", result, int64(42))
		a.expect("the count of drops", dropped, 2)
	})
}
