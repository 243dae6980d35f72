package core

// Tasks make random calls on shared objects until they are cancelled. Nothing may hang or leak,
// every result is taken or dropped once, and no item or permit is lost.

import (
	"sync/atomic"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

type medley struct {
	root, ch, mutex, semaphore handle.ID
	guarded                    int
	someTask                   atomic.Uint64
	spawns, results, items     atomic.Int64
}

func (m *medley) spawn(a *actor, scope handle.ID) []handle.ID {
	if m.spawns.Add(1) > 10 {
		return nil
	}
	o := SpawnOptions{Size: uintptr(mem.SizeOf[SpawnOptions]()), Scope: scope, Flags: uint64(chance(4)/3) * Stay}
	o.DropResult = a.address(func(*actor, int64) int64 { return m.results.Add(-1) })
	id := a.do(a.c.SpawnWith(a.task(func(a *actor) { m.improvise(a); m.results.Add(1) }), 0, &o))
	if id < 0 {
		a.expect("a failed spawn", status.Code(id), status.Cancelled, status.TimedOut)
		return nil
	}
	m.someTask.Store(uint64(id))
	return []handle.ID{handle.ID(id)}
}

func (m *medley) collect(a *actor, ids []handle.ID) {
	if len(ids) > 1 {
		a.ok(a.c.Race(&ids[0], uintptr(len(ids)), nil, nil, false))
		a.runErrands()
	} else {
		a.await(ids...)
	}
	m.results.Add(-count(len(ids) > 0))
}

func (m *medley) improvise(a *actor) {
	for range 4 {
		m.call(a)
	}
}

func (m *medley) call(a *actor) {
	switch chance(13) {
	case 0:
		m.items.Add(count(a.send(m.ch, 1) == status.OK))
	case 1:
		item, _ := a.receive(m.ch)
		m.items.Add(-item)
	case 2:
		var item int64
		chosen, _ := a.choose(sendCase(m.ch, 1), receiveCase(m.ch, &item), Case{Kind: CaseDone, Handle: handle.ID(m.someTask.Load())})
		m.items.Add(count(chosen == 0) - item)
	case 3:
		if a.try(a.c.Lock(m.mutex)) == status.OK {
			m.guarded++
			a.dawdle()
			a.ok(a.c.Unlock(m.mutex))
		}
	case 4:
		if a.try(a.c.Acquire(m.semaphore)) == status.OK {
			m.call(a)
			a.ok(a.c.Release(m.semaphore))
		}
	case 5:
		a.do(a.c.Cancel(handle.ID(m.someTask.Load())))
	case 6:
		a.ok(a.c.PushTimeout(1 << chance(20)))
		m.call(a)
		a.ok(a.c.PopDeadline())
	case 7:
		ids := m.spawn(a, 0)
		m.call(a)
		m.collect(a, ids)
	case 8:
		m.collect(a, append(m.spawn(a, 0), m.spawn(a, m.root)...))
	case 9:
		for _, id := range m.spawn(a, m.root) {
			a.dawdle()
			a.expect("a detach", a.detach(id), status.OK)
		}
	case 10:
		scope := a.made(a.c.OpenScope(uintptr(chance(2))))
		ids := append(m.spawn(a, scope), m.spawn(a, scope)...)
		a.expect("a close", a.closeScope(scope), status.OK, status.Cancelled, status.TimedOut)
		m.collect(a, ids)
	case 11:
		child := a.spawn((*actor).dawdle)
		a.do(a.c.WaitDone(handle.ID(m.someTask.Load())))
		a.await(child)
	default:
		a.await(a.spawn(func(*actor) {}))
	}
}

func TestMedleyOfCalls(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		m := medley{ch: a.channel(chance(2)), mutex: a.made(a.c.NewMutex()), semaphore: a.made(a.c.NewSemaphore(1))}
		a.maybeBias(&mutexes.Find(m.mutex).lock)
		a.maybeBias(&semaphores.Find(m.semaphore).lock)
		m.root = a.made(a.c.OpenScope(0))
		for range 3 {
			for _, id := range m.spawn(a, m.root) {
				a.detach(id)
			}
		}
		a.ok(a.c.Sleep(1 << (16 + chance(8))))
		a.ok(a.c.CancelScope(m.root))
		a.expect("the close", a.closeScope(m.root), status.OK)
		a.expect("the count of results neither taken nor dropped", m.results.Load(), int64(0))
		a.expect("the count of items", a.do(a.c.ChannelLength(m.ch)), m.items.Load())
		a.ok(a.c.TryAcquire(m.semaphore))
		a.ok(a.c.FreeSemaphore(m.semaphore))
		a.ok(a.c.FreeMutex(m.mutex))
		a.free(m.ch)
	})
}
