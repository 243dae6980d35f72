package sys

import (
	"unsafe"

	"ferntask/internal/status"
)

// StartThread runs a carrier on a new thread, with asynchronous signals blocked.
func StartThread(carrier uintptr) (thread uintptr, code status.Code) {
	code = status.Code(CallC(C.StartThread, carrier, uintptr(unsafe.Pointer(&thread)), 0, 0))
	return thread, code
}

// JoinThread does nothing for 0.
func JoinThread(thread uintptr) {
	if thread != 0 {
		CallC(C.JoinThread, thread, 0, 0, 0)
	}
}

// WatchStacks readies the calling thread to report an overflow.
func WatchStacks() status.Code { return status.Code(CallC(C.WatchStacks, 0, 0, 0, 0)) }

// TrimHeap has the C allocator give its free pages back to the OS.
func TrimHeap() {
	if C.TrimHeap != 0 {
		CallC(C.TrimHeap, 0, 0, 0, 0)
	}
}

// StatusText gives the address of a C string.
func StatusText(code status.Code) uintptr { return CallC(C.StatusText, uintptr(code), 0, 0, 0) }

// DescribeCode writes a C string that names an address: its symbol, or else its file and offset.
func DescribeCode(address uintptr, text []byte) {
	if text[0] = 0; C.DescribeCode != 0 {
		CallC(C.DescribeCode, address, uintptr(unsafe.Pointer(&text[0])), uintptr(len(text)), 0)
	}
}
