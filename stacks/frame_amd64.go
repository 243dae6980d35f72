package stacks

import "ferntask/internal/mem"

// MXCSR, then the x87 control word, as the ABI has them at start-up.
const defaultFloatControl = 0x1f80 | 0x037f<<32

// A frame is what the gate pops.
type frame struct{ r15, r14, r13, r12, rbx, rbp, resume uintptr }

const frameSize = 7 * 8

func layFirstFrame(sp, entry, fn, arg uintptr) {
	f := mem.At[frame](sp)
	f.r12, f.r13, f.resume = fn, arg, entry
}
