// Command checker fails if the freestanding code in a direct build needs the Go runtime.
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
	faults := walk(lib, lib.ownFunctions())
	for _, f := range faults {
		fmt.Fprintln(os.Stderr, f)
	}
	if len(faults) > 0 {
		return fmt.Errorf("the code above is not freestanding Go; docs/design.md says what is")
	}
	return nil
}
