package mem

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

func TestCopiesMoveExactlyTheirBytes(t *testing.T) {
	from := make([]byte, SmallSize+8)
	for i := range from {
		from[i] = byte(i + 1)
	}
	for _, move := range []func(to, from *byte, n int){Copy, CopySmall} {
		for n := range SmallSize + 1 {
			got, want := make([]byte, len(from)), make([]byte, len(from))
			move(&got[3], &from[1], n)
			if copy(want[3:], from[1:][:n]); !bytes.Equal(got, want) {
				t.Errorf("%d bytes: %v", n, got)
			}
		}
	}
}

func TestBytesAreAlignedOrRefused(t *testing.T) {
	for n := 1; n < 300; n++ {
		b := Make[byte](n)
		if len(b) != n || Address(&b[0])%16 != 0 {
			t.Errorf("%d bytes at %p, for %d", len(b), &b[0], n)
		}
		FreeSlice(b)
	}
	if Make[int64](math.MaxInt/4) != nil {
		t.Error("an absurd size was not refused")
	}
}

func TestGrowKeepsValuesEvenWhenItFails(t *testing.T) {
	var s, want []int
	for n := 1; n < 100; n++ {
		if !Grow(&s, n) || s[n-1] != 0 {
			t.Fatalf("no zeroed room for %d", n)
		}
		s[n-1], want = n, append(want, n)
	}
	if Grow(&s, math.MaxInt/4) || !slices.Equal(s[:len(want)], want) {
		t.Errorf("it holds %v", s)
	}
	FreeSlice(s)
}

func TestSparesNeverGiveAValueTwice(t *testing.T) {
	var spares Spares[int]
	for range 2 {
		taken := map[*int]bool{}
		for range 200 {
			taken[spares.Get()] = true
		}
		if len(taken) != 200 {
			t.Errorf("%d distinct values", len(taken))
		}
		for p := range taken {
			spares.Put(p)
		}
	}
	if spares.Release(); spares.count != 0 {
		t.Errorf("%d are still kept", spares.count)
	}
}

func TestCTextRoundTrips(t *testing.T) {
	for _, text := range []string{"", "a", "naïve\n"} {
		p := NewCText(text)
		if CText(p) != text {
			t.Errorf("%q became %q", text, CText(p))
		}
		Free(p)
	}
	if CText(nil) != "" {
		t.Error("nil has text")
	}
}
