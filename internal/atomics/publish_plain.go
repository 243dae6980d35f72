//go:build direct && amd64

package atomics

// On x86-64 every store is a release store, and the compiler keeps stores, and atomic loads, in order.

func (a *Uint32) Publish(v uint32)      { a.v = v }
func (a *Uint64) Publish(v uint64)      { a.v = v }
func publishWord(p *uintptr, v uintptr) { *p = v }
