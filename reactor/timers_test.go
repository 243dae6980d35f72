package reactor

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type callback func()

func (c callback) Expired() { c() }

// The model is a list in order of arming, which a stable sort puts in order of firing.
func TestWheelMatchesASortedList(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		span := func() int64 { return random.Int64N(1 << random.IntN(10+int(seed%45))) }
		var w wheel
		var timers [100]Timer
		var model, fired []*Timer
		now := 1<<55 + span()
		w.restart(now - span())
		for range 1000 {
			timer := &timers[random.IntN(len(timers))]
			if timer.Armed() {
				w.disarm(timer)
				model = slices.DeleteFunc(model, func(m *Timer) bool { return m == timer })
			}
			if random.IntN(4) > 0 {
				when := []int64{now + span(), now + span(), now - span(), now&^0xfffff + 1<<20, math.MaxInt64}[random.IntN(5)]
				timer.Target = callback(func() { fired = append(fired, timer) })
				w.arm(timer, when)
				model = append(model, timer)
			}
			if random.IntN(8) > 0 {
				continue
			}
			slices.SortStableFunc(model, func(a, b *Timer) int { return cmp.Compare(a.when, b.when) })
			if len(model) > 0 && max(w.alarm(), w.earliest) > model[0].when {
				t.Fatalf("seed %d: would sleep past %d", seed, model[0].when)
			}
			now += span()
			fired = nil
			for seed%2 == 0 && w.due(now) {
				before, limit := len(fired), 1+random.IntN(3)
				if w.expireSome(now, limit); len(fired)-before > limit {
					t.Fatalf("seed %d: fired %d timers, with a limit of %d", seed, len(fired)-before, limit)
				}
			}
			w.expire(now)
			due := 0
			for due < len(model) && model[due].when <= now {
				due++
			}
			if !slices.Equal(fired, model[:due]) {
				t.Fatalf("seed %d: fired %d timers, want %d in order", seed, len(fired), due)
			}
			if model = model[due:]; w.count != len(model) || w.alarm() <= now {
				t.Fatalf("seed %d: %d armed, want %d; alarm in %d", seed, w.count, len(model), w.alarm()-now)
			}
		}
	}
}

func TestCrowdedTicksAreNeitherEarlyNorLate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var w wheel
	now := int64(0)
	w.restart(now)
	timers := make([]Timer, 100_000)
	for i := range timers {
		timer := &timers[i]
		timer.Target = callback(func() {
			if timer.when != now {
				t.Fatalf("the timer for %d fired at %d", timer.when, now)
			}
		})
		w.arm(timer, 1+random.Int64N(50_000_000))
	}
	for w.count > 0 {
		now = w.alarm()
		w.expire(now)
	}
}

func TestATargetThatRearmsInThePastDoesNotTrapExpire(t *testing.T) {
	var w wheel
	var timer, victim Timer
	calls := 0
	timer.Target = callback(func() {
		calls++
		w.disarm(&victim)
		w.arm(&timer, 0)
	})
	w.arm(&timer, 5)
	w.arm(&victim, 5)
	w.expire(10)
	if calls != 1 || !timer.Armed() || victim.Armed() {
		t.Fatalf("%d calls", calls)
	}
}
