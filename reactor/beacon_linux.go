package reactor

import (
	"math"

	"golang.org/x/sys/unix"

	"ferntask/internal/lock"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Beacon lets a loop's thread sleep in somebody else's event loop. Its descriptor is the loop's
// epoll, with an alarm added for the timers. poll(2) has no such descriptor, so a loop with a beacon
// always uses epoll.
//
// Invariants:
//   - While the thread is away, the loop's state is that of a sleeper in the poller: Wake rings the bell.
//   - The bell and the alarm are edge-triggered. Any poll takes their edges, so Leave renews them.
type Beacon struct {
	loop    *Loop // nil while closed
	epoll   sys.Epoll
	alarm   sys.Alarm
	alarmAt int64
	rungAt  uint64 // one more than the count of polls when Leave last rang the bell
}

func (b *Beacon) IsOpen() bool { return b.loop != nil }

// Open gives the descriptor, or a status.
func (b *Beacon) Open(l *Loop) int32 {
	if b.IsOpen() {
		return int32(b.epoll)
	}
	p, code := l.useEpoll()
	if code != status.OK {
		return int32(code)
	}
	lock.Depots.Acquire()
	code = b.open(l, p)
	lock.Depots.Release()
	if code != status.OK {
		return int32(code)
	}
	return int32(b.epoll)
}

// open, as Close, runs under the lock that a fork takes, so that a child knows which alarms it has.
func (b *Beacon) open(l *Loop, p *epollPoller) status.Code {
	alarm, code := sys.NewAlarm()
	if code != status.OK {
		return code
	}
	if code = p.epoll.Control(unix.EPOLL_CTL_ADD, int32(alarm), unix.EPOLLIN|unix.EPOLLET, bellTag); code != status.OK {
		sys.Close(int32(alarm))
		return code
	}
	*b = Beacon{loop: l, epoll: p.epoll, alarm: alarm, alarmAt: math.MaxInt64}
	return status.OK
}

func (l *Loop) useEpoll() (*epollPoller, status.Code) {
	if p, is := l.poller.(*epollPoller); is {
		return p, status.OK
	}
	bell, code := sys.NewBell()
	if code != status.OK {
		return nil, code
	}
	p, code := openEpoll(bell)
	if code != status.OK {
		bell.Close()
		return nil, code
	}
	for backoff := (lock.Backoff{}); l.wakers.Load() != 0; {
		backoff.Wait()
	}
	l.closePoller()
	lock.Depots.Acquire()
	l.poller = p
	lock.Depots.Release()
	l.enrolAll()
	return p.(*epollPoller), status.OK
}

// Close leaves the poller to the loop. It has no effect on another process that shares the beacon.
func (b *Beacon) Close() {
	if b.IsOpen() {
		b.loop.state.Store(awake)
		lock.Depots.Acquire()
		sys.Close(int32(b.alarm))
		b.loop = nil
		lock.Depots.Release()
	}
}

// Poll is the loop's, but it asks the poller even if nothing is watched.
func (b *Beacon) Poll() {
	l := b.loop
	l.state.Store(awake)
	events, _ := l.ask(0)
	now := sys.Now()
	l.dispatch(events, now)
	l.fire(l.endPause(now))
}

// PrepareLeave is PrepareWait for a thread that goes back to the other event loop.
func (b *Beacon) PrepareLeave() { b.loop.state.Store(inPoller) }

// Leave follows it. The descriptor is readable at once if there is work, and otherwise by until.
func (b *Beacon) Leave(hasWork bool, until int64) {
	l := b.loop
	until = min(until, l.beginPause())
	if l.watches.count > 0 {
		until = min(until, l.watches.nextAudit)
	}
	switch {
	case hasWork || l.watches.settled != nil || until != math.MaxInt64 && until <= sys.Now():
		if polls := l.Polls() + 1; b.rungAt != polls {
			b.rungAt = polls
			l.poller.interrupt()
		}
	case until != b.alarmAt:
		b.alarmAt = until
		b.alarm.Set(until)
	}
}
