// The gate for x86-64. This file has no .note.gnu.property, so the library claims no shadow stack.
#include "layout.h"

.macro function name
	.globl \name; .hidden \name; .type \name, @function
\name:
.endm

// Runs op %edi for carrier %rax on the thread's own stack, with arguments in %rsi, %rdx, %rcx, %r8 and %r9.
.macro call_op
	mov %rax, CORE_CARRIER(%rsp)
#ifdef GATE_DIRECT
	mov %edi, %r10d
	shl $4, %r10
	add gate_ops(%rip), %r10
	mov %rsi, %rbx				// Go takes rax, rbx, rcx, rdi, rsi, r8
	mov %rcx, %rdi
	mov %rdx, %rcx
	mov %r8, %rsi
	mov %r9, %r8
	lea gate_no_goroutine(%rip), %r14	// its stack guard is 0, so no prologue asks for more stack
	xorps %xmm15, %xmm15
	mov 8(%r10), %rdx			// an interface's data word: a func value, which points at the code
	call *(%rdx)
#else
	mov %rax, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp)
	mov %rcx, 24(%rsp); mov %r8, 32(%rsp); mov %r9, 40(%rsp)
	mov %rsp, %rsi
	call dispatchOp@PLT
#endif
.endm

// Gives the thread the state of context %rax. %rdi and %rsi point at errno and C++'s exception
// globals, and \live at the floating-point control in force.
.macro load_thread_state live
	mov CONTEXT_ERRNO(%rax), %r8d; mov %r8d, (%rdi)
	mov CONTEXT_CAUGHT(%rax), %r8; mov %r8, (%rsi)
	mov CONTEXT_UNCAUGHT(%rax), %r8d; mov %r8d, 8(%rsi)
	mov CONTEXT_FLOAT(\live), %r8d
	movzwl CONTEXT_FLOAT+4(\live), %r9d
	xor CONTEXT_FLOAT(%rax), %r8d
	xor CONTEXT_FLOAT+4(%rax), %r9w
	and $~0x3f, %r8d			// the sticky exception flags are not control
	or %r9d, %r8d
	jz 9f
	ldmxcsr CONTEXT_FLOAT(%rax)
	fldcw CONTEXT_FLOAT+4(%rax)
9:
.endm

.macro pop_context
	mov CONTEXT_SP(%rax), %rsp
	.cfi_def_cfa %rsp, 56
	.cfi_offset %rip, -8; .cfi_offset %rbp, -16; .cfi_offset %rbx, -24
	.cfi_offset %r12, -32; .cfi_offset %r13, -40; .cfi_offset %r14, -48; .cfi_offset %r15, -56
	mov CONTEXT_RESULT(%rax), %rax
	.irp r, r15, r14, r13, r12, rbx, rbp
	pop %\r; .cfi_adjust_cfa_offset -8; .cfi_restore %\r
	.endr
.endm

	.text
	.p2align 6
// int64_t gate(op, ...). A thread without a fast carrier goes by way of gate_detour.
function gate
	.cfi_startproc
	.cfi_signal_frame			// lets a debugger cross to a stack at a lower address
	mov gate_thread@gottpoff(%rip), %rax
	mov %fs:THREAD_FAST(%rax), %rax
	test %rax, %rax
	jz gate_detour@PLT
.Lenter:
	.irp r, rbp, rbx, r12, r13, r14, r15
	push %\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %\r, 0
	.endr
	mov CARRIER_CURRENT(%rax), %r10
	mov %rsp, CONTEXT_SP(%r10)
	mov %rsp, %r11; .cfi_def_cfa_register %r11
	mov CARRIER_HOST+CONTEXT_SP(%rax), %rbx
	lea -CORE_FRAME-8(%rbx), %rsp
	mov %r10, CORE_FROM(%rsp)
	mov %r11, CORE_SP(%rsp)
	.cfi_escape 0x0f, 6, 0x77, 0x80|CORE_SP, 0, 0x06, 0x23, 56	// CFA = *(rsp + CORE_SP) + 56
	call_op
	mov CORE_FROM(%rsp), %rcx
	cmp %rax, %rcx
	jne .Lswitch
	.cfi_remember_state
	pop_context
	ret
	.cfi_restore_state
.Lswitch:
	stmxcsr CONTEXT_FLOAT(%rcx)
	fnstcw CONTEXT_FLOAT+4(%rcx)
	mov CORE_CARRIER(%rsp), %rdx
	mov %rax, CARRIER_CURRENT(%rdx)
	mov CARRIER_ERRNO(%rdx), %rdi
	mov CARRIER_EXCEPTIONS(%rdx), %rsi
	mov (%rdi), %r8d; mov %r8d, CONTEXT_ERRNO(%rcx)
	mov (%rsi), %r8; mov %r8, CONTEXT_CAUGHT(%rcx)
	mov 8(%rsi), %r8d; mov %r8d, CONTEXT_UNCAUGHT(%rcx)
	load_thread_state %rcx
	pop_context
	pop %rcx; .cfi_adjust_cfa_offset -8; .cfi_register %rip, %rcx
	jmp *%rcx				// another task's caller: ret would be mispredicted
	.cfi_endproc
	.size gate, . - gate

// The same, for gate_detour, which has given the thread its carrier.
function gate_enter
	.cfi_startproc
	mov gate_thread@gottpoff(%rip), %rax
	mov %fs:THREAD_CARRIER(%rax), %rax
	jmp .Lenter
	.cfi_endproc
	.size gate_enter, . - gate_enter

	.p2align 6
// A task's first frame resumes here, with its function in %r12 and its argument in %r13.
// Nothing of the task is saved afterwards: the exit op may hand its stack to another.
	.cfi_startproc
	.cfi_undefined %rip
	nop					// unwinders look up the byte before a return address
function gate_task_entry
	xor %ebp, %ebp
	mov %r13, %rdi
	call *%r12
	mov %rax, %rsi
	mov gate_thread@gottpoff(%rip), %rax
	mov %fs:THREAD_CARRIER(%rax), %rax
	mov CARRIER_HOST+CONTEXT_SP(%rax), %rbx
	lea -CORE_FRAME-8(%rbx), %rsp
	mov $GATE_OP_EXIT, %edi
	call_op
	stmxcsr CONTEXT_FLOAT(%rsp)
	fnstcw CONTEXT_FLOAT+4(%rsp)
	mov CORE_CARRIER(%rsp), %rdx
	mov %rax, CARRIER_CURRENT(%rdx)
	mov CARRIER_ERRNO(%rdx), %rdi
	mov CARRIER_EXCEPTIONS(%rdx), %rsi
	load_thread_state %rsp
	pop_context
	lea gate_task_entry(%rip), %rcx
	cmp %rcx, (%rsp)
	je 1f
	ret					// most often to the await that started the task, as predicted
1:	pop %rcx; .cfi_adjust_cfa_offset -8; .cfi_undefined %rip
	jmp gate_task_entry
	.cfi_endproc
	.size gate_task_entry, . - gate_task_entry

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

	.hidden gate_ops
	.section .rodata
	.p2align 6
	.globl gate_no_goroutine; .hidden gate_no_goroutine
gate_no_goroutine: .zero 512
	.section .note.GNU-stack, "", @progbits
