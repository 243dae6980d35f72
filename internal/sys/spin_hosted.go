//go:build !direct && !explore

package sys

import "runtime"

func Relax(int)    { runtime.Gosched() }
func YieldThread() { runtime.Gosched() }

// Under the Go runtime, Publish is sequentially consistent, so a barrier has nothing to do.

func EnableBarrier() bool { return true }
func Barrier() bool       { return true }
