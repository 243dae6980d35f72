package address

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// maxFound bounds the addresses of one name: trying that many in turn takes eight seconds.
const maxFound = 32

// A Lookup holds a question for the resolver and its answer, and refers to nothing outside itself.
type Lookup struct {
	host    [maxHost + 1]byte
	service [maxService + 1]byte
	style   int32
	count   int
	found   [maxFound]sys.Address
}

// Ask readies a zeroed lookup, with a name from Parse.
func (l *Lookup) Ask(name Name, style int32) {
	copy(l.host[:], name.Host)
	copy(l.service[:], name.Service)
	l.style = style
}

// HasHost is false if only the port of the answer means anything.
func (l *Lookup) HasHost() bool { return l.host[0] != 0 }

// Found is in the resolver's order, but with the families taking turns, as RFC 8305 asks.
func (l *Lookup) Found() []sys.Address { return l.found[:l.count] }

// Resolve blocks.
func (l *Lookup) Resolve(errno *int32) status.Code {
	var host *byte
	if l.HasHost() {
		host = &l.host[0]
	}
	list, code := sys.Resolve(host, &l.service[0], l.style, errno)
	if code != status.OK {
		return code
	}
	turn, other := firstOf(list, unix.AF_INET6), firstOf(list, unix.AF_INET)
	if other == list {
		turn, other = other, turn
	}
	for ; (turn != nil || other != nil) && l.count < maxFound; turn, other = other, turn {
		if turn != nil {
			turn.CopyTo(&l.found[l.count])
			l.count++
			turn = firstOf(turn.Next, turn.Family())
		}
	}
	list.Free()
	if l.count == 0 {
		return status.NoSuchHost
	}
	return status.OK
}

func firstOf(list *sys.AddressInfo, family uint16) *sys.AddressInfo {
	for list != nil && list.Family() != family {
		list = list.Next
	}
	return list
}
