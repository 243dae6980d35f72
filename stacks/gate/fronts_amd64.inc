// A front is a Go function that the public call jumps to, on the caller's stack: see core/fronts.go.
// It takes the carrier in %rax, and C's first three arguments in %rdi, %rsi and %rcx.
#ifdef GATE_DIRECT

	.data
	.p2align 3
	.globl gate_switch_code, gate_fronts; .hidden gate_switch_code, gate_fronts
gate_switch_code: .quad gate_switch
gate_fronts:					// by op: where its call jumps to, and what its front calls

	// The size of each front that the checker has admitted. The build writes them in.
	.section fern_fronts, "a"
	.globl gate_front_sizes; .hidden gate_front_sizes
gate_front_sizes: .zero 4 * GATE_FRONTS
	.text

// A front has pushed %rbp, and has nothing left in its frame. This makes of that frame what
// save_caller would have left, so a switch back goes straight to C. The context is then in %r10.
.macro save_in_front
	mov %rbx, -8(%rbp); mov %r12, -16(%rbp); mov %r13, -24(%rbp); mov %r14, -32(%rbp); mov %r15, -40(%rbp)
	mov CARRIER_CURRENT(%rax), %r10
	lea -40(%rbp), %r11
	mov %r11, CONTEXT_SP(%r10)
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16; .cfi_offset %rbx, -24
	.cfi_offset %r12, -32; .cfi_offset %r13, -40; .cfi_offset %r14, -48; .cfi_offset %r15, -56
.endm

// What a front calls to run an op.
.macro op_from_front name, op, arguments
begin \name
	.hidden \name
	save_in_front
	mov (%rsp), %r8				// a host's core frame will lie over it
	mov %rsp, %r9
	to_core_stack
	mov %r10, CORE_FROM(%rsp); mov %r8, CORE_RETURN(%rsp); mov %r9, CORE_SP(%rsp)
	.if \arguments > 0; mov %rdi, %rbx; .endif
	.if \arguments > 2; mov %rcx, %rdi; .endif
	.if \arguments > 1; mov %rsi, %rcx; .endif
	call_go gate_code+8*\op(%rip)
	mov CORE_FROM(%rsp), %rcx
	cmp %rax, %rcx
	jne 1f
	mov CORE_RETURN(%rsp), %r8
	mov CORE_SP(%rsp), %rsp
	mov %r8, (%rsp)
	mov CONTEXT_RESULT(%rax), %rax
	mov -8(%rbp), %rbx; mov -16(%rbp), %r12; mov -24(%rbp), %r13; mov -32(%rbp), %r14; mov -40(%rbp), %r15
	ret					// through the front, so that every return is predicted
1:	switch
end \name
.endm

op_from_front gate_search, GATE_OP_SEARCH, 0

// What a front calls once it has parked its caller. The next context is in %rcx, or has to be searched for.
begin gate_switch
	.hidden gate_switch
	test %rcx, %rcx
	jz gate_search
	save_in_front
	mov %rcx, %rax
	mov %r10, %rcx
	switch
end gate_switch

.macro front_gate name, op, arguments
begin \name
	load_carrier THREAD_FAST, %rax
	test %rax, %rax
	jz .Lplain_\name
	.if \arguments > 2; mov %rdx, %rcx; .endif
	xorps %xmm15, %xmm15
	jmp *gate_fronts+FRONT_LINK_SIZE*\op(%rip)
.Lplain_\name:
	to_plain_gate \op
end \name

op_from_front \name\()_op, \op, \arguments

	.data
	.org gate_fronts+FRONT_LINK_SIZE*\op
	.quad .Lplain_\name, \name\()_op
	.text
.endm

#else
#define front_gate hot_gate
#endif
