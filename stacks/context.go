// Package stacks reserves, guards and pools task stacks, and lays out what the gate resumes.
package stacks

// A Context is what the gate keeps of a task while another runs. gate/layout.h has its offsets.
type Context struct {
	SP     uintptr // the registers are saved from here up; 0 if Function is yet to be called
	Result int64   // what the interrupted call returns, or Function's argument

	// State that C keeps per thread, and tasks must not share: C++'s exception globals,
	// floating-point control and errno. A function starts with the defaults.
	_ [4]uint64

	// The stack is [Low, High), and the guard lies just below it. Both are 0 for a thread's own.
	Low, High uintptr
	Function  uintptr
}

// Prepare makes the gate call fn(arg) on the context's empty stack, and then the exit op.
func (c *Context) Prepare(fn, arg uintptr) { c.SP, c.Function, c.Result = 0, fn, int64(arg) }
