package sys

import "unsafe"

// A SignalAction is the C library's struct sigaction.
type SignalAction struct {
	Handler  uintptr
	mask     [16]uint64
	Flags    int32
	restorer uintptr
}

// SwapSignalAction goes through the C library, so that sanitizers see it. before may be nil.
func SwapSignalAction(signal int32, action, before *SignalAction) (ok bool) {
	return int32(CallC(C.Sigaction, uintptr(signal), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(before)), 0)) == 0
}
