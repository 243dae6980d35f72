package sys

// CallC is never reached: a WASI module has no C to give it an address.
func CallC(fn, a, b, c, d uintptr) uintptr {
	panic("sys: no C function can be called from WebAssembly")
}
