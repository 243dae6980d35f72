//go:build !direct

package mem

import (
	"sync"
	"unsafe"
)

// pinned keeps alive what only C, an integer or a stack's mapping refers to.
var pinned sync.Map

// The Go runtime ends the process when it runs out, so refuse here what calloc would refuse.
const largestAllocation = 1 << 34

func Make[T any](n int) []T {
	size := SizeOf[T]()
	if n > largestAllocation/size {
		return nil
	}
	// Go aligns to 16 bytes only those sizes that are multiples of 16.
	capacity := n
	if size == 1 {
		capacity = max(32, (n+63)&^63)
	}
	s := make([]T, n, capacity)[:n:n]
	pinned.Store(unsafe.Pointer(&s[0]), nil)
	return s
}

func Free[T any](p *T) {
	if p == nil {
		return
	}
	if _, was := pinned.LoadAndDelete(unsafe.Pointer(p)); !was {
		panic("mem: freed twice, or never allocated")
	}
}

func Move(to, from []byte) int { return copy(to, from) }

func Map[T any]() *T { return New[T]() }

// Discard keeps the memory: clearing it would race with lookups of stale handles.
func Discard[T any](*T) bool { return false }

func Populate[T any](*T) {}
func Commit[T any]([]T)  {}

func Place[T any](uintptr) *T { return New[T]() }
func Unplace[T any](p *T)     { Free(p) }
