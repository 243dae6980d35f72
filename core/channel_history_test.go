package core

// Concurrent calls on a channel must look as if each took effect at one moment between its start
// and its end. Porcupine searches for those moments.

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

type callKind string

const (
	sendCall    callKind = "send"
	receiveCall callKind = "receive"
	closeCall   callKind = "close"
	lengthCall  callKind = "length"
	// A send on a rendezvous has two moments: it offers the item, and then finds it taken.
	takenCall callKind = "taken"
)

type call struct {
	kind  callKind
	value int64
	code  status.Code
}

// queueState has an item in each byte.
type queueState struct {
	items  string
	closed bool
}

func (q queueState) after(k call, capacity int) (possible bool, next queueState) {
	item, length := string(rune(k.value)), len(q.items)
	switch {
	case k.code == status.TimedOut:
		return true, q
	case k.code == status.Closed:
		return q.closed && (k.kind == sendCall || length == 0), q
	case k.code == status.Again && k.kind == sendCall:
		return !q.closed && length >= capacity, q
	case k.code == status.Again:
		return !q.closed && length == 0, q
	case k.code != status.OK:
		return false, q
	case k.kind == sendCall:
		return !q.closed && length < max(capacity, 1), queueState{q.items + item, false}
	case k.kind == receiveCall:
		return length > 0 && q.items[:1] == item, queueState{q.items[min(length, 1):], q.closed}
	case k.kind == takenCall:
		return !q.closed && q.items != item, q
	case k.kind == lengthCall:
		return k.value == int64(min(length, capacity)), q
	}
	return true, queueState{q.items, true}
}

func linearizable(history []porcupine.Operation, capacity int) bool {
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return queueState{} },
		Step: func(state, input, _ any) (bool, any) { return state.(queueState).after(input.(call), capacity) },
	}, history)
}

// randomCall sends item, if it sends. Every wait ends, as the channel is closed in the end.
func (a *actor) randomCall(ch handle.ID, item int64) call {
	k := call{kind: sendCall, value: item}
	if chance(2) == 0 {
		k = call{kind: receiveCall}
	}
	form, data := chance(8), bytesOf(&k.value)
	if form == 0 {
		a.ok(a.c.PushTimeout(1 << chance(18)))
		defer func() { a.ok(a.c.PopDeadline()) }()
	}
	switch sends := k.kind == sendCall; {
	case form == 1:
		return call{kind: lengthCall, value: a.do(a.c.ChannelLength(ch))}
	case form == 2 && sends:
		k.code = min(a.try(a.c.TrySend(ch, data, 1)), 0)
	case form == 2:
		k.code = min(a.try(a.c.TryReceive(ch, data, 1)), 0)
	case form == 3 && sends:
		_, k.code = a.choose(sendCase(ch, item))
	case form == 3:
		_, k.code = a.choose(receiveCase(ch, &k.value))
	case sends:
		k.code = a.send(ch, item)
	default:
		k.value, k.code = a.receive(ch)
	}
	return k
}

func TestChannelHistoriesAreLinearizable(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		capacity := []int{0, 0, 1, 2, 100}[chance(5)]
		ch := a.channel(capacity)
		var clock atomic.Int64
		var histories [5][]porcupine.Operation
		record := func(client int, perform func() call) status.Code {
			began := clock.Add(1)
			k := perform()
			operation := porcupine.Operation{ClientId: client, Input: k, Call: began, Return: clock.Add(1)}
			histories[client] = append(histories[client], operation)
			if capacity == 0 && k.kind == sendCall && k.code == status.OK {
				operation.Input = call{kind: takenCall, value: k.value}
				histories[client] = append(histories[client], operation)
			}
			return k.code
		}
		clients := []func(*actor){func(a *actor) {
			a.ok(a.c.Sleep(1 << (14 + chance(8))))
			record(0, func() call { return call{kind: closeCall, code: a.try(a.c.CloseChannel(ch, false))} })
			for code := status.OK; code == status.OK; {
				code = record(0, func() call {
					item, code := a.receive(ch)
					return call{receiveCall, item, code}
				})
			}
		}}
		for client := 1; client < len(histories); client++ {
			clients = append(clients, func(a *actor) {
				a.maybeBias(&channels.Find(ch).lock)
				for i := range 4 {
					record(client, func() call { return a.randomCall(ch, int64(10*client+i)) })
				}
			})
		}
		a.together(clients...)
		a.free(ch)
		if history := slices.Concat(histories[:]...); !linearizable(history, capacity) {
			a.expect(fmt.Sprint("with capacity ", capacity, ", the history"), fmt.Sprintf("%+v", history), "a linearizable one")
		}
	})
}

// It lasts until the lock has changed hands often enough for the threads to try taking turns.
func TestChannelKeepsOrderWhileThreadsTakeTurns(t *testing.T) {
	const items = 100
	scenario(t, []int{0}, func(a *actor) {
		ch := a.channel(1 << chance(5))
		join := a.host(func(a *actor) {
			for i := range int64(items) {
				a.expect("a send", a.send(ch, i), status.OK)
			}
		})
		for i := range int64(items) {
			item, _ := a.receive(ch)
			a.expect("the item", item, i)
		}
		join()
		a.free(ch)
	})
}

func TestChannelIsFreedUnderASender(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		freed := a.channel(4)
		join := a.host(func(a *actor) {
			for range 2 {
				a.expect("a send", a.send(freed, 1), status.OK, status.BadHandle)
			}
		})
		a.dawdle()
		a.free(freed)
		next := a.channel(4)
		join()
		a.expect("the length of the channel that has the same record", a.do(a.c.ChannelLength(next)), int64(0))
		a.free(next)
	})
}

func TestImpossibleHistoriesAreRejected(t *testing.T) {
	for name, calls := range map[string][]call{
		"out of order":        {{sendCall, 1, 0}, {sendCall, 2, 0}, {receiveCall, 2, 0}},
		"received twice":      {{sendCall, 1, 0}, {receiveCall, 1, 0}, {receiveCall, 1, 0}},
		"lost at the close":   {{sendCall, 1, 0}, {closeCall, 0, 0}, {receiveCall, 0, status.Closed}},
		"over capacity":       {{sendCall, 1, 0}, {sendCall, 2, 0}, {sendCall, 3, 0}},
		"sent, yet timed out": {{sendCall, 1, status.TimedOut}, {receiveCall, 1, 0}},
		"never taken":         {{sendCall, 1, 0}, {takenCall, 1, 0}},
	} {
		var history []porcupine.Operation
		for i, k := range calls {
			history = append(history, porcupine.Operation{Input: k, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		if linearizable(history, 2) || !linearizable(history[:len(history)-1], 2) {
			t.Errorf("%s: the last call, and only that, should be impossible", name)
		}
	}
}
