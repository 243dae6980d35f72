package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
)

// An AddressInfo is struct addrinfo.
type AddressInfo struct {
	flags, family, style, protocol int32
	size                           uint32
	address                        *byte
	name                           *byte
	Next                           *AddressInfo
}

// Resolve is getaddrinfo, which blocks. host may be nil. errno is the address of the thread's.
func Resolve(host, service *byte, style int32, errno *int32) (list *AddressInfo, code status.Code) {
	const noMemory, systemError = -10, -11
	hints := AddressInfo{style: style}
	saved := *errno
	*errno = 0
	switch result := int32(CallC(C.Getaddrinfo, uintptr(unsafe.Pointer(host)), uintptr(unsafe.Pointer(service)),
		uintptr(unsafe.Pointer(&hints)), uintptr(unsafe.Pointer(&list)))); {
	case result == 0:
	case result == noMemory:
		code = status.NoMemory
	case result == systemError && *errno != 0, *errno == int32(unix.EMFILE), *errno == int32(unix.ENFILE):
		code = -status.Code(*errno)
	default:
		code = status.NoSuchHost
	}
	*errno = saved
	return list, code
}

func (info *AddressInfo) Family() uint16 { return uint16(info.family) }

func (info *AddressInfo) CopyTo(a *Address) {
	a.Size = uint32(copy(unsafe.Slice((*byte)(unsafe.Pointer(&a.Family)), addressCapacity), unsafe.Slice(info.address, info.size)))
}

// Free takes back the whole list.
func (info *AddressInfo) Free() { CallC(C.Freeaddrinfo, uintptr(unsafe.Pointer(info)), 0, 0, 0) }

// ParseIP is inet_pton. text ends in a NUL.
func ParseIP(family uint16, text, ip *byte) bool {
	return int32(CallC(C.InetPton, uintptr(family), uintptr(unsafe.Pointer(text)), uintptr(unsafe.Pointer(ip)), 0)) == 1
}

// FormatIP is inet_ntop. text has room for any address.
func FormatIP(family uint16, ip *byte, text []byte) {
	CallC(C.InetNtop, uintptr(family), uintptr(unsafe.Pointer(ip)), uintptr(unsafe.Pointer(&text[0])), uintptr(len(text)))
}
