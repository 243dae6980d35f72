// Command checker fails if the freestanding code in a direct build needs the Go runtime, or if the
// toolchain that made it breaks an assumption of the gate.
//
//	checker library.so
//
// It reads machine code, so it sees what the compiler made of the source. Every function of our own
// packages is a root. Indirect calls therefore need no resolving: the target is ours, or is foreign
// code whose address, func value or itab some checked code or data has named.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: checker library.so")
		os.Exit(2)
	}
	if err := check(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "checker:", err)
		os.Exit(1)
	}
}

func check(path string) error {
	lib, err := openLibrary(path)
	if err != nil {
		return err
	}
	if err := checkToolchain(lib, conventions[lib.machine]); err != nil {
		return fmt.Errorf("%s breaks an assumption of the direct gate:\n%w\n%s", runtime.Version(), err, wayOut)
	}
	var report strings.Builder
	for _, f := range walk(lib, lib.ownFunctions()) {
		fmt.Fprintln(&report, f)
	}
	if report.Len() > 0 {
		return fmt.Errorf("this code is not freestanding Go, which docs/design.md describes:\n%s"+
			"If the source is as released, %s compiles it in a new way. %s", &report, runtime.Version(), wayOut)
	}
	return nil
}

const wayOut = "Build with `make GATE=cgo`, which relies on nothing unofficial."
