// The gate for x86-64. This file has no .note.gnu.property, so the library claims no shadow stack.
#include "layout.h"

.macro function name
	.globl \name; .hidden \name; .type \name, @function
\name:
.endm

// Moves to the thread's own stack, below the frame that its host has saved there.
.macro to_core_stack
	mov CARRIER_HOST+CONTEXT_SP(%rax), %r11
	lea -CORE_FRAME-8(%r11), %rsp
.endm

// Saves the caller on its own stack, where %rbp then points: Go and C both preserve that.
.macro save_caller
	.irp r, rbp, rbx, r12, r13, r14, r15
	push %\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %\r, 0
	.ifc \r, rbp
	mov %rsp, %rbp
	.endif
	.endr
	.cfi_def_cfa %rbp, 16
	mov CARRIER_CURRENT(%rax), %r10
	mov %rsp, CONTEXT_SP(%r10)
	to_core_stack
	mov %r10, CORE_FROM(%rsp)
.endm

// Calls Go, which takes the carrier in %rax and arguments in %rbx, %rcx, %rdi, %rsi and %r8.
.macro call_go target
	lea gate_no_goroutine(%rip), %r14	// its stack guard is 0, so no prologue asks for more stack
	xorps %xmm15, %xmm15
	call *\target
.endm

// Runs op %edi for carrier %rax, with arguments in %rsi, %rdx, %rcx, %r8 and %r9.
.macro call_op
#ifdef GATE_DIRECT
	mov %edi, %r10d
	lea gate_code(%rip), %r11
	mov %rsi, %rbx
	mov %rcx, %rdi
	mov %rdx, %rcx
	mov %r8, %rsi
	mov %r9, %r8
	call_go "(%r11,%r10,8)"
#else
	mov %rax, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp)
	mov %rcx, 24(%rsp); mov %r8, 32(%rsp); mov %r9, 40(%rsp)
	mov %rsp, %rsi
	call dispatchOp@PLT
#endif
.endm

.macro load_carrier field, to
	mov gate_thread@gottpoff(%rip), \to
	mov %fs:\field(\to), \to
.endm

// Makes context %rax current. Leaves errno's address in %rdi, and that of C++'s exception globals in %rsi.
.macro begin_switch
	load_carrier THREAD_CARRIER, %rdx
	mov %rax, CARRIER_CURRENT(%rdx)
	mov CARRIER_ERRNO(%rdx), %rdi
	mov CARRIER_EXCEPTIONS(%rdx), %rsi
.endm

.macro load_thread_state
	mov CONTEXT_ERRNO(%rax), %r10d; mov %r10d, (%rdi)
	movups CONTEXT_CAUGHT(%rax), %xmm1; movups %xmm1, (%rsi)
.endm

.macro pop_registers
	.cfi_def_cfa %rsp, 56
	.cfi_offset %rip, -8; .cfi_offset %rbp, -16; .cfi_offset %rbx, -24
	.cfi_offset %r12, -32; .cfi_offset %r13, -40; .cfi_offset %r14, -48; .cfi_offset %r15, -56
	mov CONTEXT_RESULT(%rax), %rax
	.irp r, r15, r14, r13, r12, rbx, rbp
	pop %\r; .cfi_adjust_cfa_offset -8; .cfi_restore %\r
	.endr
.endm

.macro save_float context
	stmxcsr CONTEXT_FLOAT(\context)
	fnstcw CONTEXT_FLOAT+4(\context)
.endm

// Goes from context %rcx, which is saved, to context %rax.
.macro switch float_saved=0
	.if !\float_saved; save_float %rcx; .endif
	begin_switch
	mov (%rdi), %r8d; mov %r8d, CONTEXT_ERRNO(%rcx)
	movups (%rsi), %xmm0; movups %xmm0, CONTEXT_CAUGHT(%rcx)
	mov CONTEXT_FLOAT(%rcx), %r8d
	movzwl CONTEXT_FLOAT+4(%rcx), %r9d
	mov CONTEXT_SP(%rax), %rbx
	test %rbx, %rbx
	jz .Lstart_from_switch
	load_thread_state
	xor CONTEXT_FLOAT(%rax), %r8d
	xor CONTEXT_FLOAT+4(%rax), %r9w
	and $~0x3f, %r8d			// the sticky exception flags are not control
	or %r9d, %r8d
	jnz 3f
	.cfi_remember_state
2:	mov %rbx, %rsp
	pop_registers
	pop %rcx; .cfi_adjust_cfa_offset -8; .cfi_register %rip, %rcx
	jmp *%rcx				// another task's caller: ret would be mispredicted
	.cfi_restore_state
3:	ldmxcsr CONTEXT_FLOAT(%rax)
	fldcw CONTEXT_FLOAT+4(%rax)
	jmp 2b
.endm

