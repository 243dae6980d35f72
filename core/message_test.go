//go:build !explore

package core

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func written(write func(*message)) string {
	var m message
	write(&m)
	return string(m.buffer[:m.length])
}

// Quoted text reads back as it was, and holds nothing that a terminal would act on.
func FuzzQuotedTextStaysText(f *testing.F) {
	for _, text := range []string{"", "resize", `a"b\c`, "one\ntwo\r\t", "\x1b[2J\x7f", "naïve 日本語 🌿", "\u009b31m\u0085", "\u00a0", "\x9b31m", "\xc2", "\xc2\"", "\xe2\x9b", "\xc2\xc2\x9b", "\xc0\x8a", "a\u2028b\u2029", "\u202egnp.exe\u2066"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), 200)]
		quoted := written(func(m *message) { m.quoted(text) })
		if back, err := strconv.Unquote(quoted); err != nil || back != text {
			t.Errorf("%q became %q, which reads back as %q (%v)", text, quoted, back, err)
		}
		acts := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) }
		if !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, acts) {
			t.Errorf("%q became %q", text, quoted)
		}
		if strconv.Quote(text) == `"`+text+`"` && quoted != `"`+text+`"` {
			t.Errorf("%q needs no escapes, and became %q", text, quoted)
		}
	})
}

func TestNumbersAndSizesInMessages(t *testing.T) {
	for _, n := range []int64{0, 9, 10, -1, 1e18, math.MaxInt64, math.MinInt64} {
		if got := written(func(m *message) { m.number(n) }); got != fmt.Sprint(n) {
			t.Errorf("%d became %s", n, got)
		}
	}
	for size, want := range map[uintptr]string{16 << 10: "16 KiB", 512 << 10: "512 KiB", 1 << 20: "1 MiB", 1 << 30: "1 GiB"} {
		if got := written(func(m *message) { m.size(size) }); got != want {
			t.Errorf("%d became %s", size, got)
		}
	}
}
