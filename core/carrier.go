// Package core is the scheduler: carriers, tasks, waits, and everything that tasks wait for.
//
// An exported method of Carrier that returns a *Fiber is an op. The gate calls it on the thread's
// own stack, and resumes the fiber that it returns, whose Result is then the C call's result.
// All of this package is freestanding Go; docs/design.md says what that allows.
package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
	"ferntask/stacks"
)

// A role is what a carrier's thread is for.
type role uint32

const (
	vacant role = iota // no thread has the record
	hosted             // the program's own thread
	pooled             // one of the pool's
	helper             // runs blocking calls
)

type cacheLine [64]byte

// A Carrier is one thread's scheduler. Records are reused by later threads and never unmapped, so
// any thread may lock or wake one at any time.
type Carrier struct {
	// The gate reads these.
	Current    *Fiber
	Errno      uintptr
	Exceptions uintptr

	// Its thread's alone, and hot.
	ready  fiberQueue
	budget int32  // turn points until the next tick
	admit  uint32 // unstarted tasks that go before the ready ones
	kick   *Carrier
	woken  *Waiter // local waiters with a sink, to deliver once the lock is released

	// Host is the thread's own stack. The core runs just below its saved frame.
	Host Fiber

	holder lock.Holder
	_      cacheLine

	// The lock guards the queues, the tasks whose home this is, and the scopes that its fibers opened.
	lock      lock.Lock
	fresh     taskQueue      // unstarted tasks that any carrier may take
	offered   atomics.Uint32 // the pool knows to look at fresh
	live      atomics.Uint32 // started tasks; written by its thread alone
	bound     taskQueue      // unstarted tasks that must start here
	poked     pokeQueue      // fibers whose cancellation has changed
	accepting bool           // it is in the pool, and takes tasks from others
	_         cacheLine

	// Other threads write these.
	inbox  atomics.Pointer[Waiter] // ended waits, newest first
	mail   atomics.Uint32          // look at what the lock guards
	idling atomics.Uint32          // it has nothing to run, and will see what it is given
	_      cacheLine
	seen   sighting
	_      cacheLine

	// Its thread writes these, and anyone reads them.
	spawned, ended, stolen atomics.Uint64
	role                   atomics.Uint32
	number                 uint32 // its place in the registry

	// Its thread's alone.
	serial, serialLimit uint32
	hostIdentity        uint64
	lastWoken           *Waiter
	watchesStacks       bool
	leaving             bool
	overtaking          overtaking
	pace                pace
	tidying             tidying
	dice                reactor.Dice
	order               []uint32 // scratch for a choice
	gathered            gathering
	rollCall            rollCall
	stacks              stacks.Pool[Fiber]
	spares              spares
	caches              caches
	stepping            stepping
	replay              replay
	sanitizing          sanitizing
	loop                reactor.Loop
	message             message
	io                  carrierIO
	inspection          inspection

	thread     uintptr  // of a pooled carrier or a helper
	nextVacant *Carrier // guarded by lock.Depots
	nextIdle   *Carrier // of a helper; guarded by the backlog's lock
	listedIdle bool
	summoned   bool // the one that helpers.summoning speaks of
}

type spares struct {
	frames  mem.Spares[frame]
	members mem.Spares[member]
	extras  mem.Spares[extra]
	races   mem.Spares[race]
}

const maxThreads = 1 << 16

// registry lists every carrier record. It grows under lock.Depots.
var registry struct {
	count    atomics.Uint32
	vacant   *Carrier
	hosts    atomics.Uint64 // ever attached; gives each an identity
	carriers [maxThreads]atomics.Pointer[Carrier]
}

// eachCarrier yields every record, vacant ones too.
func eachCarrier(yield func(*Carrier) bool) {
	for i := range registry.count.Load() {
		if !yield(registry.carriers[i].Load()) {
			return
		}
	}
}

