//go:build !explore

package atomics

import (
	"sync/atomic"
	"unsafe"
)

func (a *Uint32) Load() uint32 { return atomic.LoadUint32(&a.v) }
func (a *Uint64) Load() uint64 { return atomic.LoadUint64(&a.v) }

func (a *Pointer[T]) Load() *T {
	return (*T)(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(&a.v))))
}
