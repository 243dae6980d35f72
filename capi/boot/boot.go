// Package boot holds the direct build's ELF constructor. Linking with -E names it in place of the Go
// runtime's own, so the runtime never starts.
package boot

//lint:ignore U1000 the linker refers to it
func start()