func newCarrier(r role) (*Carrier, status.Code) {
	lock.Depots.Acquire()
	c, code := registry.vacant, status.OK
	if c != nil {
		registry.vacant = c.nextVacant
	} else {
		c, code = registerCarrier()
	}
	lock.Depots.Release()
	if c == nil {
		return nil, code
	}
	c.Current, c.budget, c.admit, c.pace = &c.Host, turnsPerTick, 0, pace{}
	c.Host.init(c)
	c.hostIdentity = registry.hosts.Add(1)
	c.leaving, c.watchesStacks, c.summoned = false, false, r == helper
	c.role.Store(uint32(r))
	return c, status.OK
}

func registerCarrier() (*Carrier, status.Code) {
	number := registry.count.Load()
	if number == maxThreads {
		return nil, status.Again
	}
	c := mem.Map[Carrier]()
	if c == nil {
		return nil, status.NoMemory
	}
	if number == 0 {
		lock.Enable()
	}
	c.number, c.dice = number, reactor.Dice(number)
	c.holder.Init(number)
	registry.carriers[number].Publish(c)
	registry.count.Publish(number + 1)
	return c, status.OK
}

func (c *Carrier) is(r role) bool { return role(c.role.Load()) == r }

// Attach gives the calling thread's new carrier, or a status. The receiver is a stand-in with only
// the gate's fields, as it is for Detach.
func (standIn *Carrier) Attach() *Fiber {
	c, code := newCarrier(hosted)
	if c == nil {
		return standIn.replyStatus(code)
	}
	c.noteThread()
	c.replayByDefault()
	return standIn.reply(int64(mem.Address(c)))
}

// Detach takes back the carrier of a thread that has left.
func (standIn *Carrier) Detach(c *Carrier) *Fiber {
	c.vacate()
	return standIn.reply(0)
}

func (c *Carrier) vacate() {
	c.leaveReplay()
	c.freeReactors()
	c.leaveIO()
	c.releaseMemory()
	c.Host.releaseMemory()
	c.sanitizing.End()
	c.sanitizing.shown = nil
	c.loop.Close()
	c.endInspection()
	c.role.Store(uint32(vacant))
	lock.Depots.Acquire()
	c.nextVacant, registry.vacant = registry.vacant, c
	lock.Depots.Release()
}

// reply ends an op that never waits.
func (c *Carrier) reply(result int64) *Fiber {
	f := c.Current
	f.Result = result
	return f
}

func (c *Carrier) replyStatus(code status.Code) *Fiber { return c.reply(int64(code)) }

func (c *Carrier) succeed() *Fiber { return c.replyStatus(status.OK) }

func (c *Carrier) replyBool(b bool) *Fiber {
	if b {
		return c.reply(1)
	}
	return c.reply(0)
}

func (c *Carrier) acquire(l *lock.Lock) { l.Acquire(&c.holder) }

// release also does what waking others had to put off.
func (c *Carrier) release(l *lock.Lock) {
	l.Release(&c.holder)
	if c.kick != nil || c.woken != nil {
		c.finishWaking()
	}
}

// An object is a record with a handle and a lock of its own.
type object struct {
	handle.Slot
	lock lock.Lock
}

// enter locks an object that a lookup found, and reports whether it is still the one named.
func (c *Carrier) enter(o *object, id handle.ID) bool {
	c.acquire(&o.lock)
	if o.ID() == id {
		return true
	}
	c.release(&o.lock)
	return false
}

// entersBiased is enter for a record that is biased to this thread. After a test whose name begins
// with "enters" comes ReleaseBiased, whatever the answer; the AtOnce function that it permits does that.
func (c *Carrier) entersBiased(o *object, id handle.ID) bool {
	return o.lock.TryBiased(&c.holder) && o.Is(id)
}

// open names an object whose other fields are set.
func (c *Carrier) open(o *object) *Fiber {
	c.acquire(&o.lock)
	o.lock.Favour(&c.holder)
	id := o.Open()
	c.release(&o.lock)
	return c.reply(int64(id))
}

// store writes an optional result.
func store[T any](to *T, value T) {
	if to != nil {
		*to = value
	}
}
