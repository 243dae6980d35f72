package core

import (
	"sync/atomic"
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
)

// A family counts the tasks of some scopes that have been spawned and have not ended.
type family struct{ alive atomic.Int64 }

func (f *family) spawn(a *actor, scope handle.ID, body func(*actor)) status.Code {
	code := a.try(a.c.SpawnInScope(scope, a.task(func(a *actor) { body(a); f.alive.Add(-1) }), 0))
	f.alive.Add(count(code == status.OK))
	return code
}

func (a *actor) closeScope(scope handle.ID) status.Code { return a.try(a.c.CloseScope(scope, nil)) }

func TestScopeCascadeReachesEveryDescendant(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		var f family
		nest := func(a *actor) {
			outer, inner := a.made(a.c.OpenScope(0)), a.made(a.c.OpenScope(0))
			f.spawn(a, inner, (*actor).awaitCancellation)
			f.spawn(a, outer, (*actor).dawdle)
			f.spawn(a, outer, (*actor).awaitCancellation)
			a.dawdle()
			a.expect("the inner close", a.closeScope(inner), status.Cancelled)
			a.expect("the outer close", a.closeScope(outer), status.Cancelled)
		}
		scope := a.made(a.c.OpenScope(0))
		f.spawn(a, scope, nest)
		f.spawn(a, scope, (*actor).dawdle)
		f.spawn(a, scope, nest)
		joinCanceller := a.host(func(a *actor) { a.dawdle(); a.ok(a.c.CancelScope(scope)) })
		a.expect("the close", a.closeScope(scope), status.OK)
		a.expect("the count of tasks alive", f.alive.Load(), int64(0))
		joinCanceller()
	})
}

func TestScopeCloseAgainstOtherThreads(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		var f family
		var closed atomic.Bool
		member := func(a *actor) { a.dawdle(); a.expect("whether the scope has closed", closed.Load(), false) }
		scope := a.made(a.c.OpenScope(uintptr(chance(3))))
		f.spawn(a, scope, member)
		joinSpawner := a.host(func(a *actor) {
			for range 2 {
				a.expect("a spawn", f.spawn(a, scope, member), status.OK, status.BadHandle)
			}
		})
		joinCanceller := a.host(func(a *actor) { a.expect("a cancel", a.try(a.c.CancelScope(scope)), status.OK, status.BadHandle) })
		a.dawdle()
		a.expect("the close", a.closeScope(scope), status.OK)
		closed.Store(true)

		// This one has the same record, and is nobody's to cancel.
		next := a.made(a.c.OpenScope(0))
		for range 2 {
			f.spawn(a, next, func(a *actor) { a.dawdle(); a.ok(a.c.Interrupted()) })
		}
		a.expect("the next close", a.closeScope(next), status.OK)
		joinSpawner()
		joinCanceller()
		a.expect("the count of tasks alive", f.alive.Load(), int64(0))
	})
}

func TestScopeKeepsItsLimitAndReportsAThrow(t *testing.T) {
	scenario(t, anyPool, func(a *actor) {
		var f family
		var running atomic.Int64
		scope := a.made(a.c.OpenScope(2))
		for i := range 5 {
			code := f.spawn(a, scope, func(a *actor) {
				a.expect("the count running", running.Add(1), int64(1), int64(2))
				switch a.dawdle(); i {
				case 0:
					a.awaitCancellation()
				case 3:
					a.do(a.c.Throw(9, nil, 0))
				}
				running.Add(-1)
			})
			a.expect("a spawn", code == status.OK || code == status.Cancelled && i == 4, true)
		}
		var thrown int64
		a.expect("the close", a.try(a.c.CloseScope(scope, &thrown)), status.Thrown)
		a.expect("what was thrown", thrown, int64(9))
		a.expect("the count of tasks alive", f.alive.Load(), int64(0))
	})
}

func TestScopeInAShieldIsSpared(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		a.interrupted(func(a *actor) status.Code {
			a.ok(a.c.PushShield())
			scope := a.made(a.c.OpenScope(0))
			new(family).spawn(a, scope, func(a *actor) { a.dawdle(); a.ok(a.c.Yield()) })
			a.expect("the close", a.closeScope(scope), status.OK)
			a.ok(a.c.PopShield())
			return a.try(a.c.Sleep(forever))
		})
	})
}
