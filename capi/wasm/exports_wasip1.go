// Command wasm exports the reactor and the batch interface from a WASI reactor module, with the
// names and the wasm32 C types of the header.
package main

import (
	"math"

	"ferntask/core/steps"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

func main() {}

type record struct {
	handle.Slot
	steps.Driver
}

var (
	loop     reactor.Loop
	reactors handle.Table[record]
	cache    handle.Cache[record]
)

// An address is a pointer of wasm32, half the size of Go's.
type address = uint32

func at[T any](a address) *T { return mem.At[T](uintptr(a)) }

// alloc gives the host zeroed memory inside the module, for orders and results, or 0.
//
//go:wasmexport fern_alloc
func alloc(size uint32) address {
	const largest = 1 << 30
	if size > largest {
		return 0
	}
	return address(mem.Address(&mem.Make[byte](max(int(size), 1))[0]))
}

//go:wasmexport fern_free
func free(a address) { mem.Free(at[byte](a)) }

//go:wasmexport fern_now
func now() int64 { return sys.Now() }

//go:wasmexport fern_handle_status
func handleStatus(id handle.ID) status.Code {
	if int64(id) > 0 {
		return status.OK
	}
	return id.Failure()
}

//go:wasmexport fern_reactor_new
func reactorNew() handle.ID {
	r, code := reactors.Get(&cache, handle.Reactor)
	if r == nil {
		return handle.Failed(code)
	}
	r.Init(&loop)
	return r.Open()
}

// call gives what op gives for a reactor, or why there is no such reactor.
func call[T ~int32 | ~int64](id handle.ID, op func(*record) T) T {
	if r := reactors.Find(id); r != nil {
		return op(r)
	}
	return T(id.Failure())
}

func issue(id handle.ID, op func(*record) reactor.Token) reactor.Token {
	if r := reactors.Find(id); r != nil {
		return op(r)
	}
	return 0
}

//go:wasmexport fern_reactor_free
func reactorFree(id handle.ID) status.Code {
	return call(id, func(r *record) status.Code {
		if r.Driving() {
			return status.Busy
		}
		r.Driver.Close()
		r.Slot.Close()
		reactors.Put(&cache, r)
		return status.OK
	})
}

//go:wasmexport fern_reactor_register
func register(id handle.ID, value int64) reactor.Token {
	return issue(id, func(r *record) reactor.Token { return r.Register(value) })
}

//go:wasmexport fern_reactor_register_timer
func registerTimer(id handle.ID, duration, value int64) reactor.Token {
	return issue(id, func(r *record) reactor.Token { return r.RegisterTimer(reactor.After(sys.Now(), duration), value) })
}

//go:wasmexport fern_reactor_register_fd
func registerFD(id handle.ID, fd int32, events uint32) reactor.Token {
	return issue(id, func(r *record) reactor.Token { return r.RegisterFD(fd, events) })
}

//go:wasmexport fern_reactor_set_deadline
func setDeadline(id handle.ID, token reactor.Token, when int64) status.Code {
	return call(id, func(r *record) status.Code { return r.SetDeadline(token, when) })
}

//go:wasmexport fern_reactor_withdraw
func withdraw(id handle.ID, token reactor.Token) status.Code {
	return call(id, func(r *record) status.Code { return r.Withdraw(token) })
}

//go:wasmexport fern_reactor_pending
func pending(id handle.ID) int64 {
	return call(id, func(r *record) int64 { return int64(r.Pending()) })
}

// waitFor blocks until attempt gives something other than Again.
func waitFor(attempt func() int64) int64 {
	for {
		if result := attempt(); result != int64(status.Again) {
			return result
		}
		loop.PrepareWait()
		loop.Wait(math.MaxInt64)
	}
}

//go:wasmexport fern_reactor_poll
func poll(id handle.ID, tokens, values address, capacity uint32) int64 {
	return call(id, func(r *record) int64 {
		return waitFor(func() int64 { return r.Poll(at[reactor.Token](tokens), at[int64](values), uint64(capacity)) })
	})
}

//go:wasmexport fern_batch_begin
func batchBegin(id handle.ID, flags uint32) status.Code {
	return call(id, func(r *record) status.Code { return r.Begin(flags) })
}

//go:wasmexport fern_batch_round
func batchRound(a address) int64 {
	shared := at[steps.Round](a)
	if shared == nil {
		return int64(status.Invalid)
	}
	return call(shared.Reactor, func(r *record) int64 {
		if !r.Driving() {
			return int64(status.Invalid)
		}
		// The upper half of each pointer is the C struct's padding.
		words := at[[6]uint64](a)
		round := steps.Round{
			Orders: at[steps.Order](address(words[1])), OrderCount: shared.OrderCount,
			Woken: at[reactor.Woken](address(words[3])), WokenCapacity: shared.WokenCapacity, Flags: shared.Flags,
		}
		code := r.Submit(&round)
		if shared.OrderCount = round.OrderCount; code != status.OK {
			return int64(code)
		}
		if round.Flags&steps.NoWait != 0 {
			return r.Peek(&round)
		}
		return waitFor(func() int64 { return r.Gather(&round) })
	})
}

//go:wasmexport fern_batch_end
func batchEnd(id handle.ID) status.Code {
	return call(id, func(r *record) status.Code {
		if !r.Driving() {
			return status.Invalid
		}
		r.End()
		return status.OK
	})
}
