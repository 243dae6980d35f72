package mem

import "unsafe"

// A Ring is an array that every index names an element of, by wrapping round. So it needs no bounds check.
type Ring[T any] struct {
	first *T
	mask  uintptr
}

// RingOf views a slice whose length is a power of two.
func RingOf[T any](s []T) Ring[T] { return Ring[T]{&s[0], uintptr(len(s) - 1)} }

func (r Ring[T]) At(index uint32) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(r.first), uintptr(index)&r.mask*unsafe.Sizeof(*r.first)))
}

func (r Ring[T]) Len() int   { return int(r.mask) + 1 }
func (r Ring[T]) Slice() []T { return unsafe.Slice(r.first, r.Len()) }
