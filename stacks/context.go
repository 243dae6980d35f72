// Package stacks reserves, guards and pools task stacks, and lays out what the gate resumes.
package stacks

// A Context is what the gate keeps of a task while another runs. gate/layout.h has its offsets.
type Context struct {
	SP     uintptr // the registers are saved from here up
	Result int64   // what the interrupted call returns

	// State that C keeps per thread, and tasks must not share.
	exceptions   [2]uintptr // C++'s
	floatControl uint64
	errno        uint64

	// The stack is [Low, High), and the guard lies just below it. Both are 0 for a thread's own.
	Low, High uintptr
}

// Prepare makes the context start fn(arg) on its empty stack, by way of the gate's entry.
func (c *Context) Prepare(entry, fn, arg uintptr) {
	c.exceptions, c.floatControl, c.errno = [2]uintptr{}, defaultFloatControl, 0
	c.SP = c.High - frameSize
	layFirstFrame(c.SP, entry, fn, arg)
}
