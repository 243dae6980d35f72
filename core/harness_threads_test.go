//go:build !explore

package core

import (
	"math/rand/v2"
	"testing"

	"ferntask/internal/lock"
)

func goThread(body func())     { go body() }
func chance(n int) int         { return rand.IntN(n) }
func mostlyCalmly(work func()) { work() }

func repeat(_ *testing.T, run func()) {
	for range 10 {
		run()
	}
}

func (a *actor) maybeBias(l *lock.Lock) {
	if chance(4) == 0 {
		a.bias(l)
	}
}
