// Package address turns the text of an address into socket addresses, and back. It is freestanding Go.
package address

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"ferntask/internal/decimal"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// Where things lie in the body of an address.
const (
	ipv4At  = 2
	ipv6At  = 6
	scopeAt = 22

	ipv4Size   = unix.SizeofSockaddrInet4
	ipv6Size   = unix.SizeofSockaddrInet6
	familySize = 2
	maxPath    = 108
)

const (
	unixPrefix = "unix:"
	maxHost    = 255
	maxService = 63
)

// A Name is the two parts of an address that must be looked up. Host is "" for this machine.
type Name struct{ Host, Service string }

// A Form says what Parse has found.
type Form uint8

const (
	Invalid  Form = iota
	Numeric       // the socket address is complete
	PortOnly      // it has only its port
	Named         // the name must be resolved
)

// Parse fills in as much of a as the text gives.
func Parse(text string, a *sys.Address) (Form, Name) {
	*a = sys.Address{}
	if len(text) >= len(unixPrefix) && text[:len(unixPrefix)] == unixPrefix {
		return parsePath(text[len(unixPrefix):], a), Name{}
	}
	colon := lastIndex(text, ':')
	if colon < 0 {
		return Invalid, Name{}
	}
	name := Name{text[:colon], text[colon+1:]}
	form := PortOnly
	if n := len(name.Host); n > 2 && name.Host[0] == '[' && name.Host[n-1] == ']' {
		name.Host = name.Host[1 : n-1]
		form = parseIPv6(name.Host, a)
	} else if n > 0 {
		form = parseHost(name.Host, a)
	}
	port, isNumber := decimal.Whole(name.Service)
	switch {
	case form == Invalid || isNumber && port > 65535 || form == Named && len(name.Service) > maxService:
		return Invalid, name
	case isNumber:
		binary.BigEndian.PutUint16(a.Body[:], uint16(port))
		return form, name
	case len(name.Service) <= maxService && isName(name.Service):
		return Named, name
	}
	return Invalid, name
}

// ParseNumeric is for a destination that may not be looked up.
func ParseNumeric(text string, a *sys.Address) status.Code {
	switch form, _ := Parse(text, a); form {
	case PortOnly:
		SetLocal(a, a, unix.AF_INET, false)
	case Invalid, Named:
		return status.BadAddress
	}
	return status.OK
}

// SetLocal makes a the loopback address of a family, or else every address, with the port of another.
func SetLocal(a, withPort *sys.Address, family uint16, every bool) {
	high, low := withPort.Body[0], withPort.Body[1]
	*a = sys.Address{}
	a.Family, a.Size, a.Body[0], a.Body[1] = family, ipv4Size, high, low
	if family == unix.AF_INET6 {
		a.Size = ipv6Size
	}
	switch {
	case every:
	case family == unix.AF_INET6:
		a.Body[ipv6At+15] = 1
	default:
		a.Body[ipv4At], a.Body[ipv4At+3] = 127, 1
	}
}

// SetUnnamed makes a the address that binds a Unix socket to a name of the kernel's choice.
func SetUnnamed(a *sys.Address) { a.Family, a.Size = unix.AF_UNIX, familySize }

// Same reports whether two addresses are equal.
func Same(a, b *sys.Address) bool {
	return a.Size == b.Size && a.Family == b.Family && string(a.Body[:a.Size-familySize]) == string(b.Body[:b.Size-familySize])
}

func parsePath(path string, a *sys.Address) Form {
	if path == "" || len(path) > maxPath {
		return Invalid
	}
	a.Family, a.Size = unix.AF_UNIX, uint32(familySize+copy(a.Body[:], path))
	if path[0] == '@' {
		a.Body[0] = 0
	}
	return Numeric
}

func parseHost(host string, a *sys.Address) Form {
	if parseIP(unix.AF_INET, host, &a.Body[ipv4At]) {
		a.Family, a.Size = unix.AF_INET, ipv4Size
		return Numeric
	}
	if len(host) <= maxHost && isName(host) {
		return Named
	}
	return Invalid
}

// parseIPv6 leaves a zone that is an interface's name to the resolver.
func parseIPv6(host string, a *sys.Address) Form {
	zone := "0"
	if percent := lastIndex(host, '%'); percent >= 0 {
		host, zone = host[:percent], host[percent+1:]
	}
	scope, isNumber := decimal.Whole(zone)
	switch {
	case !parseIP(unix.AF_INET6, host, &a.Body[ipv6At]) || scope > 1<<32-1:
		return Invalid
	case isNumber:
		a.Family, a.Size = unix.AF_INET6, ipv6Size
		binary.NativeEndian.PutUint32(a.Body[scopeAt:], uint32(scope))
		return Numeric
	case len(zone) < unix.IFNAMSIZ && isName(zone):
		return Named
	}
	return Invalid
}

func parseIP(family uint16, text string, ip *byte) bool {
	var terminated [48]byte
	return copy(terminated[:], text) < len(terminated) && sys.ParseIP(family, &terminated[0], ip)
}

// isName wants a letter, so that a mistyped number is not sent to the resolver.
func isName(text string) (hasLetter bool) {
	for i := range len(text) {
		switch b := text[i]; {
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			hasLetter = true
		case b >= '0' && b <= '9' || b == '.' || b == '-' || b == '_':
		default:
			return false
		}
	}
	return hasLetter
}

func lastIndex(text string, b byte) int {
	i := len(text) - 1
	for i >= 0 && text[i] != b {
		i--
	}
	return i
}
