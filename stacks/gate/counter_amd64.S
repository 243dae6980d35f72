// The processor's own counter of time. See internal/sys/counter_direct_linux.go.
	.text
// A Go func() uint64.
	.p2align 4
	.globl gate_read_counter; .hidden gate_read_counter; .type gate_read_counter, @function
gate_read_counter:
	.cfi_startproc
	rdtsc
	shl $32, %rdx
	or %rdx, %rax
	ret
	.cfi_endproc
	.size gate_read_counter, . - gate_read_counter

// uint64_t gate_least_counter_hz(void). The rate is near the processor's nominal one, and none is this slow.
	.globl gate_least_counter_hz; .hidden gate_least_counter_hz; .type gate_least_counter_hz, @function
gate_least_counter_hz:
	.cfi_startproc
	mov $600000000, %eax
	ret
	.cfi_endproc
	.size gate_least_counter_hz, . - gate_least_counter_hz
	.section .note.GNU-stack, "", @progbits
