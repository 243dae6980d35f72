//go:build direct

package mem

import (
	"unsafe"

	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// Make allocates n zeroed values, n > 0, aligned to 16 bytes, or gives nil.
func Make[T any](n int) []T {
	return view[T](sys.CallC(sys.C.Calloc, uintptr(n), uintptr(SizeOf[T]()), 0, 0), n)
}

// Free takes back what New or Make gave, or nil.
func Free[T any](p *T) {
	if p != nil {
		sys.CallC(sys.C.Free, Address(p), 0, 0, 0)
	}
}

// Move is copy, for what may be long. With no runtime, copy does not know of the processor's wider vectors.
func Move(to, from []byte) int {
	const leastWorthACall = 256
	n := min(len(to), len(from))
	if n < leastWorthACall || sys.C.Memmove == 0 {
		return copy(to, from)
	}
	sys.CallC(sys.C.Memmove, Address(&to[0]), Address(&from[0]), uintptr(n), 0)
	return n
}

// Map gives a zeroed T on pages of its own, for good, or nil.
func Map[T any]() *T { return At[T](sys.Map(uintptr(SizeOf[T]()))) }

// Discard returns the pages of what Map gave to the OS, and reports whether it is now zero.
func Discard[T any](p *T) bool {
	return sys.Discard(Address(p), uintptr(SizeOf[T]())) == status.OK
}

// Populate commits what Map gave with one call, which is cheaper than a fault for each page.
func Populate[T any](p *T) { sys.Populate(Address(p), uintptr(SizeOf[T]())) }

// Commit is Populate for what Make gave. It leaves a small slice alone.
func Commit[T any](s []T) {
	const leastWorthACall = 64 << 10
	if start, size := Address(unsafe.SliceData(s)), uintptr(len(s)*SizeOf[T]()); size >= leastWorthACall {
		before := start % sys.PageSize()
		sys.Populate(start-before, size+before)
	}
}

// Place gives a zeroed T that lives at address, in the caller's mapping, until Unplace.
func Place[T any](address uintptr) *T {
	p := At[T](address)
	clear(BytesOf(p))
	return p
}

func Unplace[T any](*T) {}

func view[T any](address uintptr, n int) []T {
	if address == 0 {
		return nil
	}
	return unsafe.Slice(At[T](address), n)
}
