// The gate for arm64. This file has no .note.gnu.property, so the library claims no branch protection.
#include "layout.h"

.macro function name
	.globl \name; .hidden \name; .type \name, %function
\name:
.endm

.macro load_carrier field
	mrs x9, tpidr_el0
	adrp x10, :gottprel:gate_thread
	ldr x10, [x10, #:gottprel_lo12:gate_thread]
	add x9, x9, x10
	ldr x9, [x9, #\field]
.endm

// Where the unwinder finds the registers of a saved frame. d8 to d15 are its 72 to 79.
.macro describe_frame
	.cfi_def_cfa sp, 160
	.irp r, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	.cfi_offset \r, (\r - 19) * 8 - 160
	.endr
	.irp r, 72, 73, 74, 75, 76, 77, 78, 79
	.cfi_offset \r, (\r - 72) * 8 - 64
	.endr
.endm

// Runs op w0 for carrier x9 on the thread's own stack, with arguments in x1 to x5.
.macro call_op
	str x9, [sp, #CORE_CARRIER]
#ifdef GATE_DIRECT
	adrp x10, gate_code
	add x10, x10, :lo12:gate_code
	ldr x10, [x10, w0, uxtw #3]
	mov x0, x9
	adrp x28, gate_no_goroutine		// its stack guard is 0, so no prologue asks for more stack
	add x28, x28, :lo12:gate_no_goroutine
	blr x10
#else
	stp x9, x1, [sp]; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]
	mov x1, sp
	bl dispatchOp
#endif
.endm

// Makes context x0 current. Leaves errno's address in x2, that of C++'s exception globals in x3, and FPCR in x4.
.macro begin_switch
	ldr x9, [sp, #CORE_CARRIER]
	str x0, [x9, #CARRIER_CURRENT]
	ldr x2, [x9, #CARRIER_ERRNO]
	ldr x3, [x9, #CARRIER_EXCEPTIONS]
	mrs x4, fpcr
.endm

// Or goes on to start it, if it has no saved frame.
.macro load_thread_state
	ldr x5, [x0, #CONTEXT_SP]
	cbz x5, gate_task_entry
	ldr w5, [x0, #CONTEXT_ERRNO]; str w5, [x2]
	ldr x5, [x0, #CONTEXT_CAUGHT]; str x5, [x3]
	ldr w5, [x0, #CONTEXT_UNCAUGHT]; str w5, [x3, #8]
	ldr x5, [x0, #CONTEXT_FLOAT]
	cmp x4, x5
	b.eq 9f
	msr fpcr, x5
9:
.endm

.macro pop_context
	ldp x12, x0, [x0, #CONTEXT_SP]
	mov sp, x12
	describe_frame
	ldp x19, x20, [sp]; ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]
	ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]
	ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
	add sp, sp, #160
	.cfi_def_cfa_offset 0
	.irp r, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 72, 73, 74, 75, 76, 77, 78, 79
	.cfi_restore \r
	.endr
.endm

	.text
	.p2align 6
// int64_t gate(op, ...). A thread without a fast carrier goes by way of gate_detour.
function gate
	.cfi_startproc
	.cfi_signal_frame			// lets a debugger cross to a stack at a lower address
	load_carrier THREAD_FAST
	cbnz x9, .Lenter
	b gate_detour
.Lenter:
	sub sp, sp, #160; .cfi_def_cfa_offset 160
	stp x19, x20, [sp]; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]
	stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]
	stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
	describe_frame
	add x29, sp, #80
	ldr x10, [x9, #CARRIER_CURRENT]
	mov x12, sp; .cfi_def_cfa_register x12
	str x12, [x10, #CONTEXT_SP]
	ldr x11, [x9, #CARRIER_HOST + CONTEXT_SP]
	sub sp, x11, #CORE_FRAME
	stp x10, x12, [sp, #CORE_FROM]
	.cfi_escape 0x0f, 7, 0x8f, 0x80|CORE_SP, 0, 0x06, 0x23, 0xa0, 1	// CFA = *(sp + CORE_SP) + 160
	call_op
	ldr x1, [sp, #CORE_FROM]
	cmp x0, x1
	b.ne .Lswitch
	.cfi_remember_state
	pop_context
	ret
	.cfi_restore_state
.Lswitch:
	begin_switch
	ldr w5, [x2]; str w5, [x1, #CONTEXT_ERRNO]
	ldr x5, [x3]; str x5, [x1, #CONTEXT_CAUGHT]
	ldr w5, [x3, #8]; str w5, [x1, #CONTEXT_UNCAUGHT]
	str x4, [x1, #CONTEXT_FLOAT]
	load_thread_state
	pop_context
	ret					// mispredicted, but br would fault in a caller that has branch protection
	.cfi_endproc
	.size gate, . - gate

// The same, for gate_detour, which has given the thread its carrier.
function gate_enter
	.cfi_startproc
	load_carrier THREAD_CARRIER
	b .Lenter
	.cfi_endproc
	.size gate_enter, . - gate_enter

.macro hot_gate name, op, arguments, switches=0
	.globl \name; .type \name, %function
\name:
	.cfi_startproc
	mov x3, x2; mov x2, x1; mov x1, x0
	mov w0, #\op
	b gate
	.cfi_endproc
	.size \name, . - \name
.endm
#define front_gate hot_gate
#include "hot.h"

// Calls the function of context x0 on its empty stack, after begin_switch. Nothing of the task is
// saved afterwards: the exit op may hand its stack to another.
function gate_task_entry
	.cfi_startproc
	.cfi_undefined x30
	stp xzr, xzr, [x3]
	cbz x4, 1f
	msr fpcr, xzr
1:	ldp x12, x10, [x0, #CONTEXT_HIGH]
	mov sp, x12
	mov x29, xzr
	ldr x0, [x0, #CONTEXT_RESULT]
	blr x10
	mov x1, x0
	load_carrier THREAD_CARRIER
	ldr x11, [x9, #CARRIER_HOST + CONTEXT_SP]
	sub sp, x11, #CORE_FRAME
	mov w0, #GATE_OP_EXIT
	call_op
	begin_switch
	load_thread_state
	pop_context
	ret					// most often to the await that started the task, as predicted
	.cfi_endproc
	.size gate_task_entry, . - gate_task_entry

// A Go func(fn, a, b, c, d) that calls C. C preserves x28. Go keeps its caller's frame pointer
// just below sp, so the 16 bytes there are left alone.
function gate_call_c
	.cfi_startproc
	stp x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24
	mov x29, sp
	mov x9, x0; mov x0, x1; mov x1, x2; mov x2, x3; mov x3, x4
	blr x9
	ldp x29, x30, [sp], #32
	.cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30
	ret
	.cfi_endproc
	.size gate_call_c, . - gate_call_c

// void gate_relax(size_t n). yield is a no-op on most cores; isb takes about as long as x86's pause.
function gate_relax
	.cfi_startproc
1:	isb
	subs x0, x0, #1
	b.gt 1b
	ret
	.cfi_endproc
	.size gate_relax, . - gate_relax

	.hidden gate_code
	.section .rodata
	.p2align 6
	.globl gate_no_goroutine; .hidden gate_no_goroutine
gate_no_goroutine: .zero 512
	.section .note.GNU-stack, "", %progbits
