package main

// #include "inspect.h"
// #include "glue.h"
// #include "sanitizers.h"
// #include <signal.h>
import "C"

import (
	"unsafe"

	"ferntask/core"
	"ferntask/core/address"
	"ferntask/core/steps"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
	"ferntask/stacks"
	"ferntask/stacks/gate"
)

// What Go says again of the header, the glue and the gate. A difference does not compile.
type same = [1]struct{}

var (
	_ = same{}[unsafe.Offsetof(carrier{}.Current)-gate.CarrierCurrent]
	_ = same{}[unsafe.Offsetof(carrier{}.Errno)-gate.CarrierErrno]
	_ = same{}[unsafe.Offsetof(carrier{}.Exceptions)-gate.CarrierExceptions]
	_ = same{}[unsafe.Offsetof(carrier{}.Host)-gate.CarrierHost]
	_ = same{}[unsafe.Offsetof(core.Fiber{}.Context)]
	_ = same{}[unsafe.Offsetof(stacks.Context{}.Result)-gate.ContextResult]
	_ = same{}[unsafe.Offsetof(stacks.Context{}.Low)-gate.ContextLow]
	_ = same{}[unsafe.Sizeof(stacks.Context{})-gate.ContextSize]

	_ = same{}[unsafe.Offsetof(C.struct_carrier{}.host)-gate.CarrierHost]
	_ = same{}[unsafe.Offsetof(C.struct_context{}.low)-gate.ContextLow]
	_ = same{}[C.sizeof_struct_hooks-unsafe.Sizeof(sanitizer.Hooks{})]
	_ = same{}[C.GUARD_SIZE-stacks.GuardSize]
	_ = same{}[C.sizeof_struct_glue-unsafe.Sizeof(sys.Glue{})]
	_ = same{}[C.sizeof_struct_backtrace-unsafe.Sizeof(sys.Backtrace{})]
	_ = same{}[C.sizeof_struct_place-unsafe.Sizeof(sys.Place{})]
	_ = same{}[C.sizeof_struct_errand-unsafe.Sizeof(core.Errand{})]

	_ = same{}[C.sizeof_fern_spawn_options-unsafe.Sizeof(core.SpawnOptions{})]
	_ = same{}[C.sizeof_fern_case-unsafe.Sizeof(core.Case{})]
	_ = same{}[C.sizeof_fern_counters-unsafe.Sizeof(core.Counters{})]
	_ = same{}[unsafe.Sizeof(core.Task{})-128]

	_ = same{}[C.FERN_THROWN-status.Thrown]
	_ = same{}[C.FERN_CANCELLED-status.Cancelled]
	_ = same{}[C.FERN_TIMED_OUT-status.TimedOut]
	_ = same{}[C.FERN_CLOSED-status.Closed]
	_ = same{}[C.FERN_BAD_HANDLE-status.BadHandle]
	_ = same{}[C.FERN_DRY-status.Dry]
	_ = same{}[C.FERN_MISNESTED-status.Misnested]
	_ = same{}[C.FERN_WRONG_THREAD-status.WrongThread]
	_ = same{}[C.FERN_BAD_ADDRESS-status.BadAddress]
	_ = same{}[C.FERN_NO_SUCH_HOST-status.NoSuchHost]

	_ = same{}[C.FERN_MAX_CARRIERS-core.MaxCarriers]
	_ = same{}[C.FERN_MAX_STACK_SIZE-stacks.MaxSize]
	_ = same{}[C.FERN_MAX_ITEM_SIZE-core.MaxItemSize]
	_ = same{}[C.FERN_MAX_NESTING-core.MaxNesting]
	_ = same{}[C.FERN_MAX_CASES-core.MaxCases]
	_ = same{}[C.FERN_ADDRESS_SIZE-address.TextSize]
	_ = same{}[C.sizeof_fern_slice-unsafe.Sizeof(sys.Slice{})]
	_ = same{}[C.sizeof_struct_sigaction-unsafe.Sizeof(sys.SignalAction{})]
	_ = same{}[C.FERN_STAY-core.Stay]
	_ = same{}[C.FERN_READABLE-core.Readable]
	_ = same{}[C.FERN_WRITABLE-core.Writable]
	_ = same{}[C.FERN_CASE_EVENT-core.CaseEvent]

	_ = same{}[C.sizeof_fern_order-unsafe.Sizeof(steps.Order{})]
	_ = same{}[C.sizeof_fern_woken-unsafe.Sizeof(reactor.Woken{})]
	_ = same{}[C.sizeof_fern_round-unsafe.Sizeof(steps.Round{})]
	_ = same{}[C.sizeof_fern_boxed_order-unsafe.Sizeof(core.BoxedOrder{})]
	_ = same{}[C.sizeof_fern_boxed_step-unsafe.Sizeof(core.BoxedStep{})]
	_ = same{}[C.FERN_ORDER_RECEIVE-core.OrderReceive]
	_ = same{}[C.FERN_ORDER_RELEASE-core.OrderRelease]
	_ = same{}[C.FERN_MAX_STEPS-steps.MaxSteps]
	_ = same{}[C.FERN_ORDER_DROP-steps.Drop]
	_ = same{}[C.FERN_BATCH_INTERRUPTIBLE-steps.Interruptible]
	_ = same{}[C.FERN_ROUND_NO_WAIT-steps.NoWait]
)
