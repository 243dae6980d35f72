//go:build explore

// Package explore runs threads one at a time, in an order that a seed decides.
//
// Under the explore tag, packages atomics and sys come here for every atomic step, spin, futex and
// look at the clock, so the code under test is the real code. Time is simulated. A run fails if its
// threads all wait for something that does not come, which is how a lost wake-up shows.
//
// Memory is x86-64's: see memory.go. Under the race detector it is arm64's, where every operation of
// package atomics is sequentially consistent and only plain accesses can go wrong. The detector is
// told nothing of the switches here, so it reports each plain access that the code leaves unordered.
// That is why this package's functions are marked norace, and keep to arrays.
package explore

import (
	"math"
	"unsafe"
)

const (
	maxThreads = 32
	never      = math.MaxInt64
	// A run has hung once all its threads have slept this long. It is less than the core's period
	// for tidying, whose timer would otherwise make up for a lost wake-up.
	patience = 100_000_000
	maxSteps = 5_000_000
	quantum  = 64 // steps, after which another thread may have a turn
)

type thread struct {
	turn   chan struct{}
	ended  bool
	wakeAt int64          // it can run from then on
	word   unsafe.Pointer // the futex that it sleeps on, if any
	calm   bool
	stores storeBuffer
}

// world is the run in progress.
var world struct {
	threads [maxThreads]thread
	count   int
	running *thread // nil between runs
	random  uint64
	steps   int
	now     int64 // keeps rising from run to run
	slept   int64

	// Each run has its own temper. Odds are one in so many.
	stepTime               int64
	switchOdds, commitOdds int
	stallBits              int
	visits                 [1 << 13]uint16 // by site
}

// Intn gives the run's next random number below n.
//
//go:norace
func Intn(n int) int {
	world.random = world.random*6364136223846793005 + 1442695040888963407
	return int(world.random >> 32 * uint64(n) >> 32)
}

// run calls main as the first thread, which must join all that it starts.
//
//go:norace
func run(seed uint64, main func()) {
	w := &world
	w.random, w.count, w.steps, w.slept = seed*0x9e3779b97f4a7c15, 0, 0, 0
	w.stepTime, w.visits = 16<<Intn(6), [len(w.visits)]uint16{}
	w.switchOdds, w.commitOdds, w.stallBits = 4<<Intn(6), 4<<Intn(12), 4+Intn(10)
	w.running = newThread()
	main()
	Fence()
	for i := 1; i < w.count; i++ {
		for !w.threads[i].ended {
			Spin(1000)
		}
	}
	w.running = nil
}

//go:norace
func newThread() *thread {
	t := &world.threads[world.count]
	world.count++
	if t.turn == nil {
		t.turn = make(chan struct{}, 1)
	}
	t.ended, t.wakeAt, t.word, t.calm = false, 0, nil, false
	return t
}

// Go starts a thread. It may pass from goroutine to goroutine, as long as one runs at a time.
//
//go:norace
func Go(body func()) {
	Fence()
	go live(newThread(), body)
}

//go:norace
func live(t *thread, body func()) {
	awaitTurn(t)
	body()
	Fence()
	t.ended = true
	giveTurn(pick())
}

// Calmly runs what a test is not about, with no switch unless it waits.
//
//go:norace
func Calmly(work func()) {
	t := world.running
	t.calm = true
	work()
	t.calm = false
}

// site hashes the caller's last few return addresses, at a hundredth of the price of runtime.Callers.
func site() uint64

// step comes before each access to shared memory. The thread may stall there, for a short time or a
// long one. Faults hide in code that seldom runs, so the chance falls with each visit to the same site.
//
//go:norace
func step(t *thread) {
	w := &world
	if w.steps++; w.steps > maxSteps {
		fail("the threads spin without end")
	}
	if t.calm {
		return
	}
	w.now += w.stepTime
	if Intn(w.commitOdds) == 0 {
		commitAny()
	}
	visits := &w.visits[site()*0x9e3779b97f4a7c15>>32%uint64(len(w.visits))]
	*visits = min(*visits+1, 1<<10)
	if Intn(w.switchOdds*int(*visits)) == 0 {
		t.wakeAt = w.now + w.stepTime*int64(Intn(1<<min(Intn(2*w.stallBits), w.stallBits)))
		reschedule(t)
	} else if w.steps%quantum == 0 {
		reschedule(t)
	}
	if tracing {
		trace(t)
	}
}

//go:norace
func reschedule(t *thread) {
	if next := pick(); next != t {
		giveTurn(next)
		awaitTurn(t)
	}
}

// pick chooses among the threads that can run. If none can, it moves the clock on.
//
//go:norace
func pick() *thread {
	w := &world
	var chosen, soonest *thread
	candidates, allSleep := 0, true
	for i := range w.count {
		t := &w.threads[i]
		if t.ended {
			continue
		}
		if t.wakeAt <= w.now {
			if candidates++; Intn(candidates) == 0 {
				chosen = t
			}
		} else if soonest == nil || t.wakeAt < soonest.wakeAt {
			soonest = t
		}
		allSleep = allSleep && t.word != nil
	}
	if chosen == nil {
		chosen = soonest
		if allSleep {
			if w.slept += chosen.wakeAt - w.now; w.slept > patience {
				fail("every thread sleeps: a deadlock, or a lost wake-up")
			}
		}
		w.now = chosen.wakeAt
	}
	w.running = chosen
	return chosen
}

//go:norace
func giveTurn(t *thread) {
	hideFromDetector()
	t.turn <- struct{}{}
	showToDetector()
}

//go:norace
func awaitTurn(t *thread) {
	hideFromDetector()
	<-t.turn
	showToDetector()
}

// Now reads the simulated clock.
//
//go:norace
func Now() int64 {
	world.now++
	return world.now
}

// Spin is one turn of a loop that waits for another thread.
//
//go:norace
func Spin(duration int64) {
	if t := world.running; t != nil {
		world.now += duration + world.stepTime
		step(t)
		if t.calm || duration >= 1000 {
			commitAny()
			reschedule(t)
		}
	}
}

// Sleep is a futex wait.
//
//go:norace
func Sleep(word *uint32, value uint32, timeout int64) {
	t := world.running
	Fence()
	if *word == value {
		t.word, t.wakeAt = unsafe.Pointer(word), world.now+min(timeout, never-world.now)
		reschedule(t)
		t.word = nil
	}
}

// Rouse is a futex wake.
//
//go:norace
func Rouse(word *uint32) {
	Fence()
	for i := range world.count {
		if t := &world.threads[i]; t.word == unsafe.Pointer(word) {
			t.word, t.wakeAt = nil, 0
			return
		}
	}
}

// Idle lets time pass with the calling thread away, and does not count it towards a hang.
//
//go:norace
func Idle(duration int64) {
	t := world.running
	Fence()
	t.wakeAt = world.now + duration
	reschedule(t)
}
