package core

// The harness stands in for the gate and the C glue, and calls the real ops. Each fiber is a
// goroutine, and of a thread's goroutines only one runs at a time.
//
// A scenario holds whatever the order of its threads. It runs on real threads, for the race
// detector, or with the explore tag under package explore.

import (
	"fmt"
	"testing"

	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// An actor is a task or a host, as its own code sees it.
type actor struct {
	*thread
	fiber *Fiber
	turn  chan struct{}
}

type thread struct {
	c      *Carrier
	actors map[*Fiber]*actor
}

// A function is a task's body, or a drop.
type function func(a *actor, arg int64) int64

// functions keeps alive what the core has only the address of. Each thread has its own list, as a
// lock would order the threads for the race detector.
var functions [256][]*function

func (th *thread) address(f function) uintptr {
	functions[th.c.number] = append(functions[th.c.number], &f)
	return mem.Address(&f)
}

func (a *actor) invoke(fn, arg uintptr) int64 { return (*mem.At[function](fn))(a, int64(arg)) }

// do takes what an op has returned, and gives the op's result once it is this actor's turn again.
func (a *actor) do(next *Fiber) int64 {
	if next != a.fiber {
		a.switchTo(next)
		<-a.turn
	}
	return a.fiber.Result
}

func (a *actor) try(next *Fiber) status.Code { return status.Code(a.do(next)) }

func (th *thread) switchTo(f *Fiber) {
	th.c.Current = f
	if f.SP != 0 {
		th.actors[f].turn <- struct{}{}
		return
	}
	a := th.newActor(f)
	go func() {
		result := a.invoke(f.Function, uintptr(f.Result))
		delete(th.actors, f) // to resume it now is to crash, not to hang
		th.switchTo(th.c.Exit(result))
	}()
}

func (th *thread) newActor(f *Fiber) *actor {
	f.SP = 1
	th.actors[f] = &actor{th, f, make(chan struct{}, 1)}
	return th.actors[f]
}

// A latch blocks a whole thread, as a task's own code might.
type latch struct{ word atomics.Uint32 }

func (l *latch) open() {
	l.word.Store(1)
	sys.Rouse(&l.word)
}

func (l *latch) wait() {
	for l.word.Load() == 0 {
		sys.SleepOn(&l.word, 0, 1e12)
	}
	sys.Rouse(&l.word) // the next that waits
}

// inhabit is a thread's whole life.
func inhabit(c *Carrier, body func(*actor)) {
	th := &thread{c: c, actors: map[*Fiber]*actor{}}
	a := th.newActor(&c.Host)
	a.maybeBias(&c.lock)
	body(a)
	errand := mem.New[Errand]()
	for a.do(c.Leave(errand)) != 0 {
		a.invoke(errand.Fn, errand.Arg)
	}
	mem.Free(errand)
	c.vacate()
}

func host(body func(*actor)) {
	c, code := newCarrier(hosted)
	if code != status.OK {
		panic(fmt.Sprint("no carrier: ", code))
	}
	inhabit(c, body)
}

// host starts another of the program's threads. While join waits for its end, this thread's tasks run.
func (a *actor) host(body func(*actor)) (join func()) {
	var ended latch
	returned := a.made(a.c.NewEvent())
	goThread(func() {
		host(func(a *actor) {
			body(a)
			a.ok(a.c.SetEvent(returned, true))
		})
		ended.open()
	})
	return func() {
		a.ok(a.c.WaitEvent(returned))
		a.ok(a.c.FreeEvent(returned))
		ended.wait()
	}
}

// bias uses a lock until it is this thread's, which opens the fast paths and makes others revoke.
func (a *actor) bias(l *lock.Lock) {
	for tries, isBiased := 0, false; tries < 5000 && !isBiased; tries++ {
		if isBiased = l.TryBiased(&a.c.holder); !isBiased {
			l.AcquireSlow(&a.c.holder)
		}
		l.Release(&a.c.holder)
	}
}

func init() {
	watchStacks = func() status.Code { return status.OK }
	startThread = func(c *Carrier) (uintptr, status.Code) {
		ended := mem.New[latch]()
		goThread(func() {
			inhabit(c, func(a *actor) {
				for a.do(c.Serve(mem.Address(ended))) != 0 {
					a.runErrands()
				}
			})
			ended.open()
		})
		return mem.Address(ended), status.OK
	}
	joinThread = func(thread uintptr) {
		if ended := mem.At[latch](thread); ended != nil {
			ended.wait()
			mem.Free(ended)
		}
	}
}

// play runs main as a program's first thread, then shuts the pool down and looks for leaks.
func play(t *testing.T, carriers int, main func(*actor)) {
	crowd = []uint32{1024, 1}[chance(2)]
	host(func(a *actor) {
		a.ok(a.c.SetCarriers(uintptr(carriers)))
		main(a)
		mostlyCalmly(func() {
			if n := a.shutdown(); n.Tasks|n.Handles|n.Stacks|n.IdleStacks|n.Threads != 0 {
				t.Errorf("left after the shutdown: %+v", n)
			}
		})
	})
	clear(functions[:])
}

func (a *actor) shutdown() Counters {
	a.ok(a.c.Shutdown(forever))
	n := Counters{Size: uintptr(mem.SizeOf[Counters]())}
	a.ok(a.c.ReadCounters(&n))
	return n
}

// scenario plays main over and over, with each size of pool.
func scenario(t *testing.T, pools []int, main func(*actor)) {
	for _, carriers := range pools {
		t.Run(fmt.Sprint(carriers, "carriers"), func(t *testing.T) {
			repeat(t, func() { play(t, carriers, main) })
		})
	}
}

var anyPool = []int{0, 1, 3}

func (a *actor) expect(what string, got any, allowed ...any) {
	for _, want := range allowed {
		if got == want {
			return
		}
	}
	// The other threads would most likely hang.
	panic(fmt.Sprintf("%s is %v, not one of %v", what, got, allowed))
}

func (a *actor) ok(next *Fiber) {
	a.expect("the status", a.try(next), status.OK)
}

func (a *actor) made(next *Fiber) handle.ID {
	id := a.do(next)
	if id <= 0 {
		a.expect("the handle", id)
	}
	return handle.ID(id)
}

func (a *actor) runErrands() {
	for errand := (Errand{}); a.do(a.c.NextErrand(&errand)) != 0; {
		a.invoke(errand.Fn, errand.Arg)
	}
}

// task gives the address of a body that returns 42.
func (a *actor) task(body func(*actor)) uintptr {
	return a.address(func(a *actor, _ int64) int64 { body(a); return 42 })
}

func (a *actor) spawn(body func(*actor)) handle.ID { return a.made(a.c.Spawn(a.task(body), 0)) }

func (a *actor) spawnWith(o SpawnOptions, body func(*actor)) handle.ID {
	o.Size = uintptr(mem.SizeOf[SpawnOptions]())
	return a.made(a.c.SpawnWith(a.task(body), 0, &o))
}

func (a *actor) await(ids ...handle.ID) {
	for _, id := range ids {
		var result int64
		a.ok(a.c.Await(id, &result))
		a.expect("the result", result, int64(42))
	}
}

func (a *actor) detach(id handle.ID) status.Code {
	code := min(a.try(a.c.DetachTask(id)), status.OK)
	a.runErrands()
	return code
}

// together runs each body as a task or as a host, by chance, and returns when all have ended.
func (a *actor) together(bodies ...func(*actor)) {
	var tasks []handle.ID
	var hosts []func()
	for _, body := range bodies {
		if chance(2) == 0 {
			tasks = append(tasks, a.spawn(body))
		} else {
			hosts = append(hosts, a.host(body))
		}
	}
	a.await(tasks...)
	for _, join := range hosts {
		join()
	}
}

// dawdle lets a few turns pass, so that tasks are met in every state.
func (a *actor) dawdle() {
	switch chance(4) {
	case 0:
		a.do(a.c.Yield())
	case 1:
		a.do(a.c.Sleep(1 << chance(18)))
	}
}

// maybeEndTurn may make the next turn point give way.
func (a *actor) maybeEndTurn() {
	if chance(2) == 0 {
		a.c.budget = 0
	}
}

func (a *actor) channel(capacity int) handle.ID {
	id := a.made(a.c.NewChannel(8, uintptr(capacity)))
	a.maybeBias(&channels.Find(id).lock)
	return id
}

func (a *actor) free(channels ...handle.ID) {
	for _, id := range channels {
		a.ok(a.c.CloseChannel(id, true))
	}
}

func bytesOf(item *int64) *byte { return &mem.BytesOf(item)[0] }

func (a *actor) send(ch handle.ID, item int64) status.Code {
	return a.try(a.c.Send(ch, bytesOf(&item)))
}

func (a *actor) receive(ch handle.ID) (item int64, code status.Code) {
	code = a.try(a.c.Receive(ch, bytesOf(&item)))
	return item, code
}

// awaitCancellation hangs unless the actor is cancelled.
func (a *actor) awaitCancellation() {
	a.expect("an endless sleep", a.try(a.c.Sleep(forever)), status.Cancelled)
}
