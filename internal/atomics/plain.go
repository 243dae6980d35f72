//go:build direct && amd64

package atomics

import "unsafe"

// On x86-64 every load acquires and every store releases. The compiler keeps a store in order with
// the stores and Loads around it, and after every earlier load.

func (a *Uint32) Peek() uint32 { return a.v }
func (a *Uint64) Peek() uint64 { return a.v }
func (a *Pointer[T]) Peek() *T { return *(**T)(unsafe.Pointer(&a.v)) }

func (a *Uint32) Publish(v uint32)      { a.v = v }
func (a *Uint64) Publish(v uint64)      { a.v = v }
func publishWord(p *uintptr, v uintptr) { *p = v }
