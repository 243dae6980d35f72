package stacks

import (
	"math/bits"

	"ferntask/internal/list"
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Class is a stack size: MinSize << class.
type Class uint8

const (
	MinSize            = 16 << 10
	MaxSize            = 1 << 30
	DefaultClass Class = 6 // 1 MiB
	classCount         = 17
)

// ClassOf gives the smallest class that holds size, which is at most MaxSize.
func ClassOf(size uintptr) Class { return Class(bits.Len(uint((max(size, 1) - 1) / MinSize))) }

func (c Class) Size() uintptr { return MinSize << c }

// stride is an odd number of pages. With an even one, the stacks' tops would all compete for a few
// sets of the TLB.
func (c Class) stride() uintptr {
	page := sys.PageSize()
	return (GuardSize + max(c.Size(), page)) | page
}

// An arena is one mapping of equal slots, each a guard below a stack. Unmapping single stacks would
// split mappings until the process ran out, so a free slot only gives up its pages.
//
// All of it is guarded by lock.Depots. An arena is on its class's list while it has a free slot.
type arena struct {
	place   list.Link[arena]
	base    uintptr
	class   Class
	slots   uint8
	free    uint64
	guarded uint64 // which of the free slots have their guard already
}

const (
	slotsPerArena = 64
	arenaSize     = 128 << 20
)

var arenas [classCount]list.List[arena]

// A slot is one guarded stack's address space.
type slot struct {
	arena *arena
	index uint8
}

func (s slot) guard() uintptr { return s.arena.base + uintptr(s.index)*s.arena.class.stride() }

func reserve(class Class) (slot, status.Code) {
	lock.Depots.Acquire()
	a := arenas[class].First()
	if a == nil {
		lock.Depots.Release()
		if a = mapArena(class); a == nil {
			return slot{}, status.NoMemory
		}
		lock.Depots.Acquire()
		a.link()
	}
	// From the top down, so that each stack's guard is next to the last one made.
	s := slot{a, uint8(bits.Len64(a.free) - 1)}
	guarded := a.guarded>>s.index&1 != 0
	if a.free &^= 1 << s.index; a.free == 0 {
		a.place.Remove()
	}
	lock.Depots.Release()

	if !guarded {
		if code := guard(s.guard()); code != status.OK {
			s.release(false)
			return slot{}, code
		}
	}
	return s, status.OK
}

// mapArena settles for fewer slots where address space is short.
func mapArena(class Class) *arena {
	a := mem.New[arena]()
	if a == nil {
		return nil
	}
	for slots := min(max(arenaSize/class.stride(), 1), slotsPerArena); slots > 0; slots /= 4 {
		if a.base = sys.MapStacks(slots * class.stride()); a.base != 0 {
			a.class, a.slots = class, uint8(slots)
			a.free = a.all()
			return a
		}
	}
	mem.Free(a)
	return nil
}

func (s slot) release(guarded bool) {
	a := s.arena
	if guarded {
		sys.Discard(s.guard()+GuardSize, a.class.stride()-GuardSize)
	}
	lock.Depots.Acquire()
	if a.free == 0 {
		a.link()
	}
	a.free |= 1 << s.index
	if guarded {
		a.guarded |= 1 << s.index
	}
	unused := a.free == a.all()
	if unused {
		a.place.Remove()
	}
	lock.Depots.Release()
	if unused {
		a.unmap()
	}
}

func (a *arena) unmap() {
	if sys.Unmap(a.base, uintptr(a.slots)*a.class.stride()) == status.OK {
		mem.Free(a)
		return
	}
	// The process is out of mappings. The arena holds no pages, and stays for the next stack.
	lock.Depots.Acquire()
	a.link()
	lock.Depots.Release()
}

func (a *arena) all() uint64 { return ^uint64(0) >> (64 - a.slots) }

func (a *arena) link() { arenas[a.class].Push(a, &a.place) }
