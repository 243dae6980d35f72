package core

// The core never calls user code. An op that owes a drop leaves an errand with the fiber, and the
// veneer, or the task's exit, calls it.

// An Errand is struct errand in capi/glue.h.
type Errand struct {
	Fn, Arg uintptr
	last    *extra // kept until the call is over: the argument may lie in it
}

func (f *Fiber) addErrand(e *extra) {
	e.next, f.errands, f.special = f.errands, e, true
}

// NextErrand frees the errand that the caller has just run, and reports whether it has filled in another.
func (c *Carrier) NextErrand(out *Errand) *Fiber {
	f := c.Current
	c.freeExtra(out.last)
	if out.last = f.errands; out.last == nil {
		return c.reply(0)
	}
	out.Fn, out.Arg, f.errands = out.last.fn, out.last.arg, out.last.next
	return c.reply(1)
}

// nextCleanUp gives the next drop that an ending fiber owes, or 0.
func (f *Fiber) nextCleanUp() (fn, arg uintptr) {
	if e := f.errands; e != nil {
		f.errands, f.onErrand = e.next, e
		return e.fn, e.arg
	}
	return f.takeLocal()
}
