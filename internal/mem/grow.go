package mem

// Grow makes *s, which is nil or came from Make, at least n long, and reports whether it could.
// New values are zero, and old ones move. At no moment is *s freed memory, should another thread fork.
func Grow[T any](s *[]T, n int) bool {
	if n <= len(*s) {
		return true
	}
	grown := Make[T](max(n, 2*len(*s), 16))
	if grown == nil {
		return false
	}
	old := *s
	copy(grown, old)
	*s = grown
	FreeSlice(old)
	return true
}
