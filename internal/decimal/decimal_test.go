package decimal

import (
	"strconv"
	"testing"
)

func TestWholeAgreesWithStrconv(t *testing.T) {
	for _, text := range []string{"", "0", "007", "42", "-1", "+1", "1 ", "4/", "4:", "18446744073709551615", "18446744073709551616", "184467440737095516150"} {
		want, err := strconv.ParseUint(text, 10, 64)
		if got, ok := Whole(text); ok != (err == nil) || ok && got != want {
			t.Errorf("Whole(%q) = %d, %v", text, got, ok)
		}
	}
}

func TestLeadingGivesTheRest(t *testing.T) {
	if n, rest := Leading("100000 max\n"); n != 100000 || rest != " max\n" {
		t.Errorf("got %d, %q", n, rest)
	}
}
