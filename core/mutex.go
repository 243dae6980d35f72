package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A mutex passes straight to its oldest waiter, so a wake-up cannot be lost to cancellation.
// A waiter's count is the identity that would hold it.
type mutex struct {
	object
	holder  uint64 // a fiber's identity, or 0
	waiters waitQueue
	_       uint64 // to a cache line
}

func (c *Carrier) NewMutex() *Fiber {
	m, code := mutexes.Get(&c.caches.mutexes, handle.Mutex)
	if m == nil {
		return c.replyStatus(code)
	}
	return c.open(&m.object)
}

func (c *Carrier) lockMutex(id handle.ID) *mutex {
	if m := mutexes.Find(id); m != nil && c.enter(&m.object, id) {
		return m
	}
	return nil
}

func (c *Carrier) entersFreeMutex(m *mutex, id handle.ID) bool {
	return c.entersBiased(&m.object, id) && m.holder == 0
}

func (c *Carrier) lockAtOnce(m *mutex) {
	m.grant(c.Current)
	c.holder.ReleaseBiased()
}

func (c *Carrier) entersOwnMutex(m *mutex, id handle.ID) bool {
	return c.entersBiased(&m.object, id) && m.waiters.empty() && c.Current.held > 0 && m.holder == c.Current.identity()
}

func (c *Carrier) unlockAtOnce(m *mutex) {
	m.holder = 0
	c.Current.held--
	c.holder.ReleaseBiased()
}

func (m *mutex) grant(f *Fiber) { m.holder, f.held, f.special = f.identity(), f.held+1, true }

func (c *Carrier) Lock(id handle.ID) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	if m := mutexes.At(id); c.entersFreeMutex(m, id) && !c.turnIsOver() {
		c.lockAtOnce(m)
		return c.proceed(f, int64(status.OK))
	}
	c.holder.ReleaseBiased()
	return c.obtain(f, CaseLock, id)
}

// countLock follows a wait for a mutex.
func countLock(_ *Carrier, f *Fiber) *Fiber {
	if f.Result == int64(status.OK) {
		f.held, f.special = f.held+1, true
	}
	return f
}

func (c *Carrier) TryLock(id handle.ID) *Fiber {
	result, ready := c.attemptLock(id, nil, onlyTry)
	if !ready || result == int64(status.Deadlock) {
		return c.replyStatus(status.Again)
	}
	return c.reply(result)
}

func (c *Carrier) attemptLock(id handle.ID, w *Waiter, how manner) (int64, bool) {
	m := c.lockMutex(id)
	if m == nil {
		return int64(id.Failure()), true
	}
	f, code, ready := c.Current, status.OK, true
	switch {
	case m.holder == 0:
		if how != enlist {
			sanitizer.Acquire(m)
			m.grant(f)
		}
	case m.holder == f.identity() && (w == nil || w.fiber != nil):
		// A step may wait for its own driver, as another step may unlock.
		code = status.Deadlock
	case how == onlyTry:
		ready = false
	default:
		holder := m.holder
		w.count = int(f.identity())
		m.waiters.add(w, &m.lock)
		c.release(&m.lock)
		if w == &f.waiter {
			c.noteLockWait(f, id, holder)
		}
		return int64(status.OK), false
	}
	c.release(&m.lock)
	return int64(code), ready
}

func (c *Carrier) Unlock(id handle.ID) *Fiber {
	if m := mutexes.At(id); c.entersOwnMutex(m, id) {
		c.unlockAtOnce(m)
		return c.succeed()
	}
	c.holder.ReleaseBiased()
	return c.replyStatus(c.unlock(c.Current, id))
}

func (c *Carrier) unlock(f *Fiber, id handle.ID) status.Code {
	code := c.unlockFor(f.identity(), id)
	if code == status.OK {
		f.held = max(f.held-1, 0)
	}
	return code
}

func (c *Carrier) unlockFor(holder uint64, id handle.ID) status.Code {
	m := c.lockMutex(id)
	if m == nil {
		return id.Failure()
	}
	code := status.NotPermitted
	if m.holder == holder {
		sanitizer.Release(m)
		m.holder, code = 0, status.OK
		if !m.waiters.empty() {
			if w := c.claim(&m.waiters); w != nil {
				m.holder = uint64(w.count)
				c.complete(w, int64(status.OK))
			}
		}
	}
	c.release(&m.lock)
	return code
}

func (c *Carrier) holds(f *Fiber, id handle.ID) status.Code {
	m := c.lockMutex(id)
	if m == nil {
		return id.Failure()
	}
	holder := m.holder
	c.release(&m.lock)
	if holder != f.identity() {
		return status.NotPermitted
	}
	return status.OK
}

// abandonMutexes unlocks what an ending task or thread still holds, or its waiters would hang.
func (c *Carrier) abandonMutexes(f *Fiber) {
	for id := range mutexes.Each {
		if c.unlock(f, id) == status.OK {
			m := c.beginMessage()
			m.task(f.task)
			m.text(" ended while holding a mutex, which is now unlocked")
			m.end()
		}
	}
	f.held = 0
}

func (c *Carrier) FreeMutex(id handle.ID) *Fiber {
	m := c.lockMutex(id)
	if m == nil {
		return c.replyStatus(id.Failure())
	}
	if !c.closeUnused(&m.object, &m.waiters, m.holder != 0) {
		return c.replyStatus(status.Busy)
	}
	mutexes.Put(&c.caches.mutexes, m)
	return c.succeed()
}

// closeUnused closes a locked object unless it is held or has waiters, and releases its lock.
func (c *Carrier) closeUnused(o *object, waiters *waitQueue, held bool) bool {
	unused := !held && !waiters.hasOther(nil)
	if unused {
		c.completeAll(waiters, int64(status.Closed)) // only losers of a choice are left
		o.Close()
	}
	c.release(&o.lock)
	return unused
}
