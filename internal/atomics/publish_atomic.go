//go:build !(direct && amd64) && !explore

package atomics

import "sync/atomic"

func (a *Uint32) Publish(v uint32)      { a.Store(v) }
func (a *Uint64) Publish(v uint64)      { a.Store(v) }
func publishWord(p *uintptr, v uintptr) { atomic.StoreUintptr(p, v) }
