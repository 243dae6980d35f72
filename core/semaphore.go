package core

import (
	"math"

	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A semaphore has permits or waiters, never both.
type semaphore struct {
	object
	permits uintptr
	waiters waitQueue
	_       uint64 // to a cache line
}

func (c *Carrier) NewSemaphore(permits uintptr) *Fiber {
	s, code := semaphores.Get(&c.caches.semaphores, handle.Semaphore)
	if s == nil {
		return c.replyStatus(code)
	}
	s.permits = permits
	return c.open(&s.object)
}

func (c *Carrier) lockSemaphore(id handle.ID) *semaphore {
	if s := semaphores.Find(id); s != nil && c.enter(&s.object, id) {
		return s
	}
	return nil
}

func (c *Carrier) entersToAcquire(s *semaphore, id handle.ID) bool {
	return c.entersBiased(&s.object, id) && s.permits > 0
}

func (c *Carrier) entersToRelease(s *semaphore, id handle.ID) bool {
	return c.entersBiased(&s.object, id) && s.waiters.empty() && s.permits != math.MaxUint
}

func (c *Carrier) addPermitsAtOnce(s *semaphore, n int) {
	s.permits += uintptr(n)
	c.holder.ReleaseBiased()
}

func (c *Carrier) Acquire(id handle.ID) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	if s := semaphores.At(id); c.entersToAcquire(s, id) && !c.turnIsOver() {
		c.addPermitsAtOnce(s, -1)
		return c.proceed(f, int64(status.OK))
	}
	c.holder.ReleaseBiased()
	return c.obtain(f, CaseAcquire, id)
}

func (c *Carrier) TryAcquire(id handle.ID) *Fiber {
	if result, ready := c.attemptAcquire(id, nil, onlyTry); ready {
		return c.reply(result)
	}
	return c.replyStatus(status.Again)
}

func (c *Carrier) attemptAcquire(id handle.ID, w *Waiter, how manner) (int64, bool) {
	s := c.lockSemaphore(id)
	if s == nil {
		return int64(id.Failure()), true
	}
	ready := s.permits > 0
	if ready && how != enlist {
		sanitizer.Acquire(s)
		s.permits--
	} else if !ready && how != onlyTry {
		s.waiters.add(w, &s.lock)
	}
	c.release(&s.lock)
	return int64(status.OK), ready
}

func (c *Carrier) Release(id handle.ID) *Fiber {
	if s := semaphores.At(id); c.entersToRelease(s, id) {
		c.addPermitsAtOnce(s, 1)
		return c.succeed()
	}
	c.holder.ReleaseBiased()
	s := c.lockSemaphore(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	code := status.OK
	if w := c.claim(&s.waiters); w != nil {
		c.complete(w, int64(status.OK))
	} else if s.permits == math.MaxUint {
		code = status.Overflow
	} else {
		sanitizer.Release(s)
		s.permits++
	}
	c.release(&s.lock)
	return c.replyStatus(code)
}

func (c *Carrier) FreeSemaphore(id handle.ID) *Fiber {
	s := c.lockSemaphore(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	if !c.closeUnused(&s.object, &s.waiters, false) {
		return c.replyStatus(status.Busy)
	}
	semaphores.Put(&c.caches.semaphores, s)
	return c.succeed()
}
