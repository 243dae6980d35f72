package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

// A Case is fern_case: one operation that can wait. Plain waits, choices and tokens all go through it.
type Case struct {
	Kind   uint32
	Events uint32
	Handle handle.ID
	Data   *byte
}

const (
	CaseNone = iota
	CaseSend
	CaseReceive
	CaseDone
	CaseFD
	CaseSocket
	CaseLock
	CaseAcquire
	CaseEvent
)

const (
	Readable = reactor.Readable
	Writable = reactor.Writable
)

// A manner is what attempt does about a case.
type manner uint8

const (
	onlyTry manner = iota // perform it if it is ready; the waiter may be nil
	orWait                // perform it if it is ready, or else link the waiter
	enlist                // link the waiter unless it is ready, and perform nothing
)

// attempt reports whether the case was ready, and if so its result. A bad case is ready, with its status.
func (c *Carrier) attempt(k *Case, w *Waiter, how manner) (result int64, ready bool) {
	switch k.Kind {
	case CaseSend:
		return c.attemptSend(k, w, how)
	case CaseReceive:
		return c.attemptReceive(k, w, how)
	case CaseDone:
		return c.attemptDone(k.Handle, w, how)
	case CaseSocket:
		return c.attemptSocket(k, w, how)
	case CaseLock:
		return c.attemptLock(k.Handle, w, how)
	case CaseAcquire:
		return c.attemptAcquire(k.Handle, w, how)
	case CaseEvent:
		return c.attemptEvent(k.Handle, w, how)
	}
	return int64(status.Invalid), true
}

// perform is the op of a plain wait for one case.
func (c *Carrier) perform(k *Case, why reason) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	if result, ready := c.attempt(k, f.ownWaiter(), orWait); ready {
		return c.proceed(f, result)
	}
	if why == watchingTask {
		c.suspect(f)
	}
	c.park(f, why, leaveQueue)
	return c.next()
}

// A caseWaiter can wait for any case: also a descriptor, which is in no queue, and nothing at all.
type caseWaiter struct {
	Waiter
	watch  reactor.Watch
	queued bool // it has been linked, and may still be
}

// attemptAny is attempt for those too. A descriptor's result is its ready events.
func (c *Carrier) attemptAny(k *Case, w *caseWaiter, how manner) (result int64, ready bool) {
	switch {
	case k.Kind == CaseNone:
		return 0, false
	case k.Kind == CaseFD:
		result = int64(c.attemptFD(k, w, how))
		return result, result != 0
	case how == onlyTry:
		return c.attempt(k, nil, how)
	}
	result, ready = c.attempt(k, &w.Waiter, how)
	w.queued = !ready
	return result, ready
}

func (c *Carrier) attemptFD(k *Case, w *caseWaiter, how manner) int32 {
	fd := int32(k.Handle)
	switch {
	case !reactor.ValidEvents(k.Events):
		return int32(status.Invalid)
	case fd < 0 || handle.ID(fd) != k.Handle:
		return int32(status.BadFD)
	case how == onlyTry:
		return sys.ReadyNow(fd, k.Events&Readable != 0, k.Events&Writable != 0)
	}
	w.watch.Target = w
	return c.loop.Watch(&w.watch, fd, k.Events)
}

// Ready is the poller's report on the descriptor.
func (w *caseWaiter) Ready(result int32) {
	if w.choice == nil || w.choice.winner.CompareAndSwap(nil, &w.Waiter) {
		w.result = int64(result)
		w.home.deliver(&w.Waiter)
	}
}

// withdrawCase is unlink for a caseWaiter that attemptAny has left waiting.
func (c *Carrier) withdrawCase(w *caseWaiter) bool {
	if w.watch.Active() {
		c.loop.Unwatch(&w.watch)
		return true
	}
	wasQueued := w.queued
	w.queued = false
	return wasQueued && c.unlink(&w.Waiter)
}
