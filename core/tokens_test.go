package core

import (
	"testing"

	"ferntask/internal/handle"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

// settle withdraws a token, or waits for it, with a deadline or without.
func (a *actor) settle(r handle.ID, token reactor.Token) (value int64, delivered bool) {
	switch a.dawdle(); chance(3) {
	case 0:
		a.ok(a.c.WithdrawToken(r, token))
		return 0, false
	case 1:
		a.ok(a.c.SetTokenDeadline(r, token, sys.Now()+1<<chance(18)))
	}
	var got reactor.Token
	a.expect("the count polled", a.do(a.c.PollReactor(r, &got, &value, 1)), int64(1))
	a.expect("the token", got, token)
	return value, value != int64(status.TimedOut)
}

func TestTokenIsCompletedOnceFromElsewhere(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		r := a.made(a.c.NewReactor())
		token := reactor.Token(a.made(a.c.RegisterRemote(r)))
		var codes [2]status.Code
		var joins []func()
		for i := range codes {
			joins = append(joins, a.host(func(a *actor) { codes[i] = a.try(a.c.CompleteRemote(r, token, int64(i))) }))
		}
		value, delivered := a.settle(r, token)
		a.ok(a.c.FreeReactor(r))
		for _, join := range joins {
			join()
		}
		if delivered {
			a.expect("the winner's status", codes[value], status.OK)
			a.expect("the loser's status", codes[1-value], status.BadHandle)
		}
	})
}

func TestTokenThatIsGivenUpTakesNoPermit(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		s, delivered := a.made(a.c.NewSemaphore(0)), false
		a.together(func(a *actor) {
			r := a.made(a.c.NewReactor())
			_, delivered = a.settle(r, reactor.Token(a.made(a.c.RegisterCase(r, &Case{Kind: CaseAcquire, Handle: s}))))
			a.ok(a.c.FreeReactor(r))
		}, func(a *actor) { a.dawdle(); a.ok(a.c.Release(s)) })
		a.expect("whether a permit is left", a.try(a.c.TryAcquire(s)) == status.OK, !delivered)
		a.ok(a.c.FreeSemaphore(s))
	})
}

func TestTokensForReadinessAgainstItsArrival(t *testing.T) {
	scenario(t, []int{0, 2}, func(a *actor) {
		ch := a.channel(0)
		sender := a.spawn(func(a *actor) { a.dawdle(); a.send(ch, 1) })
		a.together(func(a *actor) {
			r := a.made(a.c.NewReactor())
			a.settle(r, reactor.Token(a.made(a.c.RegisterChannel(r, ch, Readable|uint32(chance(2))*Writable))))
			a.ok(a.c.CloseChannel(ch, false))
			a.settle(r, reactor.Token(a.made(a.c.RegisterCase(r, &Case{Kind: CaseDone, Handle: sender}))))
			a.ok(a.c.FreeReactor(r))
		}, func(a *actor) {
			a.await(sender)
			a.await(a.spawn((*actor).dawdle))
		})
		a.free(ch)
	})
}
