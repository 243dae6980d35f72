package core

// The dump: the threads, then the tree of scopes and tasks. standstill.go makes it safe to read.

import (
	"slices"

	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// maxIndent keeps the size of a deep tree's dump linear.
const maxIndent = 40

func (c *Carrier) Dump(fd int32) *Fiber {
	if fd < 0 {
		return c.replyStatus(status.BadFD)
	}
	c.draftDump("dump")
	return c.replyStatus(c.printDraft(fd))
}

// DumpText leaves the text's mapping to the caller.
func (c *Carrier) DumpText(out *Transcript) *Fiber {
	c.draftDump("dump")
	report := c.finishDraft()
	if report == nil {
		return c.replyStatus(status.NoMemory)
	}
	*out, *report = *report, Transcript{}
	return c.succeed()
}

func (c *Carrier) draftDump(title string) {
	c.beginStandstill()
	m := c.beginDraft()
	m.text(title)
	m.text(" in process ")
	m.number(int64(sys.ProcessID()))
	m.text(", with ")
	m.count(int64(liveTasks()), "task")
	m.text("\n\n")
	c.listThreads(m)
	m.byte('\n')
	c.listFibers(m)
	endStandstill()
}

func (c *Carrier) listThreads(m *message) {
	for _, t := range tasks.Each {
		if f := t.fiber; f != nil && f.isSeen() && f.hasTheTurn() {
			f.home().inspection.running = t
		}
	}
	for other := range eachCarrier {
		if other.isListed() {
			m.thread(other)
			m.text(" (thread ")
			m.number(int64(other.inspection.thread.Load()))
			m.text("): ")
			m.activity(other)
			m.byte('\n')
		}
	}
}

func (c *Carrier) isListed() bool { return !c.is(vacant) && c != listener.Load() }

func (f *Fiber) isSeen() bool { return f.home().inspection.still >= resting }

// hasTheTurn only compares Current, which may be a fiber that has ended and gone.
func (f *Fiber) hasTheTurn() bool { return f.home().Current == f && f.reason == running }

func (m *message) activity(c *Carrier) {
	switch still, t := c.inspection.still, c.inspection.running; {
	case still == unseen:
		m.text("cannot be stopped: it is in the library's own blocking call, or blocks SIGPROF")
		return
	case still == leftAlone:
		m.text("in its own code, with no tasks")
		return
	case t != nil && still == halted:
		m.text("stuck in the code of ")
		m.task(t)
	case t != nil:
		m.text("running ")
		m.task(t)
	case c.Host.hasTheTurn():
		m.text("in its own code")
	case c.ready.head == nil && !c.hasUnstarted():
		m.text("idle")
	default:
		m.text("between turns")
	}
	behind := int64(c.fresh.length.Load() + c.bound.length.Load())
	for f := c.ready.head; f != nil; f = f.next {
		behind++
	}
	if behind > 0 {
		m.text("; ")
		m.count(behind, "task")
		m.text(" in line behind it")
	}
}

// listFibers has each host and each task outside a scope as a root.
func (c *Carrier) listFibers(m *message) {
	c.inspection.listed.Count = 0
	for other := range eachCarrier {
		host := &other.Host
		if !other.isListed() || host.outermost == nil && (!host.isSeen() || host.reason == serving) {
			continue
		}
		m.thread(other)
		c.describeFiber(m, host, 0)
		c.listScopes(m, host)
	}
	for _, t := range tasks.Each {
		if t.member == nil {
			if c.describeTask(m, t, 0); t.fiber != nil {
				c.listScopes(m, t.fiber)
			}
		}
	}
}

// listScopes walks all that lies below a fiber. It climbs back by the tree's own links, as a tree
// may be deeper than the stack.
func (c *Carrier) listScopes(m *message, root *Fiber) {
	s, depth := root.outermost, 1
	for entering, next := true, (*member)(nil); s != nil; {
		if entering {
			m.scopeHeading(s, depth)
			entering, next = false, s.members
		}
		switch {
		case next != nil:
			t := tasks.Find(next.task)
			if next = next.next; t == nil || t.member == nil {
				continue
			}
			c.describeTask(m, t, depth+1)
			if t.fiber != nil && t.fiber.outermost != nil {
				s, depth, entering = t.fiber.outermost, depth+2, true
			}
		case s.inner != nil:
			s, entering = s.inner, true
		case s.opener == root:
			return
		default:
			place := s.opener.task.member
			s, next, depth = place.scope, place.next, depth-2
		}
	}
}

func (m *message) scopeHeading(s *scope, depth int) {
	m.indent(depth)
	m.handle("scope", s.ID())
	m.text(": ")
	m.count(int64(s.running), "task")
	if limit := s.limit + 1; limit != 0 {
		m.text(", limit ")
		m.number(int64(limit))
	}
	if s.cancelled.Load() != 0 {
		m.text("; cancelled")
	}
	m.byte('\n')
}

func (c *Carrier) describeTask(m *message, t *Task, depth int) {
	m.indent(depth)
	m.task(t)
	switch home := t.home.Load(); {
	case t.state&done != 0:
		m.text(": ended, and not yet awaited\n")
	case home == &backlog:
		m.text(": waits for a helper thread\n")
	default:
		m.text(" on ")
		m.thread(home)
		if t.fiber == nil {
			m.text(": not started\n")
		} else {
			c.describeFiber(m, t.fiber, depth)
		}
	}
}

func (c *Carrier) describeFiber(m *message, f *Fiber, depth int) {
	if !f.isSeen() {
		m.text(": its thread cannot be stopped\n")
		return
	}
	m.text(": ")
	home, backtrace := f.home(), &c.inspection.unwound
	isHalted := f.hasTheTurn() && home.inspection.still == halted
	switch {
	case f.reason != running:
		m.wait(f)
	case f.hasTheTurn():
		m.text("running")
	default:
		m.text("ready")
	}
	m.limits(f)
	m.byte('\n')
	if backtrace.Count = 0; isHalted {
		backtrace = &home.inspection.haltedAt
	} else if f.SP != 0 {
		sys.UnwindSaved(f.SP, backtrace)
	}
	c.listFrames(m, backtrace, depth+2)
}

// listFrames abridges a repeat, so that thousands of like tasks stay readable.
func (c *Carrier) listFrames(m *message, backtrace *sys.Backtrace, depth int) {
	frames, listed := backtrace.Frames[:backtrace.Count], &c.inspection.listed
	if len(frames) > 0 && slices.Equal(frames, listed.Frames[:listed.Count]) {
		m.indent(depth)
		m.text("at the same place as the one above\n")
		return
	}
	listed.Count = copy(listed.Frames[:], frames)
	for _, address := range frames {
		m.mark(frameMark, uint64(min(depth, maxIndent))<<56|uint64(address)<<8>>8)
	}
	if len(frames) == len(backtrace.Frames) {
		m.indent(depth)
		m.text("and further frames\n")
	}
}

func (m *message) indent(depth int) {
	for range min(depth, maxIndent) {
		m.text("  ")
	}
}
