package stacks

import (
	"ferntask/internal/atomics"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// GuardSize is the largest frame that cannot jump the guard, in code built without stack probes.
const GuardSize = 64 << 10

// What is known of MADV_GUARD_INSTALL, which guards a stack without using up a mapping.
const (
	lightGuardsUntried = iota
	lightGuardsHold
	lightGuardsIgnored
)

var lightGuards atomics.Uint32

// guard makes GuardSize bytes fault, or says why it cannot. No stack runs unguarded.
func guard(address uintptr) status.Code {
	known := lightGuards.Load()
	// Valgrind does not know the advice, and would read such a guard.
	if known != lightGuardsIgnored && !sanitizer.UnderValgrind() && sys.InstallGuard(address, GuardSize) == status.OK {
		if known == lightGuardsHold {
			return status.OK
		}
		// An emulator may accept the advice and ignore it.
		if sys.Faults(address) {
			lightGuards.Store(lightGuardsHold)
			return status.OK
		}
		lightGuards.Store(lightGuardsIgnored)
	}
	return sys.Forbid(address, GuardSize)
}
