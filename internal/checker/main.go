// Command checker fails if the freestanding code in a direct build needs the Go runtime, or if the
// toolchain that made it breaks an assumption of the gate.
//
//	checker [-fronts sizes.bin] [-all-fronts] library.so
//
// It reads machine code, so it sees what the compiler made of the source. Every function of our own
// packages is a root. Indirect calls therefore need no resolving: the target is ours, or is foreign
// code whose address, func value or itab some checked code or data has named.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
)

func main() {
	sizes := flag.String("fronts", "", "write the sizes of the fronts that may be used to this `file`")
	needsAll := flag.Bool("all-fronts", false, "fail if any front may not be used")
	if flag.Parse(); flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	lib, err := openLibrary(flag.Arg(0))
	if err == nil {
		err = check(lib)
	}
	if err == nil && *sizes != "" {
		err = writeFronts(lib, *sizes, *needsAll)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "checker:", err)
		os.Exit(1)
	}
}

func writeFronts(lib *library, to string, needsAll bool) error {
	sizes, refusals := admitFronts(lib)
	if sizes == nil || refusals != nil && needsAll {
		return refusals
	}
	if refusals != nil {
		fmt.Fprintf(os.Stderr, "checker: these calls will take the slower, general gate:\n%v\n", refusals)
	}
	return os.WriteFile(to, sizes, 0o666)
}

func check(lib *library) error {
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
