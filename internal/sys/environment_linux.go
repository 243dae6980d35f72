package sys

import "unsafe"

// getenvC asks the C library, which alone sees what a host has set since it started.
func getenvC(name string) string {
	address := CallC(C.Getenv, uintptr(unsafe.Pointer(unsafe.StringData(name))), 0, 0, 0)
	value, n := *(**byte)(unsafe.Pointer(&address)), 0
	for value != nil && *(*byte)(unsafe.Add(unsafe.Pointer(value), n)) != 0 {
		n++
	}
	return unsafe.String(value, n)
}
