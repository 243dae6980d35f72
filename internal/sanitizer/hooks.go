// Package sanitizer tells ASan, LSan, TSan and Valgrind what they cannot see for themselves: stacks
// that change under a thread, pointers in memory that they do not scan, and the order between threads.
package sanitizer

import (
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

// Hooks mirrors struct hooks in capi/sanitizers.h. Those of a tool that is absent are 0.
type Hooks struct {
	RunTask  uintptr // wraps every function that starts on a task's stack; 0 under a mere profiler
	MapAgain uintptr

	StartSwitch, FinishSwitch, InFakeStack, Unpoison uintptr // ASan
	AddRoot, RemoveRoot                              uintptr // LSan, alone or as part of ASan

	CurrentFiber, CreateFiber, DestroyFiber, SwitchToFiber, Release, Acquire uintptr // TSan

	Valgrind uintptr // makes a client request
}

var (
	// On is set before the first carrier exists.
	On    bool
	hooks Hooks
)

func Enable(h *Hooks) { hooks, On = *h, h.RunTask != 0 }

// RunTask gives the function to start in place of a task's own.
func RunTask() uintptr { return hooks.RunTask }

func call(hook, a, b, c uintptr) uintptr {
	if hook == 0 {
		return 0
	}
	return sys.CallC(hook, a, b, c, 0)
}

// Release puts what this thread has done so far before whatever follows a later Acquire of the key.
func Release[T any](key *T) {
	if On {
		order(hooks.Release, mem.Address(key))
	}
}

func Acquire[T any](key *T) {
	if On {
		order(hooks.Acquire, mem.Address(key))
	}
}

//go:noinline
func order(hook, key uintptr) { call(hook, key, 0, 0) }

func UnderValgrind() bool { return hooks.Valgrind != 0 }

// Valgrind's client requests.
const (
	registerStack   = 0x1501
	deregisterStack = 0x1502
	makeNoAccess    = 'M'<<24 | 'C'<<16
	makeDefined     = 'M'<<24 | 'C'<<16 | 2
)

// Define lets the caller read a part of a stack that is no longer in use.
func Define[T any](p *T) { call(hooks.Valgrind, makeDefined, mem.Address(p), uintptr(mem.SizeOf[T]())) }

// Renew makes TSan and Valgrind forget the last user of a new stack's memory.
func Renew(low, size uintptr) {
	if hooks.Release|hooks.Valgrind != 0 {
		call(hooks.MapAgain, low, size, 0)
	}
}

// AddRoot has LSan look for pointers in a mapping that is never unmapped.
func AddRoot[T any](p *T) { call(hooks.AddRoot, mem.Address(p), uintptr(mem.SizeOf[T]()), 0) }
