package core

import (
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

func TestWakeTwoThreadsThatTakeTurns(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		there, back := a.channel(1), a.channel(0)
		a.together(func(a *actor) {
			for i := range int64(4) {
				a.expect("a send", a.send(there, i), status.OK)
				item, _ := a.receive(back)
				a.expect("the echo", item, i)
			}
		}, func(a *actor) {
			for range 4 {
				item, _ := a.receive(there)
				a.expect("a send", a.send(back, item), status.OK)
			}
		})
		a.free(there, back)
	})
}

func TestWakeOneThreadFromMany(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		var bodies []func(*actor)
		ch := a.channel(0)
		for range 3 {
			receiver := a.spawnWith(SpawnOptions{Flags: Stay}, func(a *actor) { a.receive(ch) })
			defer a.await(receiver)
			bodies = append(bodies, func(a *actor) { a.send(ch, 1) })
		}
		a.ok(a.c.Yield())
		a.together(bodies...)
		a.free(ch)
	})
}

func TestWakeThePoolForEachTaskHandedOver(t *testing.T) {
	scenario(t, []int{1, 3}, func(a *actor) {
		for range 3 {
			id := a.spawn((*actor).dawdle)
			a.ok(a.c.WaitDone(id))
			a.await(id)
		}
	})
}

func TestWakeHelpersForBlockingCalls(t *testing.T) {
	scenario(t, []int{0, 1}, func(a *actor) {
		call := func(a *actor) {
			for range 2 {
				ran, result := false, int64(0)
				if chance(2) == 0 {
					a.ok(a.c.PushTimeout(1 << chance(20)))
					defer func() { a.ok(a.c.PopDeadline()) }()
				}
				code := a.try(a.c.Blocking(a.task(func(*actor) { ran = true }), 0, &result))
				a.expect("the call", code, status.OK, status.TimedOut)
				a.expect("whether it ran", ran, code == status.OK)
			}
		}
		a.together(call, call)
	})
}

func TestWakeAHelperForEachCallThatBlocks(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		// The second round finds helpers that are idle, or about to be.
		for _, count := range []int{1 + chance(3), 3} {
			begun := make([]latch, count)
			var jobs []handle.ID
			for i := range begun {
				jobs = append(jobs, a.made(a.c.SpawnBlocking(a.task(func(*actor) {
					begun[i].open()
					for other := range begun {
						begun[other].wait()
					}
				}), 0)))
			}
			a.await(jobs...)
		}
	})
}

func TestShutdownAgainstSpawns(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		a.detach(a.spawn((*actor).awaitCancellation))
		joinOther := a.host(func(a *actor) {
			for range 3 {
				id := a.spawn((*actor).dawdle)
				if chance(2) == 0 {
					a.ok(a.c.WaitDone(id))
				}
				a.await(id)
			}
		})
		a.dawdle()
		a.shutdown()
		joinOther()
	})
}

func TestThreadEndsWithTasksLeft(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ended := a.channel(4)
		report := func(a *actor) { a.do(a.c.TrySend(ended, bytesOf(new(int64)), 1)) }
		joinOther := a.host(func(a *actor) {
			a.detach(a.spawnWith(SpawnOptions{Flags: Stay}, func(a *actor) { a.awaitCancellation(); report(a) }))
			a.detach(a.spawn(report))
			a.dawdle()
			a.detach(a.spawn(report))
		})
		for range 3 {
			a.receive(ended)
		}
		joinOther()
		a.free(ended)
	})
}
