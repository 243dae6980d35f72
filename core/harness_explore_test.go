//go:build explore

package core

import (
	"testing"

	"ferntask/internal/explore"
	"ferntask/internal/lock"
)

func goThread(body func()) { explore.Go(body) }
func chance(n int) int     { return explore.Intn(n) }

// mostlyCalmly saves the switches for the scenario itself.
func mostlyCalmly(work func()) {
	if chance(8) == 0 {
		work()
	} else {
		explore.Calmly(work)
	}
}

func repeat(t *testing.T, run func()) {
	explore.Test(t, 400, run)
}

func (a *actor) maybeBias(l *lock.Lock) {
	if chance(2) == 0 {
		explore.Calmly(func() { a.bias(l) })
	}
}
