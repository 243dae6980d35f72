package core

// What freestanding Go cannot take from the standard library.

import (
	"math"
	"math/bits"
)

// cut stands in for strings.Cut, which calls Go assembly.
func cut(text string, separator byte) (before, after string) {
	for i := range len(text) {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// leadingNumber stands in for strconv, whose errors allocate. It stops before it could overflow.
func leadingNumber(text string) (n int64, rest string) {
	for ; text != "" && '0' <= text[0] && text[0] <= '9' && n < 1<<59; text = text[1:] {
		n = n*10 + int64(text[0]-'0')
	}
	return n, text
}

// wholeNumber takes digits alone, and refuses what does not fit.
func wholeNumber(text string) (n uint64, ok bool) {
	for i := range len(text) {
		high, low := bits.Mul64(n, 10)
		digit := uint64(text[i] - '0')
		if high != 0 || digit > 9 || low > math.MaxUint64-digit {
			return 0, false
		}
		n = low + digit
	}
	return n, text != ""
}
