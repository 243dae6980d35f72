package atomics

import (
	"sync/atomic"
	"unsafe"
)

// A Pointer refers to memory from package mem, which the collector never frees or moves, so it is
// kept as an integer: the runtime's pointer atomics are calls, for the sake of the write barrier.
type Pointer[T any] struct{ v uintptr }

func (a *Pointer[T]) Swap(p *T) *T {
	step()
	old := atomic.SwapUintptr(&a.v, uintptr(unsafe.Pointer(p)))
	return *(**T)(unsafe.Pointer(&old))
}

func (a *Pointer[T]) CompareAndSwap(old, p *T) bool {
	step()
	return atomic.CompareAndSwapUintptr(&a.v, uintptr(unsafe.Pointer(old)), uintptr(unsafe.Pointer(p)))
}

func (a *Pointer[T]) Publish(p *T) { publishWord(&a.v, uintptr(unsafe.Pointer(p))) }
