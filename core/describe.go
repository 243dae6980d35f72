package core

// Words for what a fiber waits for.

import (
	"math/bits"

	"ferntask/internal/handle"
	"ferntask/internal/mem"
)

var reasonPhrases = [...]string{
	running:            "is ready",
	sleeping:           "sleeps",
	awaiting:           "awaits",
	watchingTask:       "waits for the end of",
	racing:             "races",
	sending:            "waits to send to",
	receiving:          "waits to receive from",
	locking:            "waits to lock",
	acquiring:          "waits for a permit of",
	awaitingEvent:      "waits for",
	awaitingSignal:     "waits for a signal of",
	choosing:           "chooses:",
	closingScope:       "waits to close",
	awaitingRoom:       "waits for room in",
	blocking:           "waits for the blocking call of",
	reading:            "waits to read from",
	writing:            "waits to write to",
	accepting:          "waits to accept on",
	connecting:         "waits for a name or a connection",
	awaitingDescriptor: "waits for",
	drivingSteps:       "waits for the tokens of",
	serving:            "serves",
	leaving:            "is ending, and waits for its tasks",
	shuttingDown:       "waits for a shutdown",
}

// reasonNouns complete the phrases. Those of the objects with a lock of their own come first.
var reasonNouns = [len(reasonPhrases)]string{
	sending: "channel", receiving: "channel", locking: "mutex", acquiring: "semaphore", awaitingEvent: "event", awaitingSignal: "condition",

	awaiting: "task", watchingTask: "task", blocking: "task", closingScope: "scope", awaitingRoom: "scope",
	reading: "socket", writing: "socket", accepting: "socket", awaitingDescriptor: "descriptor", drivingSteps: "reactor",
}

// mostListed bounds the cases of a choice, and the tasks of a race, that a dump names.
const mostListed = 16

// wait describes a parked fiber, at a standstill.
func (m *message) wait(f *Fiber) {
	m.text(reasonPhrases[f.reason])
	switch f.reason {
	case connecting, serving, leaving, shuttingDown:
		return
	}
	m.byte(' ')
	switch noun := reasonNouns[f.reason]; f.reason {
	case sleeping:
		m.sleep(f)
	case awaiting, watchingTask, blocking:
		m.taskNamed(f.waiter.task.ID())
	case racing:
		for i := range m.listed(len(f.race.entrants)) {
			m.taskNamed(f.race.entrants[i].id)
		}
	case choosing:
		for i := range m.listed(len(f.choice.cases)) {
			m.operation(&f.choice.cases[i])
		}
	case locking:
		m.mutex(f.blocked.mutex)
	case sending, receiving, acquiring, awaitingEvent, awaitingSignal:
		m.handle(noun, mem.Outer[object](f.waiter.guard, uintptr(mem.SizeOf[handle.Slot]())).ID())
	case closingScope:
		m.handle(noun, f.innermost.ID())
	case awaitingRoom:
		m.handle(noun, f.spawning.member.scope.ID())
	case reading, writing, accepting:
		m.socket(f.exchange.socket)
	case awaitingDescriptor:
		m.descriptor(f.foreign.Subject())
	case drivingSteps:
		m.handle(noun, parkedOn(f).ID())
		m.text(", with ")
		m.number(int64(parkedOn(f).Pending()))
		m.text(" pending")
	}
}

// listed yields the first few indices of a list, and writes what goes between and after them.
func (m *message) listed(length int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for i := range min(length, mostListed) {
			if i > 0 {
				m.text(", or ")
			}
			yield(i)
		}
		if length > mostListed {
			m.text(", or ")
			m.number(int64(length - mostListed))
			m.text(" more")
		}
	}
}