// Resumes context %rax after an op: the caller, or another.
.macro resume float_saved=0
	mov CORE_FROM(%rsp), %rcx
	cmp %rax, %rcx
	jne 1f
	.cfi_remember_state
	lea -40(%rbp), %rsp
	pop_registers
	ret
	.cfi_restore_state
1:	switch \float_saved
.endm

.macro begin name
	.p2align 6
	.globl \name; .type \name, @function
\name:
	.cfi_startproc
	.cfi_signal_frame			// lets a debugger cross to a stack at a lower address
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
// int64_t gate(op, ...). A thread without a fast carrier goes by way of gate_detour.
begin gate
	.hidden gate
	load_carrier THREAD_FAST, %rax
	test %rax, %rax
	jz gate_detour@PLT
.Lenter:
	save_caller
	call_op
	resume
end gate

// The same, for gate_detour, which has given the thread its carrier.
begin gate_enter
	.hidden gate_enter
	load_carrier THREAD_CARRIER, %rax
	jmp .Lenter
end gate_enter

.macro to_plain_gate op
	mov %rdx, %rcx
	mov %rsi, %rdx
	mov %rdi, %rsi
	mov $\op, %edi
	jmp gate
.endm

// A copy of the gate for one op of up to three arguments: no veneer, and branches of its own to predict.
.macro hot_gate name, op, arguments, switches=0
begin \name
#ifdef GATE_DIRECT
	load_carrier THREAD_FAST, %rax
	test %rax, %rax
	jz 4f
	.cfi_remember_state
	save_caller
	.if \arguments > 0; mov %rdi, %rbx; .endif
	.if \arguments > 1; mov %rsi, %rcx; .endif
	.if \arguments > 2; mov %rdx, %rdi; .endif
	.if \switches; save_float %r10; .endif	// slow, so it runs alongside the op
	call_go gate_code+8*\op(%rip)
	resume \switches
	.cfi_restore_state
#endif
4:	to_plain_gate \op
end \name
.endm

#include "fronts_amd64.inc"
#include "hot.h"

// Calls the function of context %rax on its empty stack. Nothing of the task is saved afterwards:
// the exit op may hand its stack to another.
	.p2align 6
function gate_task_entry
	.cfi_startproc
	.cfi_undefined %rip
.Lreset_float:
	ldmxcsr default_float(%rip)
	fldcw default_float+4(%rip)
	jmp 1f
.Lstart_from_switch:				// with the control in force in %r8d and %r9d
	and $~0x3f, %r8d
	shl $16, %r9d
	or %r9d, %r8d
	cmp $0x037f1f80, %r8d
	jne .Lreset_float
1:	xorps %xmm1, %xmm1
	movups %xmm1, (%rsi)
	mov CONTEXT_HIGH(%rax), %rsp
	mov CONTEXT_RESULT(%rax), %rdi
	xor %ebp, %ebp
	call *CONTEXT_FUNCTION(%rax)
#ifdef GATE_DIRECT
	mov %rax, %rbx
	load_carrier THREAD_CARRIER, %rax
	to_core_stack
	call_go gate_code+8*GATE_OP_EXIT(%rip)
#else
	mov %rax, %rsi
	load_carrier THREAD_CARRIER, %rax
	to_core_stack
	mov $GATE_OP_EXIT, %edi
	call_op
#endif
	begin_switch
	mov CONTEXT_SP(%rax), %rbx
	test %rbx, %rbx
	jz .Lreset_float
	load_thread_state
	ldmxcsr CONTEXT_FLOAT(%rax)		// cheaper than reading it to compare
	fldcw CONTEXT_FLOAT+4(%rax)
	mov %rbx, %rsp
	pop_registers
	ret					// most often to the await that started the task, as predicted
end gate_task_entry

// A Go func(fn, a, b, c, d) that calls C. C preserves r14; xmm15 must be zeroed again.
function gate_call_c
	.cfi_startproc
	push %rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %rbp, 0
	mov %rsp, %rbp; .cfi_def_cfa_register %rbp
	and $-16, %rsp
	mov %rdi, %rdx
	mov %rbx, %rdi
	xchg %rcx, %rsi
	call *%rax
	xorps %xmm15, %xmm15
	leave; .cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size gate_call_c, . - gate_call_c

// void gate_relax(size_t n)
function gate_relax
	.cfi_startproc
1:	pause
	dec %rdi
	jg 1b
	ret
	.cfi_endproc
	.size gate_relax, . - gate_relax

	.hidden gate_code
	.section .rodata
	.p2align 6
	.globl gate_no_goroutine; .hidden gate_no_goroutine
gate_no_goroutine: .zero 512
default_float: .long 0x1f80, 0x037f	// MXCSR and the x87 control word, as the ABI has them at start-up
	.section .note.GNU-stack, "", @progbits
