// Package atomics is the only way that the library shares a word between threads.
//
// Load, Store, Swap, Add, Or, And and CompareAndSwap are sequentially consistent. Publish is a
// release store, which costs no locked instruction: a later Load may be seen before it.
// Peek is a Load that the compiler may fold into another instruction, move among other loads, or merge
// with an earlier one, even across a Publish of another word. It is for one look at a word that a held
// lock guards, that this thread alone writes, or whose order among the loads around it does not matter.
// Each operation is a step at which the interleaving tests may switch thread.
package atomics

import "sync/atomic"

type Uint32 struct{ v uint32 }

// One is never written.
var One = Uint32{1}

func (a *Uint32) Store(v uint32)       { step(); atomic.StoreUint32(&a.v, v) }
func (a *Uint32) Swap(v uint32) uint32 { step(); return atomic.SwapUint32(&a.v, v) }
func (a *Uint32) Add(n int32) uint32   { step(); return atomic.AddUint32(&a.v, uint32(n)) }
func (a *Uint32) CompareAndSwap(old, v uint32) bool {
	step()
	return atomic.CompareAndSwapUint32(&a.v, old, v)
}

type Uint64 struct{ v uint64 }

func (a *Uint64) Store(v uint64)         { step(); atomic.StoreUint64(&a.v, v) }
func (a *Uint64) Swap(v uint64) uint64   { step(); return atomic.SwapUint64(&a.v, v) }
func (a *Uint64) Add(n int64) uint64     { step(); return atomic.AddUint64(&a.v, uint64(n)) }
func (a *Uint64) Or(mask uint64) uint64  { step(); return atomic.OrUint64(&a.v, mask) }
func (a *Uint64) And(mask uint64) uint64 { step(); return atomic.AndUint64(&a.v, mask) }
func (a *Uint64) CompareAndSwap(old, v uint64) bool {
	step()
	return atomic.CompareAndSwapUint64(&a.v, old, v)
}
