package boot

// The checker follows witness's machine code to learn how this toolchain passes arguments and
// results, calls a func value, checks the stack and makes a zero. It is never called.

type record struct {
	call      func(a, b, c, d, e uintptr) uintptr
	result    uintptr
	arguments [5]uintptr
	zero      [2]uintptr
}

//go:noinline
func witness(r *record, a, b, c, d, e uintptr) uintptr {
	r.result = r.call(e, d, c, b, a)
	r.arguments[0], r.arguments[1], r.arguments[2], r.arguments[3], r.arguments[4] = a, b, c, d, e
	r.zero = [2]uintptr{}
	return e
}

//lint:ignore U1000 start names it, so that the linker keeps witness
var kept = witness
