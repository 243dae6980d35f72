// void gate_unwind(callback, argument, saved) runs _Unwind_Backtrace, which takes this function to
// have been called from the frame that the gate saved at `saved`. So it walks a parked fiber's stack.
	.text
	.globl gate_unwind; .hidden gate_unwind; .type gate_unwind, @function
gate_unwind:
	.cfi_startproc
	push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %rbx, 0
	mov %rdx, %rbx
	.cfi_remember_state
	.cfi_def_cfa %rbx, 56
	.cfi_offset %rbp, -16; .cfi_offset %rbx, -24
	.cfi_offset %r12, -32; .cfi_offset %r13, -40; .cfi_offset %r14, -48; .cfi_offset %r15, -56
	call _Unwind_Backtrace@PLT
	.cfi_restore_state
	pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore %rbx
	ret
	.cfi_endproc
	.size gate_unwind, . - gate_unwind
	.section .note.GNU-stack, "", @progbits
