package core

// What freestanding Go cannot take from the standard library.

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
