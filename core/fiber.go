package core

import (
	"math"

	"ferntask/internal/atomics"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/reactor"
	"ferntask/stacks"
)

const forever = math.MaxInt64

// A Fiber is a stack and what runs on it: a started task, or a host. It never changes carrier, and
// is reused with its stack. Only its carrier's thread touches it, except where a field says otherwise.
type Fiber struct {
	stacks.Context
	next *Fiber // in the ready queue

	// then finishes a wait, inside the core, just before the fiber would resume.
	then continuation
	// These and deadline are the limits in force. Scopes, deadlines and shields change them, and frames remembers how.
	cancelled *atomics.Uint32
	hindered  *atomics.Uint32 // cancelled, or under a deadline a flag that is always set

	reason  reason // why it is parked; running if it is not
	inChain bool   // it may start the tasks that it awaits: its thread will stay until they end
	special bool   // its end needs more than the fast path

	// Guarded by the carrier's lock, as is innermost. The second cache line ends with these, and has
	// all that cancelling touches.
	isPoked       bool
	taskCancelled atomics.Uint32 // read without the lock; 0 while the fiber is idle
	nextPoked     *Fiber
	outermost     *scope

	deadline    int64
	onInterrupt interruptHandler
	task        *Task          // nil for a host
	starter     *Fiber         // the awaiter that started the task, parked until it ends
	closer      *Fiber         // the same, if its scope's close started it
	timer       *reactor.Timer // ownTimer, but see crowd.go
	saved       [2]int64       // for the op in progress, across its wait

	waiter Waiter // on a cache line's boundary, for the sake of wakers on other threads
	out    *int64 // where the op in progress stores its result

	innermost     *scope
	returned      bool // the body has returned, and clean-up runs on the stack
	wakesOnSignal bool // a host whose present wait ends with -EINTR

	yielded   yielded          // in a replay
	sanitized *sanitizer.Stack // nil for a host, and without a sanitizer

	frames   *frame
	depth    int32
	held     int32 // mutexes
	failure  status.Code
	value    int64
	throws   *thrown // by this task
	caught   *thrown // from its last await
	errands  *extra
	onErrand *extra
	locals   []localValue
	choice   *choice
	race     *race
	spawning *Task // not yet open, while its spawn waits for room in a scope
	exchange exchange
	ownTimer reactor.Timer
	foreign  reactor.Watch // of fern_wait_fd
	blocked  blocked
	arrow    atomics.Uint64 // in a trace, what points at its next turn; written by its waker
}

// A continuation gives the fiber to run: f, or another that it has started. Nil if f parked again.
type continuation func(c *Carrier, f *Fiber) *Fiber

func (f *Fiber) init(c *Carrier) {
	f.setLimits(&f.taskCancelled, forever)
	f.inChain, f.failure = true, status.OK
	f.waiter.home, f.waiter.fiber = c, f
	f.timer = &f.ownTimer
	f.timer.Target = (*fiberTimer)(f)
}

func (f *Fiber) setLimits(cancelled *atomics.Uint32, deadline int64) {
	f.cancelled, f.deadline, f.hindered = cancelled, deadline, cancelled
	if deadline != forever {
		f.hindered = &atomics.One
	}
}

// identity is what a mutex knows its holder by.
func (f *Fiber) identity() uint64 {
	if f.task != nil {
		return uint64(f.task.ID())
	}
	return f.home().hostIdentity
}

func (f *Fiber) home() *Carrier { return f.waiter.home }

// stack is not for a host.
func (f *Fiber) stack() *stacks.Stack[Fiber] { return stacks.Of(f) }

// releaseMemory frees what a fiber keeps between uses.
func (f *Fiber) releaseMemory() {
	f.forgetCaught()
	f.freeTimer()
	f.choice.free()
	mem.FreeSlice(f.locals)
	f.choice, f.locals = nil, nil
}

// destroy returns the fiber's stack, and so the fiber, to the OS.
func (f *Fiber) destroy() {
	if f.sanitized != nil {
		f.sanitized.Free()
	}
	f.stack().Destroy()
}

type fiberQueue struct{ head, tail *Fiber }

func (q *fiberQueue) push(f *Fiber) {
	f.next = nil
	if q.head == nil {
		q.head = f
	} else {
		q.tail.next = f
	}
	q.tail = f
}
