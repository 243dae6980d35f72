//go:build direct

package main

// #include "fronts.h"
// #include "ops.h"
import "C"

import (
	"unsafe"

	"ferntask/core"
)

// Each front, and its way to its op. The checker reads this table.
var fronts = [C.GATE_FRONTS]struct {
	front any
	gate  *core.Gate
}{
	C.OP_SPAWN:          {(*carrier).SpawnFront, &core.Gates.Spawn},
	C.OP_SPAWN_WITH:     {(*carrier).SpawnWithFront, &core.Gates.SpawnWith},
	C.OP_SPAWN_IN_SCOPE: {(*carrier).SpawnInScopeFront, &core.Gates.SpawnInScope},
	C.OP_SEND:           {(*carrier).SendFront, &core.Gates.Send},
	C.OP_RECEIVE:        {(*carrier).ReceiveFront, &core.Gates.Receive},
	C.OP_LOCK:           {(*carrier).LockFront, &core.Gates.Lock},
	C.OP_UNLOCK:         {(*carrier).UnlockFront, &core.Gates.Unlock},
	C.OP_ACQUIRE:        {(*carrier).AcquireFront, &core.Gates.Acquire},
	C.OP_RELEASE:        {(*carrier).ReleaseFront, &core.Gates.Release},
	C.OP_POP_DEADLINE:   {(*carrier).PopDeadlineFront, &core.Gates.PopDeadline},
	C.OP_REGISTER:       {(*carrier).RegisterFront, &core.Gates.Register},
}

// linkFronts joins the gate and each front that the checker has admitted. Other calls go straight to their ops.
func linkFronts() {
	point(&core.Gates.Switch, &C.gate_switch_code)
	for op := range fronts {
		if link := &C.gate_fronts[op]; C.gate_front_sizes[op] != 0 {
			point(fronts[op].gate, &link.op)
			link.front = *(*[2]*C.uintptr_t)(unsafe.Pointer(&fronts[op].front))[1]
		}
	}
}

// A func value points at a word that holds the address of the code.
func point[Func any](f *Func, word *C.uintptr_t) { *(**C.uintptr_t)(unsafe.Pointer(f)) = word }
