package core

// A signal socket is the reading end of a pipe. The handler, in capi/signals.c, writes the signal's
// number to each route that wants it.
//
//	handler: count itself in running;  read the routes;  write;  count itself out
//	closer:  empty the route's set;    wait until running is 0;   close the pipe

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/atomics"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const maxSignal = 64

// SignalRoutes is struct signal_routes: what the handler reads.
type SignalRoutes struct {
	first   atomics.Pointer[signalRoute]
	running atomics.Uint32
}

// A signalRoute is struct signal_route. It stays in the list for good, and is reused.
type signalRoute struct {
	next    *signalRoute
	signals atomics.Uint64 // bit n-1 for signal n
	process atomics.Uint32 // a forked child must not write to its parent's pipe
	writer  int32          // -1 while the route is free
}

var routes struct {
	lock     lock.Lock
	shared   *SignalRoutes
	catchers [maxSignal]int
	before   [maxSignal]sys.SignalAction
	action   sys.SignalAction
}

func (c *Carrier) OpenSignals(first *int32, count uint64, shared *SignalRoutes, handler uintptr) *Fiber {
	if first == nil || count == 0 || count > MaxCases {
		return c.replyStatus(status.Invalid)
	}
	var set uint64
	for _, signal := range mem.Slice(first, int(count)) {
		if !mayCatch(signal) {
			return c.replyStatus(status.Invalid)
		}
		set |= 1 << (signal - 1)
	}
	reader, writer, code := sys.NewPipe()
	if code != status.OK {
		return c.replyStatus(code)
	}
	s, code := c.newSocket(reader, notSocket)
	if s == nil {
		sys.Close(reader)
		sys.Close(writer)
		return c.replyStatus(code)
	}
	c.acquire(&routes.lock)
	routes.shared, routes.action.Handler, routes.action.Flags = shared, handler, restartOnOwnStack
	code = status.NoMemory
	if s.signals = takeRoute(writer); s.signals != nil {
		code = s.signals.catch(set)
	} else {
		sys.Close(writer)
	}
	c.release(&routes.lock)
	if code != status.OK {
		c.destroySocket(s)
		return c.replyStatus(code)
	}
	return c.reply(c.publishSocket(s))
}

// restartOnOwnStack is SA_RESTART and SA_ONSTACK. A task's stack may have no room for a signal's frame.
const restartOnOwnStack = 0x10000000 | 0x08000000

// mayCatch leaves out the faults, which come again as soon as a handler returns.
func mayCatch(signal int32) bool {
	switch unix.Signal(signal) {
	case unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGKILL, unix.SIGSTOP:
		return false
	}
	return signal >= 1 && signal <= maxSignal
}

func takeRoute(writer int32) *signalRoute {
	first := routes.shared.first.Load()
	r := first
	for r != nil && r.writer >= 0 {
		r = r.next
	}
	if r == nil {
		if r = mem.New[signalRoute](); r == nil {
			return nil
		}
		r.next = first
		routes.shared.first.Publish(r)
	}
	r.writer = writer
	r.process.Store(sys.ProcessID())
	return r
}

// catch leaves in the route's set what it has caught, also if it fails.
func (r *signalRoute) catch(set uint64) status.Code {
	for i := range int32(maxSignal) {
		bit := uint64(1) << i
		if set&bit == 0 {
			continue
		}
		r.signals.Or(bit)
		if routes.catchers[i] == 0 && !sys.SwapSignalAction(i+1, &routes.action, &routes.before[i]) {
			r.signals.And(^bit)
			return status.Invalid
		}
		routes.catchers[i]++
	}
	return status.OK
}

func (c *Carrier) closeRoute(r *signalRoute) {
	c.acquire(&routes.lock)
	for i := range int32(maxSignal) {
		if r.signals.Load()>>i&1 == 0 {
			continue
		}
		if routes.catchers[i]--; routes.catchers[i] == 0 {
			sys.SwapSignalAction(i+1, &routes.before[i], nil)
		}
	}
	r.signals.Store(0)
	for backoff := (lock.Backoff{}); routes.shared.running.Load() != 0; {
		backoff.Wait()
	}
	sys.Close(r.writer)
	r.writer = -1
	c.release(&routes.lock)
}

// renew gives a forked child a pipe of its own, under the same number. A child that is out of
// descriptors catches nothing.
func (r *signalRoute) renew(fd int32) {
	reader, writer, code := sys.NewPipe()
	if code == status.OK {
		sys.Replace(fd, reader)
		sys.Replace(r.writer, writer)
		r.process.Store(sys.ProcessID())
	}
}
