package core

import (
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

func (a *actor) choose(cases ...Case) (chosen int64, code status.Code) {
	code = a.try(a.c.Choose(&cases[0], uintptr(len(cases)), &chosen))
	return chosen, code
}

func sendCase(ch handle.ID, item int64) Case {
	return Case{Kind: CaseSend, Handle: ch, Data: bytesOf(&item)}
}

func receiveCase(ch handle.ID, item *int64) Case {
	return Case{Kind: CaseReceive, Handle: ch, Data: bytesOf(item)}
}

func TestChooseMeetsAnotherChoiceInOneCase(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		ch := [2]handle.ID{a.channel(0), a.channel(0)}
		if chance(2) == 0 {
			a.free(ch[1])
			ch[1] = ch[0]
		} else {
			defer a.free(ch[1])
		}
		var received [2][3]int64
		side := func(me int) func(*actor) {
			return func(a *actor) {
				for round := range received[me] {
					item := &received[me][round]
					chosen, code := a.choose(sendCase(ch[me], 1), receiveCase(ch[1-me], item))
					a.expect("the choice", code, status.OK)
					a.expect("the item", *item, chosen)
				}
			}
		}
		a.together(side(0), side(1))
		for round := range received[0] {
			a.expect("the count of items moved", received[0][round]+received[1][round], int64(1))
		}
		a.free(ch[0])
	})
}

func TestChoosePerformsOneOfRivalCases(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ch, s, m := a.channel(1), a.made(a.c.NewSemaphore(0)), a.made(a.c.NewMutex())
		var locked latch
		joinHolder := a.host(func(a *actor) {
			a.ok(a.c.Lock(m))
			locked.open()
			a.ok(a.c.Sleep(1 << (14 + chance(10))))
			a.ok(a.c.Unlock(m))
		})
		locked.wait()
		chosen := int64(-1)
		code := a.interrupted(func(a *actor) (code status.Code) {
			chosen, code = a.choose(receiveCase(ch, new(int64)), Case{Kind: CaseAcquire, Handle: s}, Case{Kind: CaseLock, Handle: m})
			a.expect("whether it has the mutex", a.try(a.c.Unlock(m)) == status.OK, chosen == 2)
			return code
		}, func(a *actor) { a.send(ch, 1) }, func(a *actor) { a.ok(a.c.Release(s)) })
		joinHolder()
		a.expect("whether a case was chosen", chosen >= 0, code == status.OK)
		a.expect("what is left", a.do(a.c.ChannelLength(ch)), count(chosen != 0))
		a.expect("whether a permit is left", a.try(a.c.TryAcquire(s)) == status.OK, chosen != 1)
		a.free(ch)
		a.ok(a.c.FreeSemaphore(s))
		a.ok(a.c.FreeMutex(m))
	})
}

func TestChooseAgainstAnEndAnEventAndAFree(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		ch, e, id := a.channel(0), a.made(a.c.NewEvent()), a.spawn((*actor).dawdle)
		a.together(func(a *actor) {
			for range 2 {
				chosen, code := a.choose(receiveCase(ch, new(int64)), Case{Kind: CaseDone, Handle: id}, Case{Kind: CaseEvent, Handle: e})
				a.expect("the choice", code, status.OK, status.Closed, status.BadHandle)
				a.expect("whether the receive succeeded", chosen == 0 && code == status.OK, false)
			}
		}, func(a *actor) {
			a.dawdle()
			a.free(ch)
			a.free(a.channel(0))
		}, func(a *actor) {
			a.await(id)
			a.await(a.spawn(func(a *actor) { a.ok(a.c.SetEvent(e, true)) }))
		})
		a.ok(a.c.FreeEvent(e))
	})
}
