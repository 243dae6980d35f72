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

func TestCatchUpGetsPastReactorsWhoseTimersTie(t *testing.T) {
	const when = 1<<40 + 1000
	var loop Loop
	var reactors [5]Reactor
	loop.SetClock(1 << 40)
	for i := range reactors {
		reactors[i].Init(&loop)
		defer reactors[i].Close()
		reactors[i].RegisterTimer(when, 0)
	}
	loop.Postpone(true)
	loop.Advance(when)
	for turns := 0; loop.Behind(when); turns++ {
		if loop.CatchUp(when, 2); turns == len(reactors) {
			t.Fatal("it never catches up")
		}
	}
	for i := range reactors {
		if !reactors[i].HasCompletions() {
			t.Errorf("reactor %d has no completion", i)
		}
	}
}

func TestCloseLeavesNothingArmedInTheMiddleOfATie(t *testing.T) {
	const when = 1<<40 + 1000
	var loop Loop
	var r Reactor
	loop.SetClock(1 << 40)
	r.Init(&loop)
	first := r.RegisterTimer(when-1, 0)
	r.RegisterTimer(when, 0)
	r.SetDeadline(r.RegisterTimer(when+1, 0), when)
	r.Withdraw(first) // so the lanes' timer is now behind that deadline, which delivers the lane
	loop.Postpone(true)
	loop.Advance(when)
	loop.CatchUp(when, 1)
	if r.Close(); !loop.Quiet() {
		t.Error("a freed timer is still armed")
	}
}

// A witness adds its name to a log when it is called, as a listener or as a timer's target.
type witness struct {
	log  *string
	name string
}

func (w witness) Changed() { *w.log += w.name }
func (w witness) Expired() { w.Changed() }

// Or a task would time out, on a thread that is late, though its token was due before its deadline.
func TestListenersHearOfTimersInOrderWithTheLoopsOthers(t *testing.T) {
	const start = 1 << 40
	var loop Loop
	var reactors [2]Reactor
	var log string
	loop.SetClock(start)
	for i := range reactors {
		r := &reactors[i]
		r.Init(&loop)
		defer r.Close()
		r.RegisterTimer(start+1+int64(i), 0)
		r.Listen(witness{&log, "ab"[i : i+1]})
	}
	loop.Arm(&Timer{Target: witness{&log, "c"}}, start+3)
	if loop.Advance(start + 3); log != "abc" {
		t.Errorf("the order was %q", log)
	}
}
