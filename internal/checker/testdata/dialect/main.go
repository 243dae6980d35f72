// Command dialect has one function for each kind of code that the checker accepts or rejects.
package main

// __attribute__((visibility("hidden"))) void *gate_ops;
import "C"

import _ "ferntask/capi/boot"

var _ = &C.gate_ops

var ops = [...]any{func() bool { return allowed[one]() }, func() bool { return rejected[one]() }}

func main() {}
