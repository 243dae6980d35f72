package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
)

// A scope is guarded by the lock of its opener's carrier, as is the opener's chain of scopes.
// It stays open while it has a task, running or promised a place, or a cascade has it pinned.
type scope struct {
	handle.Slot
	home      atomics.Pointer[Carrier]
	cancelled atomics.Uint32 // read without the lock
	shielded  bool           // from the scope or task around it
	misnested bool           // the opener's own

	// Fixed while it is open.
	opener   *Fiber
	deadline int64
	limit    uintptr
	frame    frame

	outer, inner  *scope
	members, last *member
	unstarted     *member // the close has not tried to start this one, or those after it
	uncancelled   *member // the same for a cascade
	nextInCascade *scope
	running       uintptr
	pins          int
	closer, room  waitQueue

	failure status.Code
	code    int64
	throws  throwList
	errands *extra
}

// A member is a task's place in a scope. It outlives the task's record.
type member struct {
	next, prev *member
	scope      *scope
	task       handle.ID
}

func (c *Carrier) OpenScope(limit uintptr) *Fiber {
	f := c.Current
	if f.depth == MaxNesting {
		return c.replyStatus(status.TooBig)
	}
	s, code := scopes.Get(&c.caches.scopes, handle.Scope)
	if s == nil {
		return c.replyStatus(code)
	}
	s.home.Publish(c)
	s.opener, s.deadline, s.limit, s.frame.scope = f, f.deadline, limit-1, s
	s.shielded, s.misnested, s.failure, s.throws = f.cancelled == &uncancellable, false, status.OK, throwList{}
	f.enterFrame(&s.frame, scopeFrame)

	c.acquire(&c.lock)
	s.cancelled.Publish(f.cancelled.Load())
	s.outer, s.inner, f.innermost = f.innermost, nil, s
	*s.linkFromOutside() = s
	id := s.Open()
	c.release(&c.lock)
	f.setLimits(&s.cancelled, f.deadline)
	return c.reply(int64(id))
}

func (s *scope) linkFromOutside() **scope {
	if s.outer != nil {
		return &s.outer.inner
	}
	return &s.opener.outermost
}

func (c *Carrier) lockScope(id handle.ID) (*scope, *Carrier) {
	s := scopes.Find(id)
	if s == nil {
		return nil, nil
	}
	home := s.home.Load()
	c.acquire(&home.lock)
	if s.ID() != id {
		c.release(&home.lock)
		return nil, nil
	}
	return s, home
}

func (c *Carrier) CancelScope(id handle.ID) *Fiber {
	s, home := c.lockScope(id)
	if s == nil {
		return c.replyStatus(id.Failure())
	}
	c.cancelLockedScope(s, home)
	return c.succeed()
}

// cancelScope is for a caller that keeps the scope open: its opener, or a member.
func (c *Carrier) cancelScope(s *scope) {
	home := s.home.Load()
	c.acquire(&home.lock)
	c.cancelLockedScope(s, home)
}

func (c *Carrier) cancelLockedScope(s *scope, home *Carrier) {
	var work cascade
	c.markScope(s, &work)
	c.release(&home.lock)
	c.cancelMembers(&work)
}

// failScope records why a member failed, with a copy of its throws, and cancels the scope.
func (c *Carrier) failScope(s *scope, failure status.Code, code int64, throws *thrown) {
	var copies throwList
	for t := throws; t != nil; t = t.next {
		copies.add(newThrown(t.code, t.message))
	}
	home := s.home.Load()
	c.acquire(&home.lock)
	if s.failure == status.OK || failure == status.Thrown && s.failure != status.Thrown {
		s.failure, s.code = failure, code
	}
	s.throws.add(copies.first)
	c.cancelLockedScope(s, home)
}

func (c *Carrier) giveScopeErrand(s *scope, e *extra) {
	if e != nil {
		home := s.home.Load()
		c.acquire(&home.lock)
		e.next, s.errands = s.errands, e
		c.release(&home.lock)
	}
}

func (c *Carrier) CloseScope(id handle.ID, out *int64) *Fiber {
	f := c.Current
	s := f.innermost
	for s != nil && s.ID() != id {
		s = s.outer
	}
	if s == nil {
		if scopes.Find(id) != nil {
			return c.refuse(f, status.WrongThread)
		}
		return c.refuse(f, id.Failure())
	}
	s.misnested = f.frames != &s.frame
	f.out, f.saved[0] = out, int64(id)
	switch next := goOnClosing(c, f); next {
	case nil:
		return c.next()
	case f:
		return c.proceed(f, f.Result)
	default:
		return next
	}
}

func goOnClosing(c *Carrier, f *Fiber) *Fiber {
	s := scopes.Find(handle.ID(f.saved[0]))
	if f.frames != &s.frame && !c.closeInner(f, s) {
		return nil
	}
	if child := c.startMember(f, s); child != nil {
		return child
	}
	if !c.endScope(f, s, goOnClosing) {
		return nil
	}
	code := s.failure
	if code == status.Thrown {
		store(f.out, s.code)
	}
	if s.misnested {
		code = status.Misnested
	}
	if code == status.OK {
		code = f.interruption()
	} else {
		f.catch(s.throws.first)
	}
	scopes.Put(&c.caches.scopes, s)
	f.Result = int64(code)
	return f
}

// closeInner ends what was left open inside a scope, which inherits its throws.
func (c *Carrier) closeInner(f *Fiber, s *scope) bool {
	var throws throwList
	over := c.unwindTo(f, &s.frame, &throws, goOnClosing)
	c.acquire(&c.lock)
	s.throws.add(throws.first)
	c.release(&c.lock)
	return over
}

// startMember runs an unstarted task of a closing scope next, as an await would, and parks the closer.
func (c *Carrier) startMember(f *Fiber, s *scope) *Fiber {
	c.acquire(&c.lock)
	for s.unstarted != nil && c.hasUnstarted() {
		m := s.unstarted
		s.unstarted = m.next
		// A task whose home this is cannot change or go while the lock is held.
		t := tasks.Find(m.task)
		if t == nil || t.home.Load() != c || t.ID() != m.task || !c.mayStart(f, t, c) {
			continue
		}
		c.queueOf(t).remove(t)
		if m != s.members {
			c.suspect(f) // an older task has started, and may be waiting
		}
		if child := c.start(t, nil, f.inChain); child != nil {
			child.closer, c.pace.depthFirst = f, true
			c.park(f, closingScope, nil)
			return child
		}
		c.acquire(&c.lock)
	}
	c.release(&c.lock)
	return nil
}

// endScope closes f's innermost frame, a scope, and leaves the record to the caller; or parks f
// until the scope may be empty, and gives false.
func (c *Carrier) endScope(f *Fiber, s *scope, then continuation) bool {
	c.acquire(&c.lock)
	if s.running != 0 || s.pins != 0 {
		// Cancellation and deadlines reach the tasks without the closer's help.
		s.closer.add(f.firmWaiter(), &c.lock)
		c.release(&c.lock)
		f.then = then
		c.suspect(f)
		c.park(f, closingScope, nil)
		return false
	}
	sanitizer.Acquire(s)
	s.Close()
	*s.linkFromOutside(), f.innermost = nil, s.outer
	c.release(&c.lock)
	f.leaveFrame()
	for s.errands != nil {
		e := s.errands
		s.errands = e.next
		f.addErrand(e)
	}
	return true
}

func (c *Carrier) wakeCloserIfEmpty(s *scope) {
	if s.running == 0 && s.pins == 0 {
		c.completeAll(&s.closer, 0)
	}
}
