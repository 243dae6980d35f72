package address

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// TextSize is FERN_ADDRESS_SIZE.
const TextSize = 128

const mappedIPv4 = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff"

// A writer fills a C string that starts zeroed, and that has room for all it is given.
type writer struct {
	text   []byte
	length int
}

// Format writes what Parse reads. An address of size 0 is that of a Unix socket with no name.
func Format(a *sys.Address, text *byte) status.Code {
	w := writer{text: mem.Slice(text, TextSize)}
	clear(w.text)
	switch {
	case a.Size == 0 || a.Family == unix.AF_UNIX:
		w.path(a.Body[:min(max(a.Size, familySize)-familySize, maxPath)])
		return status.OK
	case a.Family == unix.AF_INET:
		w.ip(unix.AF_INET, &a.Body[ipv4At])
	case a.Family != unix.AF_INET6:
		return -status.Code(unix.EAFNOSUPPORT)
	case string(a.Body[ipv6At:][:len(mappedIPv4)]) == mappedIPv4:
		w.ip(unix.AF_INET, &a.Body[ipv6At+len(mappedIPv4)])
	default:
		w.add("[")
		w.ip(unix.AF_INET6, &a.Body[ipv6At])
		if scope := binary.NativeEndian.Uint32(a.Body[scopeAt:]); scope != 0 {
			w.add("%")
			w.number(scope)
		}
		w.add("]")
	}
	w.add(":")
	w.number(uint32(binary.BigEndian.Uint16(a.Body[:])))
	return status.OK
}

// DescriptorPath writes the path that opens a descriptor's file anew, to TextSize bytes.
func DescriptorPath(fd int32, text *byte) {
	w := writer{text: mem.Slice(text, TextSize)}
	clear(w.text)
	w.add("/proc/thread-self/fd/")
	w.number(uint32(fd))
}

func (w *writer) add(s string) { w.length += copy(w.text[w.length:], s) }

func (w *writer) ip(family uint16, ip *byte) {
	sys.FormatIP(family, ip, w.text[w.length:])
	w.length += len(mem.CText(&w.text[w.length]))
}

func (w *writer) number(n uint32) {
	if n >= 10 {
		w.number(n / 10)
	}
	w.text[w.length] = '0' + byte(n%10)
	w.length++
}

// path shows each NUL of an abstract name as "@".
func (w *writer) path(path []byte) {
	w.add(unixPrefix)
	for _, b := range path {
		if b == 0 && path[0] == 0 {
			b = '@'
		}
		w.text[w.length] = b
		w.length++
	}
}
