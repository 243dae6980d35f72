package main

import (
	"slices"
	"strings"
	"testing"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error about %q", err, want)
	}
}

func TestThisToolchainKeepsTheGatesAssumptions(t *testing.T) {
	for _, flags := range [][]string{
		{withConstructor},
		{withConstructor, "-gcflags=ferntask/capi/boot=-N -l"},
	} {
		lib := open(t, build(t, flags...))
		if err := checkToolchain(lib, conventions[lib.machine]); err != nil {
			t.Errorf("%v: %v", flags, err)
		}
	}
}

func TestALibraryThatStartsTheRuntimeIsRefusedWithTheWayOut(t *testing.T) {
	err := check(open(t, build(t)))
	expectError(t, err, "the Go runtime might start")
	expectError(t, err, "GATE=cgo")
}

// A toolchain that has changed looks, to the checker, like a gate that expects something else.
func TestEachDifferenceInConventionIsFound(t *testing.T) {
	lib := open(t, build(t, withConstructor))
	changes := map[string]func(*convention){
		"argument 1":        func(c *convention) { c.arguments[1], c.arguments[2] = c.arguments[2], c.arguments[1] },
		"argument 5":        func(c *convention) { c.arguments[5] = "R9" },
		"a call's result":   func(c *convention) { slices.Reverse(c.arguments) },
		"the stack's limit": func(c *convention) { c.goroutine = "R13" },
		"+24]":              func(c *convention) { c.guardOffset = 24 },
		"the gate's own":    func(c *convention) { c.spillRoom = 48 },
	}
	if conventions[lib.machine].zero != "" {
		changes["a cleared word"] = func(c *convention) { c.zero = "X14" }
	}
	for want, change := range changes {
		c := conventions[lib.machine]
		c.arguments = slices.Clone(c.arguments)
		change(&c)
		expectError(t, checkToolchain(lib, c), want)
	}

	op := lib.lookup("main.ops").address
	kind, funcValue := lib.pointers[op], lib.pointers[op+8]
	lib.pointers[op], lib.pointers[op+8] = funcValue, kind
	expectError(t, checkOpTable(lib), "main.ops[0]")
	lib.pointers[op], lib.pointers[op+8] = kind, lib.pointers[funcValue]
	expectError(t, checkOpTable(lib), "main.ops[0]")
}
