// Package reactor holds a thread's timers and poller, and the tokens that name waits on them.
// It knows nothing of tasks.
package reactor

import (
	"ferntask/internal/atomics"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Loop is where one thread waits. Its zero value is ready, and holds nothing of the OS's.
//
// Invariants:
//   - Only Wake, Asleep and Polls may be called from another thread.
//   - Targets are called only from Check, Poll and Wait. They may arm, disarm, watch and unwatch.
//   - No wake-up is lost. The sleeper calls PrepareWait, looks for work again, then calls Wait or
//     CancelWait. The waker publishes its work with a sequentially consistent write, then calls Wake.
//   - A waker uses poller only if it took state from inPoller, and counts itself in wakers meanwhile.
type Loop struct {
	watches  watches
	poller   poller // nil until a descriptor is watched
	lastPoll int64
	virtual  virtualClock
	ceiling  ceiling
	overdue  *lanes // during fire
	wheel    wheel

	postponing bool

	subscriptions subscriptions

	// Shared with other threads, and so kept away from the fields above.
	state  atomics.Uint32
	wakers atomics.Uint32
	polls  atomics.Uint64
}

// The values of Loop.state.
const (
	awake    = iota
	drowsy   // after PrepareWait, and while asleep on the futex
	inPoller // asleep in the poller
	woken    // Wake has been called, and the wait has yet to end
)

const (
	preciseSleep = 50_000_000 // the kernel lets a longer poll overrun by up to 0.5%, so end it early
	longestSleep = 24 * 3600 * 1e9
)

// Quiet reports that no timer is armed and nothing is watched.
func (l *Loop) Quiet() bool { return l.wheel.count|l.awaited() == 0 }

func (l *Loop) awaited() int { return l.watches.count + l.subscriptions.count }

func (l *Loop) polling() bool { return l.awaited() > 0 && l.poller != nil }

// Arm makes t expire at when, on the clock of Now, in place of any earlier deadline.
func (l *Loop) Arm(t *Timer, when int64) {
	l.Disarm(t)
	if l.wheel.count == 0 && l.wheel.floor == 0 {
		// A time long past does no harm: the timer starts on a far level, and moves once.
		now := l.virtual.now
		if now == 0 {
			now = l.ceiling.recent()
		}
		l.wheel.restart(now)
	}
	l.wheel.arm(t, when)
}

// Disarm does nothing to a timer that is not armed.
func (l *Loop) Disarm(t *Timer) {
	if t.Armed() {
		l.wheel.disarm(t)
	}
}

// Check fires due timers, and polls descriptors unless it has just done so. It never blocks.
func (l *Loop) Check() { l.look(pollInterval) }

// Poll fires due timers, and reports every descriptor that is ready. It never blocks.
func (l *Loop) Poll() { l.look(0) }

func (l *Loop) look(interval int64) {
	// Under a virtual clock, nothing may happen just because real time has passed.
	if l.virtual.now != 0 && interval != 0 {
		l.fire(l.virtual.now)
		return
	}
	if l.virtual.now == 0 && l.awaited() == 0 && (l.wheel.count == 0 || l.wheel.earliest > sys.CoarseNow()+sys.CoarseLag) {
		return
	}
	now := sys.Now()
	if l.polling() && now-l.lastPoll >= interval {
		// The poller reports in turn, so no descriptor comes twice before each has come once.
		for left := len(l.watches.byFD) + len(l.subscriptions.byFD); left >= 0; left -= eventsPerPoll {
			events, _ := l.ask(0)
			if l.dispatch(events, now); interval != 0 || len(events) < eventsPerPoll {
				break
			}
		}
	}
	l.fire(l.endPause(now))
}

// fire calls the targets that are due.
func (l *Loop) fire(now int64) {
	l.deliver()
	if l.postponing {
		l.wheel.horizon = now
	} else if l.wheel.due(now) {
		l.wheel.expire(now)
		l.deliverOverdue(now)
	}
}

func (l *Loop) ask(timeout int64) ([]event, status.Code) {
	l.polls.Publish(l.polls.Load() + 1)
	return l.poller.wait(timeout)
}

func (l *Loop) dispatch(events []event, now int64) {
	l.lastPoll = now
	for _, e := range events {
		switch e.cookie & tagMask {
		case ownedTag:
			l.noticeEdge(e)
		case watchTag:
			l.notice(e)
		}
	}
	if now >= l.watches.nextAudit {
		l.audit(now)
	}
}

// PrepareWait announces sleep, with a full fence.
func (l *Loop) PrepareWait() { l.state.Store(drowsy) }

// CancelWait takes back PrepareWait.
func (l *Loop) CancelWait() { l.state.Publish(awake) }

// Asleep reports whether the thread is between PrepareWait and the end of its wait.
func (l *Loop) Asleep() bool { return l.state.Load() != awake }

// Polls counts the times that the OS was asked about descriptors.
func (l *Loop) Polls() uint64 { return l.polls.Load() }

// Wait follows PrepareWait. It blocks until a timer, a descriptor, until or Wake, and fires what is
// due. It may return sooner. It gives Interrupted if a signal handler ran.
func (l *Loop) Wait(until int64) status.Code {
	now := sys.Now()
	timeout := min(max(min(until, l.beginPause()), now)-now, longestSleep)
	var events []event
	code := status.OK
	if l.watches.settled != nil {
		timeout = 0
	}
	if l.polling() {
		timeout = min(timeout, max(l.watches.nextAudit-now, 0))
		if timeout > preciseSleep {
			timeout -= timeout / 128
		}
		if timeout > 0 && !l.state.CompareAndSwap(drowsy, inPoller) {
			timeout = 0
		}
		events, code = l.ask(timeout)
	} else if timeout > 0 && l.state.Load() == drowsy {
		code = sys.SleepOn(&l.state, drowsy, timeout)
	}
	l.state.Publish(awake)
	if l.Quiet() {
		return code
	}
	if timeout > 0 {
		now = sys.Now()
	}
	due := l.endPause(now)
	if l.polling() {
		l.dispatch(events, now)
	}
	l.fire(due)
	return code
}

// Wake ends the wait that PrepareWait announced, if there is one.
func (l *Loop) Wake() {
	if l.state.Load() != awake {
		l.wake()
	}
}

func (l *Loop) wake() {
	for {
		switch l.state.Load() {
		case drowsy:
			if l.state.CompareAndSwap(drowsy, woken) {
				sys.Rouse(&l.state)
				return
			}
		case inPoller:
			l.wakers.Add(1)
			if l.state.CompareAndSwap(inPoller, woken) {
				l.poller.interrupt()
				l.wakers.Add(-1)
				return
			}
			l.wakers.Add(-1)
		default:
			return
		}
	}
}

// Close gives back descriptors and memory. Watches that are still active get BadFD at the next
// Check, Poll or Wait; timers stay armed.
func (l *Loop) Close() {
	l.demoteAll()
	for fd := range l.watches.byFD {
		l.settleAll(&l.watches.byFD[fd], status.BadFD)
	}
	l.freeDescriptors()
	var backoff lock.Backoff
	for l.wakers.Load() != 0 {
		backoff.Wait()
	}
	l.closePoller()
}

// AfterFork, in the child, leaves the parent's poller alone and moves the watches to a new one.
func (l *Loop) AfterFork() {
	l.state.Store(awake)
	l.wakers.Store(0)
	l.closePoller()
	l.enrolAll()
}

// enrolAll follows a change of poller.
func (l *Loop) enrolAll() {
	l.demoteAll()
	for fd := range l.watches.byFD {
		if d := &l.watches.byFD[fd]; d.first != nil {
			if code := l.enrol(int32(fd), d, d.events); code != status.OK {
				l.settleAll(d, code)
			}
		}
	}
}

// Abandon, in the child, frees the loop of a thread that is gone, wherever that thread had got to.
// Only Wake may follow it.
func (l *Loop) Abandon() {
	l.state.Store(awake)
	l.freeDescriptors()
	l.closePoller()
}

func (l *Loop) freeDescriptors() {
	watched, subscribed := l.watches.byFD, l.subscriptions.byFD
	l.watches.byFD, l.subscriptions.byFD = nil, nil
	mem.FreeSlice(watched)
	mem.FreeSlice(subscribed)
}

// A poller opens and closes under the lock that a fork takes, so that a child knows which it has.

func (l *Loop) openPoller() (code status.Code) {
	lock.Depots.Acquire()
	l.poller, code = openPoller()
	lock.Depots.Release()
	return code
}

func (l *Loop) closePoller() {
	if l.poller != nil {
		lock.Depots.Acquire()
		l.poller.close()
		l.poller = nil
		lock.Depots.Release()
	}
}