func (m *message) operation(k *Case) {
	switch k.Kind {
	case CaseSend:
		m.handle("send to channel", k.Handle)
	case CaseReceive:
		m.handle("receive from channel", k.Handle)
	case CaseDone:
		m.text("the end of ")
		m.taskNamed(k.Handle)
	case CaseFD:
		m.descriptor(int32(k.Handle), k.Events)
	case CaseSocket:
		m.socket(k.Handle)
		m.readiness(k.Events)
	case CaseLock:
		m.text("lock ")
		m.mutex(k.Handle)
	case CaseAcquire:
		m.handle("a permit of semaphore", k.Handle)
	case CaseEvent:
		m.handle("event", k.Handle)
	default:
		m.text("nothing")
	}
}

func (m *message) taskNamed(id handle.ID) {
	if t := tasks.Find(id); t != nil {
		m.task(t)
	} else {
		m.text("a task that has ended")
	}
}

func (m *message) mutex(id handle.ID) {
	m.handle("mutex", id)
	mu := mutexes.Find(id)
	if mu == nil || mu.holder == 0 {
		return
	}
	m.text(", held by ")
	if host := hostKnownAs(mu.holder); host != nil {
		m.thread(host)
	} else {
		m.taskNamed(handle.ID(mu.holder))
	}
}

// hostKnownAs gives the carrier whose own stack has this identity, or nil.
//
//go:norace
func hostKnownAs(identity uint64) *Carrier {
	if identity <= registry.hosts.Load() {
		for i := range registry.count.Load() {
			if c := registry.carriers[i].Load(); !c.is(vacant) && c.hostIdentity == identity {
				return c
			}
		}
	}
	return nil
}

func (m *message) socket(id handle.ID) {
	m.handle("socket", id)
	if s := sockets.Find(id); s != nil {
		m.text(" (descriptor ")
		m.number(int64(s.fd))
		m.byte(')')
	}
}

func (m *message) descriptor(fd int32, events uint32) {
	if fd < 0 {
		m.text("a descriptor that is ready")
		return
	}
	m.text("descriptor ")
	m.number(int64(fd))
	m.readiness(events)
}

func (m *message) readiness(events uint32) {
	switch events {
	case Readable:
		m.text(" to be readable")
	case Writable:
		m.text(" to be writable")
	default:
		m.text(" to be readable or writable")
	}
}

func (m *message) sleep(f *Fiber) {
	until := f.saved[0]
	if until == forever {
		m.text("for ever")
		return
	}
	m.text("for another ")
	m.seconds(until - f.home().loop.Now())
}

// limits tells of a fiber's deadline and cancellation.
func (m *message) limits(f *Fiber) {
	if left := f.deadline - f.home().loop.Now(); left <= 0 {
		m.text("; past its deadline")
	} else if f.deadline != forever {
		m.text("; deadline in ")
		m.seconds(left)
	}
	if f.cancelled.Load() != 0 {
		m.text("; cancelled")
	} else if f.taskCancelled.Load() != 0 {
		m.text("; cancelled, but shielded")
	}
}

func (m *message) seconds(nanoseconds int64) {
	m.thousandths(max(nanoseconds, 0) / 1_000_000)
	m.text(" s")
}

func (m *message) thousandths(n int64) {
	m.number(n / 1000)
	m.byte('.')
	for unit := int64(100); unit > 0; unit /= 10 {
		m.byte('0' + byte(n/unit%10))
	}
}

func (m *message) count(n int64, noun string) {
	m.number(n)
	m.byte(' ')
	if m.text(noun); n != 1 {
		m.byte('s')
	}
}

// handle writes an id as a debugger's print/x does.
func (m *message) handle(noun string, id handle.ID) {
	m.text(noun)
	m.text(" 0x")
	for shift := max(bits.Len64(uint64(id))-1, 0) &^ 3; shift >= 0; shift -= 4 {
		m.byte(hexDigits[id>>shift&15])
	}
}

var roleNames = [...]string{vacant: "thread ", hosted: "host ", pooled: "carrier ", helper: "helper "}

func (m *message) thread(c *Carrier) {
	m.text(roleNames[c.role.Load()])
	m.number(int64(c.number))
}
