package address_test

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// The parser is called alone: no address here is looked up, bound or sent to.
var seeds = []string{
	"127.0.0.1:80", "localhost:http", ":8080", ":0", "[::1]:65535", "[::ffff:127.0.0.1]:1", "[fe80::1%2]:80",
	"[fe80::1%lo]:80", "[1:2:3:4:5:6:7:8%4294967295]:00080", "unix:/run/a b", "unix:@abstract", "127.0.0.1:65536",
	"unix:" + strings.Repeat("p", 108), strings.Repeat("h", 255) + ":" + strings.Repeat("s", 63), "[]:1",
	"localhost:" + strings.Repeat("0", 63) + "80", "::1:80", "",
}

func init() {
	sys.C.InetPton, _ = purego.Dlsym(purego.RTLD_DEFAULT, "inet_pton")
	sys.C.InetNtop, _ = purego.Dlsym(purego.RTLD_DEFAULT, "inet_ntop")
}

func FuzzAddress(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkAddress(t, text) })
}

func TestMutatedAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := strings.Split(": [ ] % . @ 0 1 9 f g - :: 255 256 65535 unix: \xff \n", " ")
	forms := map[address.Form]int{}
	for range 100_000 {
		text := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			from := random.IntN(len(text) + 1)
			to := min(from+random.IntN(3), len(text))
			text = text[:from] + strings.Repeat(pieces[random.IntN(len(pieces))], random.IntN(3)) + text[to:]
		}
		forms[checkAddress(t, text)]++
	}
	if len(forms) != 4 {
		t.Errorf("not every form came up: %v", forms)
	}
}

func checkAddress(t *testing.T, text string) address.Form {
	text, _, _ = strings.Cut(text, "\x00")
	var parsed sys.Address
	form, name := address.Parse(text, &parsed)
	want, isNumeric := byNetip(text)
	switch {
	case strings.HasPrefix(text, "unix:"):
		if fits := len(text) > 5 && len(text) <= 5+108; fits != (form == address.Numeric) {
			t.Fatalf("%q has form %d", text, form)
		} else if fits && format(t, &parsed) != text {
			t.Fatalf("%q comes back as %q", text, format(t, &parsed))
		}
	case isNumeric != (form == address.Numeric):
		t.Fatalf("%q has form %d, but net/netip says %v", text, form, want)
	case isNumeric:
		if got := toNetip(&parsed); got != want {
			t.Fatalf("%q is %v, not %v", text, got, want)
		}
		if again, _ := byNetip(format(t, &parsed)); again != netip.AddrPortFrom(want.Addr().Unmap(), want.Port()) {
			t.Fatalf("%q comes back as %q", text, format(t, &parsed))
		}
	case form == address.PortOnly:
		if port, err := strconv.ParseUint(text[1:], 10, 16); text[0] != ':' || err != nil || uint16(port) != binary.BigEndian.Uint16(parsed.Body[:]) {
			t.Fatalf("%q is taken for a port", text)
		}
	case form == address.Named:
		// What goes to the resolver fits its buffers, and is the text's own.
		whole := text == name.Host+":"+name.Service || text == "["+name.Host+"]:"+name.Service
		if !whole || len(name.Host) > 255 || len(name.Service) > 63 || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q is taken for the name %q", text, name)
		}
	}
	return form
}

// byNetip is a second opinion. It gives a zone in its shortest form, and none for 0.
func byNetip(text string) (netip.AddrPort, bool) {
	a, err := netip.ParseAddrPort(text)
	if zone := a.Addr().Zone(); err == nil && zone != "" {
		var scope uint64
		scope, err = strconv.ParseUint(zone, 10, 32)
		a = netip.AddrPortFrom(a.Addr().WithZone(zoneOf(uint32(scope))), a.Port())
	}
	return a, err == nil
}

func zoneOf(scope uint32) string { return strings.TrimLeft(strconv.FormatUint(uint64(scope), 10), "0") }

func toNetip(a *sys.Address) netip.AddrPort {
	ip := netip.AddrFrom4([4]byte(a.Body[2:]))
	if a.Family == unix.AF_INET6 {
		ip = netip.AddrFrom16([16]byte(a.Body[6:])).WithZone(zoneOf(binary.NativeEndian.Uint32(a.Body[22:])))
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a.Body[:]))
}

func format(t *testing.T, a *sys.Address) string {
	text := make([]byte, address.TextSize)
	if code := address.Format(a, &text[0]); code != status.OK || text[len(text)-1] != 0 {
		t.Fatalf("Format gave %d and %q", code, text)
	}
	return mem.CText(&text[0])
}
