//go:build !(direct && amd64)

package atomics

func (a *Uint32) Peek() uint32 { return a.Load() }
func (a *Uint64) Peek() uint64 { return a.Load() }
func (a *Pointer[T]) Peek() *T { return a.Load() }
