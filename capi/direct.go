//go:build direct

package main

// extern void *gate_ops;
import "C"

import _ "ferntask/capi/boot"

// Naming the variable here is what lets boot's assembly link against it.
var _ = &C.gate_ops
