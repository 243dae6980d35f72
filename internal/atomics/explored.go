//go:build explore

package atomics

import (
	"sync/atomic"
	"unsafe"

	"ferntask/internal/explore"
)

// step comes before each locked operation.
func step() { explore.Fence() }

func (a *Uint32) Load() uint32 {
	if v, buffered := explore.Load(unsafe.Pointer(&a.v)); buffered {
		return uint32(v)
	}
	return atomic.LoadUint32(&a.v)
}

func (a *Uint64) Load() uint64 {
	if v, buffered := explore.Load(unsafe.Pointer(&a.v)); buffered {
		return v
	}
	return atomic.LoadUint64(&a.v)
}

func (a *Pointer[T]) Load() *T {
	address := (*Uint64)(unsafe.Pointer(a)).Load()
	return *(**T)(unsafe.Pointer(&address))
}

func (a *Uint32) Publish(v uint32) {
	if !explore.Publish(unsafe.Pointer(&a.v), 4, uint64(v)) {
		atomic.StoreUint32(&a.v, v)
	}
}

func (a *Uint64) Publish(v uint64) {
	if !explore.Publish(unsafe.Pointer(&a.v), 8, v) {
		atomic.StoreUint64(&a.v, v)
	}
}

func publishWord(p *uintptr, v uintptr) { (*Uint64)(unsafe.Pointer(p)).Publish(uint64(v)) }
