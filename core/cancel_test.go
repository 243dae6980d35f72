package core

import (
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// interrupted runs wait in a task that is cancelled, or times out, at some point, beside others.
func (a *actor) interrupted(wait func(*actor) status.Code, others ...func(*actor)) (code status.Code) {
	// The others all act at about one time, most often when the task has parked.
	byDeadline, then := chance(3) == 0, sys.Now()+1<<(13+chance(8))
	id := a.spawn(func(a *actor) {
		if byDeadline {
			a.ok(a.c.PushDeadline(then + 1<<chance(16)))
		}
		code = wait(a)
	})
	if !byDeadline {
		others = append(others, func(a *actor) { a.ok(a.c.Cancel(id)) })
	}
	bodies := []func(*actor){func(a *actor) { a.ok(a.c.WaitDone(id)) }}
	for _, other := range others {
		bodies = append(bodies, func(a *actor) { a.ok(a.c.Sleep(then - sys.Now())); other(a) })
	}
	a.together(bodies...)
	a.await(id)
	a.expect("the wait", code, status.OK, status.Cancelled, status.TimedOut)
	return code
}

func count(happened bool) int64 {
	if happened {
		return 1
	}
	return 0
}

func TestCancelAgainstTheSendThatWouldEndAReceive(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ch := a.channel(1)
		code := a.interrupted(func(a *actor) status.Code {
			item, code := a.receive(ch)
			a.expect("the item", item, 7*count(code == status.OK))
			return code
		}, func(a *actor) { a.send(ch, 7) })
		a.expect("what is left", a.do(a.c.ChannelLength(ch)), count(code != status.OK))
		a.free(ch)
	})
}

func TestCancelAgainstReceivesFromABatch(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ch, items := a.channel(chance(2)), []int64{0, 1, 2}
		var sent, received int64
		a.interrupted(func(a *actor) status.Code {
			defer func() { a.ok(a.c.CloseChannel(ch, false)) }()
			return a.try(a.c.SendMany(ch, bytesOf(&items[0]), 3, &sent))
		}, func(a *actor) {
			for item, code := a.receive(ch); code == status.OK; item, code = a.receive(ch) {
				a.expect("the item", item, received)
				received++
			}
		})
		a.expect("the count received", received, sent)
		a.free(ch)
	})
}

func TestCancelAgainstAPermit(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		s := a.made(a.c.NewSemaphore(0))
		code := a.interrupted(func(a *actor) status.Code { a.maybeEndTurn(); return a.try(a.c.Acquire(s)) },
			func(a *actor) { a.ok(a.c.Release(s)) })
		a.expect("whether a permit is left", a.try(a.c.TryAcquire(s)) == status.OK, code != status.OK)
		a.ok(a.c.FreeSemaphore(s))
	})
}

func TestCancelAgainstAMutexAndASignal(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		m, changed := a.made(a.c.NewMutex()), a.made(a.c.NewCondition())
		inside, ready := 0, false
		locked := func(a *actor, body func() status.Code) status.Code {
			a.maybeEndTurn()
			code := a.try(a.c.Lock(m))
			if code == status.OK {
				inside++
				a.dawdle()
				a.expect("the count of holders", inside, 1)
				inside--
				code = body()
				a.ok(a.c.Unlock(m))
			}
			return code
		}
		// Each waiter that is signalled signals the next, so a signal that is lost leaves one hanging.
		wait := func(a *actor) status.Code {
			return locked(a, func() status.Code {
				for !ready {
					if code := a.try(a.c.WaitCondition(changed, m)); code != status.OK {
						return code
					}
				}
				return a.try(a.c.Signal(changed, false))
			})
		}
		a.interrupted(wait, func(a *actor) { wait(a) }, func(a *actor) {
			locked(a, func() status.Code { ready = true; return a.try(a.c.Signal(changed, false)) })
		})
		a.ok(a.c.FreeCondition(changed))
		a.ok(a.c.FreeMutex(m))
	})
}

func TestCancelAgainstFallingAsleep(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		id := a.spawn((*actor).awaitCancellation)
		var seen latch
		join := a.host(func(a *actor) { a.ok(a.c.Cancel(id)); seen.wait() })
		a.await(id)
		seen.open()
		join()
	})
}

func TestCancelPassesDownAChainOfAwaits(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		parentOf := func(child func(*actor)) func(*actor) {
			return func(a *actor) {
				id := a.spawn(child)
				a.dawdle()
				a.await(id)
			}
		}
		a.interrupted(func(a *actor) status.Code {
			parentOf(parentOf((*actor).awaitCancellation))(a)
			return status.OK
		})
	})
}

func TestCancelIsSeenByEveryLaterSender(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ch := a.channel(0)
		ids := make([]handle.ID, 2)
		for i := range ids {
			ids[i] = a.spawn(func(a *actor) { a.receive(ch) })
		}
		a.dawdle()
		for _, id := range ids {
			a.ok(a.c.Cancel(id))
		}
		a.expect("a send to cancelled receivers", a.try(a.c.TrySend(ch, bytesOf(new(int64)), 1)), status.Again)
		a.await(ids...)
		a.free(ch)
	})
}
