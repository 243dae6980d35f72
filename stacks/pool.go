package stacks

import (
	"unsafe"

	"ferntask/internal/atomics"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Stack's header lies at its own top, so a parked task costs one page. It carries a T for its owner.
type Stack[T any] struct {
	// These share a cache line with the first frame.
	next   *Stack[T]
	canary *[4]uint64 // the last bytes of the top KeptSize: zero until a task goes that deep
	below  uintptr    // a hint: the Owner that was two flocks further down the pool
	uses   uint32
	class  Class

	Owner T // on a cache line's boundary
	slot  slot
}

const ownerOffset = unsafe.Offsetof(Stack[Context]{}.Owner)

// Of gives the stack that carries an Owner.
func Of[T any](owner *T) *Stack[T] { return mem.Outer[Stack[T]](owner, ownerOffset) }

const (
	// KeptSize is how much of an idle stack may stay resident.
	KeptSize = 16 << 10
	// Reading the canary of a new stack costs a page fault, and of a cold one a TLB miss. So while
	// this many are idle, it is read only if the task has reached the end of its first page.
	manyIdle, nearSize = 32, 4 << 10
	// A sparse frame can step over the canary, so a stack is also cut back after this many uses.
	usesPerCut = 1 << 16
	// Tops are staggered, or they would all compete for a few cache sets.
	colours, colourStep = 13, 64
)

// A Pool is one thread's idle stacks.
type Pool[T any] struct {
	idle   [classCount]*Stack[T]
	count  atomics.Uint32 // written by its thread alone
	lowest uint32         // the least count sampled since the last Surplus
	made   uint32

	recent   [2 * FlockSize]uintptr // the Owners last put, by their depth
	coming   [FlockSize]uintptr
	foreseen uint32
	flock    Flock
}

// Idle may be called from any thread.
func (p *Pool[T]) Idle() int { return int(p.count.Load()) }

// Take gives an idle stack, with its Owner as it was left, or nil.
func (p *Pool[T]) Take(class Class) *Stack[T] {
	s := p.idle[class]
	if s != nil {
		p.Pop(s, class)
	}
	return s
}

// Peek and Pop are the halves of Take.
func (p *Pool[T]) Peek(class Class) *Stack[T] { return p.idle[class] }

func (p *Pool[T]) Pop(s *Stack[T], class Class) {
	p.idle[class] = s.next
	p.count.Publish(p.count.Peek() - 1)
}

// Sample notes how many stacks are idle, for Surplus.
func (p *Pool[T]) Sample() { p.lowest = min(p.lowest, p.count.Load()) }

// Make reserves and guards a new stack. Its Owner is zero, and must begin with a Context.
func (p *Pool[T]) Make(class Class) (*Stack[T], status.Code) {
	slot, code := reserve(class)
	if code != status.OK {
		return nil, code
	}
	p.made++
	low := slot.guard() + GuardSize
	end := low + class.Size()
	sanitizer.Renew(low, class.Size())
	top := (end-uintptr(mem.SizeOf[Stack[T]]())+ownerOffset-uintptr(p.made%colours*colourStep))&^63 - ownerOffset
	s := mem.Place[Stack[T]](top)
	s.canary, s.class, s.slot = mem.At[[4]uint64](end-KeptSize), class, slot
	context := mem.Outer[Context](&s.Owner, 0)
	context.Low, context.High = low, top
	return s, status.OK
}

// Put takes a stack that nothing runs on.
func (p *Pool[T]) Put(s *Stack[T]) {
	if sanitizer.On {
		sanitizer.Define(s.near())
		sanitizer.Define(s.canary)
	}
	if n := s.near(); p.count.Load() < manyIdle || n[0]|n[1]|n[2]|n[3]|uint64(s.uses/usesPerCut) != 0 {
		if !s.Shallow() {
			s.cutBack()
		}
	}
	recent := &p.recent[p.count.Load()%uint32(len(p.recent))]
	s.below, *recent = *recent, mem.Address(&s.Owner)
	p.PutShallow(s, s.class)
}

// near is the canary of the header's own page.
func (s *Stack[T]) near() *[4]uint64 {
	return mem.At[[4]uint64](mem.Address(s.canary) + KeptSize - nearSize)
}

// Shallow reports that the stack need not be cut back.
func (s *Stack[T]) Shallow() bool {
	c := s.canary
	return c[0]|c[1]|c[2]|c[3]|uint64(s.uses/usesPerCut) == 0
}

func (p *Pool[T]) PutShallow(s *Stack[T], class Class) {
	s.uses++
	s.next, p.idle[class] = p.idle[class], s
	p.count.Publish(p.count.Peek() + 1)
}

// Foresee follows Take where the idle stacks may be cold. It prefetches size bytes of the Owners to come.
func (p *Pool[T]) Foresee(taken *Stack[T], size int) {
	p.coming[p.foreseen%FlockSize] = taken.below
	if p.foreseen++; p.foreseen%FlockSize == 0 {
		p.flock.Launch(p.coming[:], size)
	}
	p.flock.Step()
}

func (s *Stack[T]) Size() uintptr { return s.class.Size() }

//go:noinline
func (s *Stack[T]) cutBack() {
	*s.canary, s.uses = [4]uint64{}, 0
	// The kernel rounds a length up, which with larger pages would take the header too.
	if deep := (s.Size() - KeptSize) &^ (sys.PageSize() - 1); deep > 0 {
		sys.Discard(s.slot.guard()+GuardSize, deep)
	}
}

// CutBack returns the deep pages of the few stacks that each class will use next.
func (p *Pool[T]) CutBack(few int) {
	for _, s := range &p.idle {
		for n := 0; s != nil && n < few; s, n = s.next, n+1 {
			if s.uses != 0 {
				s.cutBack()
			}
		}
	}
}

// Surplus counts the stacks that have not been needed since it was last called.
func (p *Pool[T]) Surplus() int {
	p.Sample()
	n := p.lowest
	p.lowest = p.count.Load()
	return int(n)
}

// TakeLargest gives an idle stack of any class, or nil.
func (p *Pool[T]) TakeLargest() *Stack[T] {
	for class := Class(classCount); class > 0; class-- {
		if s := p.Take(class - 1); s != nil {
			return s
		}
	}
	return nil
}

// Destroy returns a stack that is in no pool to the OS.
func (s *Stack[T]) Destroy() {
	slot := s.slot
	mem.Unplace(s)
	slot.release(true)
}
