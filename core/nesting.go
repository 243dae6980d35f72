package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/status"
)

const MaxNesting = 1 << 20

type frameKind uint8

const (
	deadlineFrame frameKind = iota
	shieldFrame
	scopeFrame
)

// A frame is an open deadline, shield or scope. It keeps the limits that were in force outside it.
type frame struct {
	outer     *frame
	cancelled *atomics.Uint32
	deadline  int64
	scope     *scope
	kind      frameKind
}

func (f *Fiber) enterFrame(fr *frame, kind frameKind) {
	fr.outer, fr.cancelled, fr.deadline, fr.kind = f.frames, f.cancelled, f.deadline, kind
	f.frames, f.special = fr, true
	f.depth++
}

func (f *Fiber) leaveFrame() *frame {
	fr := f.frames
	f.frames = fr.outer
	f.setLimits(fr.cancelled, fr.deadline)
	f.depth--
	return fr
}

func (c *Carrier) pushFrame(f *Fiber, kind frameKind) status.Code {
	if f.depth == MaxNesting {
		return status.TooBig
	}
	fr := c.spares.frames.Get()
	if fr == nil {
		return status.NoMemory
	}
	f.enterFrame(fr, kind)
	return status.OK
}

func (f *Fiber) isInside(kind frameKind) bool { return f.frames != nil && f.frames.kind == kind }

func (c *Carrier) popFrame(f *Fiber, kind frameKind) status.Code {
	if !f.isInside(kind) {
		return status.Misnested
	}
	c.spares.frames.Put(f.leaveFrame())
	return status.OK
}

func (c *Carrier) PushDeadline(when int64) *Fiber {
	f := c.Current
	code := c.pushFrame(f, deadlineFrame)
	if code == status.OK {
		f.setLimits(f.cancelled, min(f.deadline, max(when, 0)))
	}
	return c.replyStatus(code)
}

func (c *Carrier) PushTimeout(duration int64) *Fiber {
	return c.PushDeadline(c.loop.In(duration))
}

func (c *Carrier) PopDeadline() *Fiber { return c.replyStatus(c.popFrame(c.Current, deadlineFrame)) }

func (c *Carrier) Deadline() *Fiber { return c.reply(c.Current.deadline) }

func (c *Carrier) PushShield() *Fiber {
	f := c.Current
	code := c.pushFrame(f, shieldFrame)
	if code == status.OK {
		f.setLimits(&uncancellable, forever)
	}
	return c.replyStatus(code)
}

func (c *Carrier) PopShield() *Fiber { return c.replyStatus(c.popFrame(c.Current, shieldFrame)) }

// unwindTo ends the frames inside one, or all for nil. It cancels and joins each scope among them,
// and adds their throws to a list. False if f has parked, to go on with then.
func (c *Carrier) unwindTo(f *Fiber, last *frame, throws *throwList, then continuation) bool {
	for f.frames != last {
		if fr := f.frames; fr.kind != scopeFrame {
			c.popFrame(f, fr.kind)
			continue
		}
		s := f.frames.scope
		c.cancelScope(s)
		if !c.endScope(f, s, then) {
			return false
		}
		throws.add(s.throws.first)
		scopes.Put(&c.caches.scopes, s)
	}
	return true
}

// abandonFrames is unwindTo for a task or thread that has ended with frames open.
func (c *Carrier) abandonFrames(f *Fiber, then continuation) bool {
	if f.outermost != nil && f.failure != status.Misnested {
		m := c.beginMessage()
		m.task(f.task)
		m.text(" ended with a scope open; its tasks are cancelled")
		m.end()
		c.reportAbandoned(f.throws)
		f.failure = status.Misnested
	}
	var throws throwList
	over := c.unwindTo(f, nil, &throws, then)
	c.reportAbandoned(throws.first)
	throws.first.free()
	return over
}
