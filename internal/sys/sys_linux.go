// Package sys makes the library's system calls and C calls. They are raw in the direct build, and
// go through x/sys/unix and purego under the Go runtime. Callers see typed functions and statuses.
package sys

import "ferntask/internal/status"

// Glue mirrors struct glue in capi/glue.h: the C functions that the core calls.
type Glue struct {
	Thunk        uintptr // calls C from Go's register convention; must be first
	ClockGettime uintptr
	Calloc       uintptr
	Free         uintptr
	Memmove      uintptr // 0 under a sanitizer, which would watch it
	Getenv       uintptr
	Relax        uintptr
	Prefetch     uintptr
	StatusText   uintptr
	StartThread  uintptr
	JoinThread   uintptr
	WatchStacks  uintptr
	DescribeCode uintptr
	PageSize     uintptr // not a function
	Getaddrinfo  uintptr
	Freeaddrinfo uintptr
	Sigaction    uintptr
	InetPton     uintptr
	InetNtop     uintptr
	LookUp       uintptr // the body of a lookup's job
	TrimHeap     uintptr

	UnwindSaved, HaltThread, ReleaseThreads, DescribeFrame uintptr

	ReadCounter    uintptr // in Go's register convention
	LeastCounterHz uintptr // not a function
}

// C is filled by the first op. It stays zero in Go tests.
var C Glue

// failure gives the status in a system call's result, which is OK for any count or address.
func failure(result int64) status.Code {
	if result < 0 && result > -4096 {
		return status.Code(result)
	}
	return status.OK
}
