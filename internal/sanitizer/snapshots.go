package sanitizer

// LSan has to find the pointers on stacks that are parked. As root regions they would cost a linear
// search at each switch, and a reading of /proc/self/maps each at a check. So a stack that is left has
// its live words copied into a block that LSan takes for a root, as it does all of the core's.

import (
	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

const wordSize = 8

type snapshot struct {
	words  []uintptr // zero from length on
	length int
	sp     uintptr
	listed bool

	next, prev *Stack // guarded by lock.Depots
}

var parked *Stack

func (s *Stack) park(sp uintptr) {
	// A coroutine library may have moved the caller to a stack of its own.
	if sp-s.low >= s.size {
		return
	}
	n := &s.snapshot
	n.sp = sp
	s.copyLiveWords()
	lock.Depots.Acquire()
	if n.next, n.prev, n.listed = parked, nil, true; parked != nil {
		parked.snapshot.prev = s
	}
	parked = s
	lock.Depots.Release()
}

func (s *Stack) copyLiveWords() {
	n := &s.snapshot
	n.length = 0
	n.add(n.sp, s.low+s.size)
	if s.fake == 0 {
		return
	}
	// A function keeps the address of its fake frame on the real stack, or in a register that is saved there.
	var begin, end uintptr
	for i := range n.length {
		if word := n.words[i]; word-begin >= end-begin && s.inFakeFrame(word, &begin, &end) {
			n.add(begin, end)
		}
	}
}

func (s *Stack) inFakeFrame(address uintptr, begin, end *uintptr) bool {
	return sys.CallC(hooks.InFakeStack, s.fake, address, mem.Address(begin), mem.Address(end)) != 0
}

func (n *snapshot) add(begin, end uintptr) {
	count := int(end-begin) / wordSize
	if mem.Grow(&n.words, n.length+count) {
		n.length += copy(n.words[n.length:], mem.Slice(mem.At[uintptr](begin), count))
	}
}

func (n *snapshot) forget() {
	if n.listed {
		lock.Depots.Acquire()
		n.unlist()
		lock.Depots.Release()
	}
	clear(n.words[:n.length])
	n.length = 0
}

func (n *snapshot) unlist() {
	if n.next != nil {
		n.next.snapshot.prev = n.prev
	}
	if n.prev != nil {
		n.prev.snapshot.next = n.next
	} else {
		parked = n.next
	}
	n.listed = false
}

func (n *snapshot) free() {
	n.forget()
	mem.FreeSlice(n.words)
}

// RefreshSnapshots takes in what others have stored on parked stacks, for the check at exit.
func RefreshSnapshots() {
	lock.Depots.Acquire()
	for s := parked; s != nil; s = s.snapshot.next {
		s.copyLiveWords()
	}
	lock.Depots.Release()
}

// AfterFork, in the child, keeps RefreshSnapshots away from the stacks of threads that are gone.
func AfterFork() {
	for parked != nil {
		parked.snapshot.unlist()
	}
}
