package sanitizer

// The tools learn of a switch just after it, on the stack that has arrived. Until then they take the
// thread to be on the stack that has left, and no instrumented code runs.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/mem"
)

// A Stack is what the tools know of a task's stack, or of a thread's own.
type Stack struct {
	Body uintptr // what RunTask is to call

	low, size uintptr // a thread's own is known only to ASan, and once it has been left
	isTask    bool
	fake      uintptr // where ASan keeps its frames' variables
	fiber     *fiber
	valgrind  uintptr
	snapshot  snapshot
}

// A Thread belongs to one.
type Thread struct {
	own, shown *Stack // the tools take it to be on shown
	ownFiber   fiber
	newest     *fiber
}

// A fiber is a thread in TSan's eyes, with a call stack for its reports. Switches order the fibers of
// one thread, whose tasks share errno and thread-locals.
type fiber struct {
	handle uintptr
	stacks int
	thread *Thread
	shown  bool // after a fork, that can last
}

// A fiber takes up to a megabyte, and some versions of TSan end at 8,128. So beyond the first few,
// stacks share one. That mixes the outer frames of a report, and changes no verdict.
const unsharedFibers, stacksPerFiber = 256, 64

// redZone is how much below the stack pointer a function may use.
const redZone = 128

var fibers atomics.Uint32

// Begin is called on the thread's own stack. It reports whether there was memory.
func (t *Thread) Begin() bool {
	if t.own == nil {
		if t.own = mem.New[Stack](); t.own == nil {
			return false
		}
		t.ownFiber.handle = call(hooks.CurrentFiber, 0, 0, 0)
		t.own.fiber, t.shown = &t.ownFiber, t.own
	}
	return true
}

// End is for a thread that has ended, or that a fork has left behind.
func (t *Thread) End() {
	if t.own != nil {
		t.own.snapshot.free()
		mem.Free(t.own)
	}
	*t = Thread{}
}

// NewStack follows Begin. It gives nil without memory.
func (t *Thread) NewStack(low, high uintptr) *Stack {
	s := mem.New[Stack]()
	if s == nil {
		return nil
	}
	if s.fiber = t.joinFiber(); s.fiber == nil {
		mem.Free(s)
		return nil
	}
	s.low, s.size, s.isTask = low, high-low, true
	s.valgrind = call(hooks.Valgrind, registerStack, low, high)
	// Valgrind opens a stack as it grows, and its leak check skips what is closed.
	call(hooks.Valgrind, makeNoAccess, low, s.size-redZone)
	return s
}

func (t *Thread) joinFiber() *fiber {
	if t.newest == nil || t.newest.stacks == stacksPerFiber || fibers.Load() < unsharedFibers {
		f := mem.New[fiber]()
		if f == nil {
			return nil
		}
		fibers.Add(1)
		f.handle, f.thread, t.newest = call(hooks.CreateFiber, 0, 0, 0), t, f
	}
	t.newest.stacks++
	return t.newest
}

func (f *fiber) leave() {
	if f.stacks--; f.stacks > 0 {
		return
	}
	if f.thread.newest == f {
		f.thread.newest = nil
	}
	if !f.shown {
		call(hooks.DestroyFiber, f.handle, 0, 0)
	}
	fibers.Add(-1)
	mem.Free(f)
}

// Free takes a stack that nothing runs on.
func (s *Stack) Free() {
	s.snapshot.free()
	if s.fake != 0 {
		// ASan frees a fake stack only as it is left for good.
		var mine uintptr
		call(hooks.StartSwitch, mem.Address(&mine), s.low, s.size)
		var low, size uintptr
		call(hooks.FinishSwitch, s.fake, mem.Address(&low), mem.Address(&size))
		call(hooks.StartSwitch, 0, low, size)
		call(hooks.FinishSwitch, mine, 0, 0)
	}
	call(hooks.Unpoison, s.low, s.size, 0)
	call(hooks.Valgrind, deregisterStack, s.valgrind, 0)
	s.fiber.leave()
	mem.Free(s)
}

// Arrive says that the thread now runs on s, or on its own stack if that is nil. The stack that it
// has left is in use from sp up; 0 is for one whose function has returned.
func (t *Thread) Arrive(s *Stack, sp uintptr) {
	if s == nil {
		s = t.own
	}
	left := t.shown
	if s == left {
		return
	}
	t.shown = s
	left.fiber.shown = false
	s.fiber.shown = true
	call(hooks.SwitchToFiber, s.fiber.handle, 0, 0)
	switch {
	case hooks.StartSwitch != 0:
		// In the middle of a switch LSan still looks at the old stack, whose snapshot has to come first.
		call(hooks.StartSwitch, mem.Address(&left.fake), s.low, s.size)
		left.park(sp)
		call(hooks.FinishSwitch, s.fake, mem.Address(&left.low), mem.Address(&left.size))
		if !left.snapshot.listed {
			left.park(sp) // a thread's own, whose bounds have only now come to light
		}
	case hooks.AddRoot != 0:
		// LSan alone knows of no switch, and scans the thread's own stack throughout.
		if s.isTask {
			call(hooks.AddRoot, s.low, s.size, 0)
		}
		if left.isTask {
			left.park(sp)
			call(hooks.RemoveRoot, left.low, left.size, 0)
		}
	}
	s.snapshot.forget()
}
