package core

// The AtOnce functions, while another thread takes their bias away.

import (
	"slices"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

// plainChannel is biased to this thread, and has its buffer.
func (a *actor) plainChannel(capacity int) (id handle.ID) {
	mostlyCalmly(func() {
		id = a.channel(capacity)
		a.do(a.c.TrySend(id, bytesOf(new(int64)), 1))
		a.do(a.c.TryReceive(id, bytesOf(new(int64)), 1))
		a.bias(&channels.Find(id).lock)
	})
	return id
}

func (a *actor) neighbour(body func(*actor)) handle.ID {
	return a.spawnWith(SpawnOptions{Flags: Stay}, body)
}

func (a *actor) takeAll(ch handle.ID) (items []int64) {
	for item := int64(0); a.do(a.c.TryReceive(ch, bytesOf(&item), 1)) == 1; {
		items = append(items, item)
	}
	return items
}

func TestPlainSenderIsRelievedByItsNeighbour(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		ch := a.plainChannel(chance(3))
		var sent, received, stolen []int64
		sender := a.neighbour(func(a *actor) {
			items, n := []int64{0, 1, 2, 3, 4, 5}, 0
			for n < 3 && a.send(ch, items[n]) == status.OK {
				n++
			}
			more := int64(0)
			if n == 3 {
				a.do(a.c.SendMany(ch, bytesOf(&items[n]), 3, &more))
			}
			sent = items[:n+int(more)]
			a.ok(a.c.CloseChannel(ch, false))
		})
		a.do(a.c.Yield())
		join := a.host(func(a *actor) {
			switch chance(3) {
			case 0:
				a.ok(a.c.Cancel(sender))
			case 1:
				a.ok(a.c.CloseChannel(ch, false))
			default:
				stolen = a.takeAll(ch)
			}
		})
		for item, code := a.receive(ch); code == status.OK; item, code = a.receive(ch) {
			received = append(received, item)
		}
		join()
		a.await(sender)
		a.expect("whether the items came in order", slices.IsSorted(received) && slices.IsSorted(stolen), true)
		a.expect("whether each item sent came once", slices.Equal(sent, slices.Sorted(slices.Values(append(received, stolen...)))), true)
		a.free(ch)
	})
}

func TestPlainSenderIsPassedOverOnceCancelled(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		ch := a.plainChannel(0)
		first := a.neighbour(func(a *actor) { a.expect("the send", a.send(ch, 1), status.Cancelled) })
		second := a.neighbour(func(a *actor) { a.expect("the send", a.send(ch, 2), status.OK) })
		a.do(a.c.Yield())
		a.ok(a.c.Cancel(first))
		item, _ := a.receive(ch)
		a.expect("the item", item, int64(2))
		a.await(first, second)
		a.free(ch)
	})
}

func TestPlainChoiceAgainstAnotherThread(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		in, out := a.plainChannel(chance(2)), a.plainChannel(1)
		var received, sent, theyReceived, theySent int
		chooser := a.neighbour(func(a *actor) {
			for {
				chosen, code := a.choose(receiveCase(in, new(int64)), Case{}, sendCase(out, 1))
				if a.expect("the choice", code, status.OK, status.Closed, status.Cancelled); code != status.OK {
					return
				}
				received, sent = received+int(count(chosen == 0)), sent+int(count(chosen == 2))
			}
		})
		a.do(a.c.Yield()) // its first wait leaves it the waiters that enlistAtOnce needs
		serve := func(a *actor) (received, sent int) {
			return len(a.takeAll(out)), int(count(a.do(a.c.TrySend(in, bytesOf(new(int64)), 1)) == 1))
		}
		join := a.host(func(a *actor) {
			if chance(2) == 0 {
				theyReceived, theySent = serve(a)
			}
			if chance(2) == 0 {
				a.ok(a.c.Cancel(chooser))
			} else {
				a.ok(a.c.CloseChannel(in, false))
			}
		})
		var weReceived, weSent int
		for range 3 {
			r, s := serve(a)
			weReceived, weSent = weReceived+r, weSent+s
			a.do(a.c.Yield())
		}
		join()
		a.await(chooser)
		a.expect("the count sent by the choice", sent, weReceived+theyReceived+len(a.takeAll(out)))
		a.expect("the count sent to the choice", weSent+theySent, received+len(a.takeAll(in)))
		a.free(in, out)
	})
}

func TestPlainChoiceEnlistsAgainstASend(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		ch := [2]handle.ID{a.plainChannel(1), a.plainChannel(1)}
		cases := []Case{receiveCase(ch[0], new(int64)), receiveCase(ch[1], new(int64))}
		a.fiber.choiceFor(cases) // as an earlier wait would have
		which := chance(2)
		var ready latch
		join := a.host(func(a *actor) { ready.open(); a.send(ch[which], 1) })
		mostlyCalmly(ready.wait)
		chosen, _ := a.choose(cases...)
		a.expect("the case", chosen, int64(which))
		join()
		a.free(ch[:]...)
	})
}

func TestPlainChoiceSeesAClose(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		ch := a.plainChannel(1)
		a.ok(a.c.CloseChannel(ch, false))
		_, code := a.choose(sendCase(ch, 1))
		a.expect("the choice", code, status.Closed)
		a.free(ch)
	})
}

func TestPlainSpawnsInAScopeAgainstItsCancellation(t *testing.T) {
	scenario(t, []int{0, 1}, func(a *actor) {
		var f family
		mostlyCalmly(func() {
			// This leaves the carrier spare members, which spawnInScopeAtOnce needs.
			earlier := a.made(a.c.OpenScope(0))
			for range 4 {
				f.spawn(a, earlier, func(*actor) {})
			}
			a.expect("the close", a.closeScope(earlier), status.OK)
			a.bias(&a.c.lock)
		})
		scope := a.made(a.c.OpenScope(0))
		cancel, join := func(a *actor) { a.ok(a.c.CancelScope(scope)) }, func() {}
		if chance(2) == 0 {
			cancel(a)
		} else {
			join = a.host(cancel)
		}
		for range 4 {
			f.spawn(a, scope, (*actor).awaitCancellation)
		}
		a.ok(a.c.PushShield())
		join()
		a.ok(a.c.PopShield())
		a.expect("the close", a.closeScope(scope), status.OK)
		a.expect("the count of tasks alive", f.alive.Load(), int64(0))
	})
}
