package steps

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ferntask/internal/status"
	"ferntask/reactor"
)

func order(kind, step, argument int64) Order {
	return Order{Kind: kind, Step: step, Argument: argument}
}

// A source is completed by hand, and records what it is told.
type source struct {
	reactor.Source
	happened bool // it has a value that has not reached the reactor
	value    int64
	releases int
	lost     bool
}

func (s *source) Stop() (int64, bool) { return s.value, s.happened }

func (s *source) Release(value int64, lost bool) {
	s.releases++
	s.lost = lost && value == s.value
}

// A wait is the model's token.
type wait struct {
	token    reactor.Token // 0 for one that the driver made itself
	step     int64         // -1 if unclaimed
	value    int64
	complete int // when it joined the queue, or 0
	dead     bool
	kept     bool
	inRound  bool
	source   *source
}

// A model is a plain list of waits, beside the driver that must agree with it.
type model struct {
	*testing.T
	*rand.Rand
	d       Driver
	byIndex bool
	waits   []*wait
	clock   int
	last    reactor.Token
	steps   int64
}

func (m *model) find(match func(*wait) bool) *wait {
	if i := slices.IndexFunc(m.waits, match); i >= 0 {
		return m.waits[i]
	}
	return nil
}

func (m *model) finish(w *wait, value int64) {
	m.clock++
	w.value, w.complete, w.dead, w.kept = value, m.clock, false, false
}

func (m *model) add(w *wait) *wait {
	if w.token != 0 {
		if w.token <= m.last {
			m.Fatalf("token %d came after %d", w.token, m.last)
		}
		m.last = w.token
	}
	m.waits = append(m.waits, w)
	return w
}

func (m *model) remove(w *wait, seen bool) {
	m.waits = slices.DeleteFunc(m.waits, func(o *wait) bool { return o == w })
	if s := w.source; s != nil && (s.releases != 1 || s.lost != (s.happened && !seen)) {
		m.Fatalf("source %+v, seen %v", *s, seen)
	}
}

// cut ends a wait early.
func (m *model) cut(w *wait, code status.Code) {
	if w.complete != 0 {
		return
	}
	if w.source != nil && w.source.happened {
		m.finish(w, w.source.value)
	} else {
		m.finish(w, int64(code))
	}
}

func (m *model) obey(want status.Code, o Order) {
	if _, code := m.d.obey([]Order{o}); code != want {
		m.Fatalf("%+v gave %d, want %d", o, code, want)
	}
}

func (m *model) anyToken() reactor.Token {
	if len(m.waits) == 0 || m.IntN(10) == 0 {
		return reactor.Token(m.IntN(2)) << 40
	}
	return m.waits[m.IntN(len(m.waits))].token
}

func (m *model) pending(token reactor.Token) *wait {
	return m.find(func(w *wait) bool { return token != 0 && w.token == token })
}

// yieldFrom gives a run of orders at once, which stops at a step that waits.
func (m *model) yieldFrom(step int64) {
	var orders []Order
	want := -1
	for i := range 6 {
		if orders = append(orders, order(Yield, step, m.Int64())); want >= 0 {
			continue
		}
		if m.find(func(w *wait) bool { return w.step == step }) != nil {
			want = i
		} else {
			m.finish(m.add(&wait{step: step}), orders[i].Argument)
		}
		step = m.Int64N(m.steps)
	}
	if done, code := m.d.obey(orders); want < 0 && code != status.OK || want >= 0 && done != want {
		m.Fatalf("%d orders done with status %d, want %d", done, code, want)
	}
}

func (m *model) startWait(step int64) {
	if m.IntN(8) == 0 {
		m.yieldFrom(step)
		return
	}
	if m.IntN(4) == 0 {
		value := m.Int64()
		m.obey(status.OK, order(Yield, step, value))
		m.finish(m.add(&wait{step: step}), value)
		return
	}
	token := m.anyToken()
	m.obey(status.OK, order(Wait, step, int64(token)))
	switch w := m.pending(token); {
	case token == 0:
		m.finish(m.add(&wait{step: step}), int64(status.BadHandle))
	case w == nil:
		m.add(&wait{step: step, dead: true})
	case w.step >= 0:
		m.finish(m.add(&wait{step: step}), int64(status.Busy))
	default:
		if w.step = step; w.kept {
			m.finish(w, w.value)
		}
	}
}

func (m *model) order() {
	step := m.Int64N(m.steps)
	w := m.find(func(w *wait) bool { return w.step == step })
	if w == nil {
		m.obey(status.OK, order(Deadline+m.Int64N(3), step, 0))
		m.startWait(step)
		return
	}
	switch m.IntN(12) {
	case 0:
		m.obey(status.Invalid, order(m.Int64N(3), step, 0))
	case 1:
		m.obey(status.OK, order(Interrupt, step, 0))
		m.cut(w, status.Cancelled)
	case 2:
		m.obey(status.OK, order(Drop, step, 0))
		m.remove(w, false)
	case 3:
		m.obey(status.OK, order(Deadline, step, math.MaxInt64))
		w.dead = false
	case 4:
		m.obey(status.OK, order(Deadline, step, 1))
		m.d.Loop().Poll()
		m.cut(w, status.TimedOut)
	}
}

func (m *model) withdraw() {
	token := m.anyToken()
	w := m.pending(token)
	if code := m.d.Withdraw(token); (code == status.OK) != (w != nil) {
		m.Fatalf("withdrawing %d gave %d", token, code)
	}
	if w != nil {
		if m.remove(w, false); w.step >= 0 {
			m.add(&wait{step: w.step, dead: true})
		}
	}
}

