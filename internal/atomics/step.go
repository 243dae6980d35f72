//go:build !explore

package atomics

func step() {}
