package stacks

import "ferntask/internal/mem"

// FPCR as the ABI has it at start-up.
const defaultFloatControl = 0

// A frame is what the gate loads. d8 to d15 follow it.
type frame struct {
	x19, x20  uintptr
	_         [8]uintptr
	_, resume uintptr
}

const frameSize = 20 * 8

func layFirstFrame(sp, entry, fn, arg uintptr) {
	f := mem.At[frame](sp)
	f.x19, f.x20, f.resume = fn, arg, entry
}
