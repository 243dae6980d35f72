// Package gate is the assembly between C and the core. It saves the caller's registers, moves to the
// thread's own stack, calls one op, and resumes whichever context the op returns.
package gate

// #include "layout.h"
import "C"

// The offsets that the assembly uses, for capi to hold against the Go types.
const (
	CarrierCurrent    = C.CARRIER_CURRENT
	CarrierErrno      = C.CARRIER_ERRNO
	CarrierExceptions = C.CARRIER_EXCEPTIONS
	CarrierHost       = C.CARRIER_HOST
	ContextResult     = C.CONTEXT_RESULT
	ContextLow        = C.CONTEXT_LOW
	ContextSize       = C.CONTEXT_SIZE
)
