// Package mem is where the library's objects come from, and how it looks at its callers' memory.
//
// In the direct build, memory comes from mmap and calloc. Under the Go runtime it is typed heap
// memory, pinned until it is freed, so that the race detector sees it. Every allocation can fail.
package mem

import "unsafe"

// Slice views n values at p, which may be nil if n is 0.
func Slice[T any](p *T, n int) []T { return unsafe.Slice(p, n) }

// Offset gives the byte that is n past p.
func Offset(p *byte, n int) *byte { return (*byte)(unsafe.Add(unsafe.Pointer(p), n)) }

// Copy moves n bytes. A word, the commonest item, takes no call.
func Copy(to, from *byte, n int) {
	if n == 8 {
		*(*uint64)(unsafe.Pointer(to)) = *(*uint64)(unsafe.Pointer(from))
		return
	}
	copyBytes(to, from, n)
}

// SmallSize is the most that CopySmall is good for.
const SmallSize = 64

// CopySmall makes no call, so that its caller need save no register.
func CopySmall(to, from *byte, n int) {
	t, f := unsafe.Pointer(to), unsafe.Pointer(from)
	if n == 8 {
		*(*uint64)(t) = *(*uint64)(f)
		return
	}
	for ; n >= 8; n -= 8 {
		*(*uint64)(unsafe.Add(t, n-8)) = *(*uint64)(unsafe.Add(f, n-8))
	}
	for ; n > 0; n-- {
		*(*byte)(unsafe.Add(t, n-1)) = *(*byte)(unsafe.Add(f, n-1))
	}
}

//go:noinline
func copyBytes(to, from *byte, n int) { Move(unsafe.Slice(to, n), unsafe.Slice(from, n)) }

// Address is for handing p to C, which must not outlive it.
func Address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// At views memory that is not the Go heap's, or that this package has pinned.
func At[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// SizeOf is the size of a T in bytes.
func SizeOf[T any]() int {
	var value *T
	return int(unsafe.Sizeof(*value))
}

// BytesOf views a value that holds no Go pointer as bytes.
func BytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// Outer gives the struct whose field, at this offset, is p.
func Outer[T, Field any](p *Field, offset uintptr) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), -int(offset)))
}

// SameFunc reports whether two values of a func type are one function that is no closure.
func SameFunc[F any](a, b F) bool {
	return *(*uintptr)(unsafe.Pointer(&a)) == *(*uintptr)(unsafe.Pointer(&b))
}

// Text views bytes as a string, for as long as they do not change.
func Text(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// TextStart gives the address of the first byte.
func TextStart(text string) *byte { return unsafe.StringData(text) }

// CText views a NUL-terminated string. It gives "" for nil.
func CText(p *byte) string {
	n := 0
	for p != nil && *Offset(p, n) != 0 {
		n++
	}
	return unsafe.String(p, n)
}

// NewCText copies text and a NUL. It gives nil without memory; Free takes it back.
func NewCText(text string) *byte {
	b := Make[byte](len(text) + 1)
	if b == nil {
		return nil
	}
	copy(b, text)
	return &b[0]
}

// New allocates a zeroed T, or gives nil.
func New[T any]() *T { return unsafe.SliceData(Make[T](1)) }

// FreeSlice takes back what Make gave, or nil.
func FreeSlice[T any](s []T) { Free(unsafe.SliceData(s)) }
