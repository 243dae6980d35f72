// Package decimal stands in for strconv in freestanding code, since the errors of that allocate.
package decimal

import "math"

// Leading reads the digits that text begins with, for as long as the number fits.
func Leading(text string) (n uint64, rest string) {
	for ; text != ""; text = text[1:] {
		digit := uint64(text[0] - '0')
		if digit > 9 || n > (math.MaxUint64-digit)/10 {
			break
		}
		n = n*10 + digit
	}
	return n, text
}

// Whole takes digits alone, and refuses what does not fit.
func Whole(text string) (n uint64, ok bool) {
	if n, rest := Leading(text); text != "" && rest == "" {
		return n, true
	}
	return 0, false
}
