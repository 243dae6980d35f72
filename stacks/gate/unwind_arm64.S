// void gate_unwind(callback, argument, saved), as in unwind_amd64.S.
	.text
	.p2align 2
	.globl gate_unwind; .hidden gate_unwind; .type gate_unwind, %function
gate_unwind:
	.cfi_startproc
	stp x19, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8
	mov x19, x2
	.cfi_remember_state
	.cfi_def_cfa x19, 160
	.irp r, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	.cfi_offset \r, (\r - 19) * 8 - 160
	.endr
	bl _Unwind_Backtrace
	.cfi_restore_state
	ldp x19, x30, [sp], #16
	.cfi_def_cfa_offset 0; .cfi_restore x19; .cfi_restore x30
	ret
	.cfi_endproc
	.size gate_unwind, . - gate_unwind
	.section .note.GNU-stack, "", %progbits
