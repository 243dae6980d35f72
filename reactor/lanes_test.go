package reactor

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"ferntask/internal/status"
)

type plannedTimer struct {
	token       Token
	when, value int64
}

// With few durations every timer is in a lane. With many, lanes and the wheel must agree on one order.
func TestTimerTokensCompleteInOrderOfDeadline(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var loop Loop
		var r Reactor
		loop.SetClock(1 << 40)
		r.Init(&loop)
		planned := map[Token]plannedTimer{}
		byDeadline := func() []plannedTimer {
			return slices.SortedFunc(maps.Values(planned), func(a, b plannedTimer) int {
				return cmp.Or(cmp.Compare(a.when, b.when), cmp.Compare(a.token, b.token))
			})
		}
		for turn := range int64(600) {
			switch n, now := random.IntN(20), loop.Now(); {
			case n < 10:
				for range 1 + random.IntN(3) {
					when := now + (1+random.Int64N(1+int64(seed*seed)))*600_000/int64(1+seed)*1000
					token := r.RegisterTimer(when, turn)
					planned[token] = plannedTimer{token, when, turn}
				}
			case n < 16 && len(planned) > 0:
				p := byDeadline()[random.IntN(len(planned))/(1+random.IntN(8))]
				if n < 14 {
					if _, code := r.Retract(p.token); code != status.Cancelled {
						t.Fatalf("seed %d: retracting gave %d", seed, code)
					}
					delete(planned, p.token)
					break
				}
				// The last digits keep it from tying, for which the order of arming would count.
				when := now + random.Int64N(2*(p.when-now)/1000+1)*1000 + 1 + turn
				if r.SetDeadline(p.token, when); when < p.when {
					planned[p.token] = plannedTimer{p.token, when, int64(status.TimedOut)}
				}
			case n == 16:
				by := (random.Int64N(2e6) - 1e6) * 1000
				loop.SetClock(now + by)
				for _, p := range planned {
					planned[p.token] = plannedTimer{p.token, p.when + by, p.value}
				}
			default:
				now += random.Int64N(300_000) * 1000
				loop.Postpone(seed%2 == 0)
				for loop.Advance(now); loop.Behind(loop.Horizon()); {
					loop.CatchUp(loop.Horizon(), 1+random.IntN(2))
				}
				due := slices.DeleteFunc(byDeadline(), func(p plannedTimer) bool { return p.when > now })
				tokens, values := make([]Token, len(due)+1), make([]int64, len(due)+1)
				if got := r.Drain(tokens, values); got != len(due) {
					t.Fatalf("seed %d: %d completed, want %d", seed, got, len(due))
				}
				for i, p := range due {
					if delete(planned, p.token); tokens[i] != p.token || values[i] != p.value {
						t.Fatalf("seed %d: drained (%d, %d), want %+v", seed, tokens[i], values[i], p)
					}
				}
			}
			if r.Pending() != len(planned) || loop.Quiet() != (len(planned) == 0) {
				t.Fatalf("seed %d: %d pending, want %d; quiet is %v", seed, r.Pending(), len(planned), loop.Quiet())
			}
		}
		if r.Close(); !loop.Quiet() {
			t.Fatalf("seed %d left a timer armed", seed)
		}
	}
}