func (m *model) completed(match func(*wait) bool) []*wait {
	list := slices.DeleteFunc(slices.Clone(m.waits), func(w *wait) bool { return w.complete == 0 || !match(w) })
	slices.SortFunc(list, func(a, b *wait) int { return cmp.Compare(a.complete, b.complete) })
	return list
}

func (m *model) collect() {
	woken := make([]reactor.Woken, 1+m.IntN(1<<m.IntN(7)))
	round := m.completed(func(w *wait) bool { return w.inRound })
	if len(round) == 0 {
		for _, w := range m.completed(func(w *wait) bool { return !w.kept }) {
			if !m.byIndex && len(round) == len(woken) {
				break
			}
			if w.kept = w.step < 0; !w.kept {
				w.inRound = m.byIndex
				round = append(round, w)
			}
		}
	}
	if m.byIndex {
		slices.SortFunc(round, func(a, b *wait) int { return cmp.Compare(a.step, b.step) })
	}
	round = round[:min(len(round), len(woken))]
	want := int64(len(round))
	if want == 0 && m.find(func(w *wait) bool { return w.step >= 0 && !w.dead }) != nil {
		want = int64(status.Again)
	} else if want == 0 && m.find(func(w *wait) bool { return w.step >= 0 }) != nil {
		want = int64(status.Dry)
	}
	if got := m.d.collect(woken); got != want {
		m.Fatalf("Collect gave %d, want %d", got, want)
	}
	for i, w := range round {
		if woken[i] != (reactor.Woken{Step: w.step, Value: w.value}) {
			m.Fatalf("woke %+v, want %+v", woken[i], *w)
		}
		m.remove(w, true)
	}
}

// restart ends the batch, drains a few tokens, and begins another.
func (m *model) restart() {
	m.d.End()
	for _, w := range slices.Clone(m.waits) {
		if w.step >= 0 {
			m.remove(w, false)
		}
	}
	tokens, values := make([]reactor.Token, 3), make([]int64, 3)
	oldest := m.completed(func(*wait) bool { return true })
	oldest = oldest[:min(len(oldest), 3)]
	want := int64(len(oldest))
	if want == 0 && len(m.waits) > 0 {
		want = int64(status.Again)
	}
	if got := m.d.Poll(&tokens[0], &values[0], 3); got != want {
		m.Fatalf("Poll gave %d, want %d", got, want)
	}
	for i, w := range oldest {
		if tokens[i] != w.token || values[i] != w.value {
			m.Fatalf("drained (%d, %d), want %+v", tokens[i], values[i], *w)
		}
		m.remove(w, true)
	}
	flags := m.Uint32N(2) * ByIndex
	m.byIndex = flags != 0
	if m.d.Begin(flags) != status.OK || m.d.Begin(0) != status.Busy {
		m.Fatal("want one driver at a time")
	}
}

func (m *model) act() {
	switch n := m.IntN(200); {
	case n < 20:
		value := m.Int64()
		m.finish(m.add(&wait{token: m.d.Register(value), step: -1}), value)
	case n < 26:
		// Each is earlier than the last, so the lanes run out.
		m.add(&wait{token: m.d.RegisterTimer(math.MaxInt64-int64(m.last), 0), step: -1})
	case n < 40:
		s := &source{value: m.Int64()}
		m.add(&wait{token: m.d.RegisterSource(&s.Source, s), step: -1, source: s})
	case n < 65:
		if w := m.pending(m.anyToken()); w != nil && w.complete == 0 && w.source != nil {
			if w.source.happened = true; m.IntN(3) > 0 {
				w.source.Complete(w.source.value)
				m.finish(w, w.source.value)
			}
		}
	case n < 80:
		m.withdraw()
	case n < 100:
		m.collect()
	case n < 101:
		m.restart()
	default:
		m.order()
	}
	live := 0
	for _, w := range m.waits {
		if !w.dead {
			live++
		}
	}
	if m.d.Pending() != live {
		m.Fatalf("%d pending, want %d", m.d.Pending(), live)
	}
}

func TestDriverMatchesAList(t *testing.T) {
	for seed := range uint64(100) {
		var loop reactor.Loop
		m := &model{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), steps: 1 + int64(seed)}
		m.d.Init(&loop)
		m.restart()
		for range 2000 {
			m.act()
		}
		m.d.Close()
		for len(m.waits) > 0 {
			m.remove(m.waits[0], false)
		}
		if !loop.Quiet() {
			t.Fatalf("seed %d left a timer armed", seed)
		}
	}
}

func TestABadOrderStopsTheList(t *testing.T) {
	for bad, want := range map[Order]status.Code{
		order(Yield, -1, 0): status.Invalid, order(Yield, MaxSteps, 0): status.TooBig, order(Yield, 1<<32, 0): status.TooBig,
		order(Drop+1, 1, 0): status.Invalid, order(-1, 1, 0): status.Invalid, order(Drop+1, 0, 0): status.Invalid,
	} {
		var d Driver
		d.Init(new(reactor.Loop))
		if done, code := d.obey([]Order{order(Yield, 0, 7), bad, order(Yield, 2, 0)}); done != 1 || code != want || d.Pending() != 1 {
			t.Errorf("%+v: %d done, status %d", bad, done, code)
		}
		d.Close()
	}
}
