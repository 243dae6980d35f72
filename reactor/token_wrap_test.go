package reactor

import (
	"slices"
	"testing"

	"ferntask/internal/status"
)

// Queues link tokens by their low 32 bits, and the ABI passes them through signed words.
func TestTokensPassTheLimitsOfNarrowerTypes(t *testing.T) {
	for _, limit := range []Token{1 << 31, 1 << 32, 1 << 63} {
		var r Reactor
		r.Init(new(Loop))
		r.next = limit - 19
		var want []Token
		for i := range Token(40) {
			token := r.Register(int64(i))
			if token != limit-19+i || r.Withdraw(token^1<<32) != status.BadHandle {
				t.Fatalf("token %d is %#x, or another with its low bits names it", i, token)
			}
			want = append(want, token)
		}
		r.Withdraw(limit)
		want = slices.DeleteFunc(want, func(token Token) bool { return token == limit })
		got := make([]Token, 40)
		if got = got[:r.Drain(got, make([]int64, 40))]; !slices.Equal(got, want) || r.Pending() != 0 {
			t.Errorf("drained %x, not %x", got, want)
		}
		r.Close()
	}
}
