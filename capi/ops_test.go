package main

import (
	"reflect"
	"runtime"
	"testing"

	"ferntask/core"
)

// whyNotCallable holds an op to what the gate passes: the carrier, and five integer registers.
func whyNotCallable(op any) string {
	fn := reflect.TypeOf(op)
	switch {
	case fn == nil || fn.Kind() != reflect.Func:
		return "it is no function"
	case fn.NumIn() == 0 || fn.In(0) != reflect.TypeFor[*carrier]():
		return "it does not take the carrier first"
	case fn.NumIn() > 6:
		return "it has more than five arguments"
	case fn.NumOut() != 1 || fn.Out(0) != reflect.TypeFor[*core.Fiber]():
		return "it does not return a fiber alone"
	}
	for argument := range fn.Ins() {
		if kind := argument.Kind(); kind > reflect.Uintptr && kind != reflect.Pointer && kind != reflect.UnsafePointer {
			return "it takes a " + kind.String()
		}
	}
	return ""
}

func TestTheGateCanCallEveryOp(t *testing.T) {
	numbers := map[string]int{}
	for number, op := range ops {
		if why := whyNotCallable(op); why != "" {
			t.Errorf("op %d: %s", number, why)
			continue
		}
		name := runtime.FuncForPC(reflect.ValueOf(op).Pointer()).Name()
		if other, seen := numbers[name]; seen {
			t.Errorf("ops %d and %d are both %s", other, number, name)
		}
		numbers[name] = number
	}
}

func TestOtherSignaturesAreRejected(t *testing.T) {
	for _, op := range []any{
		nil,
		1,
		(func() *core.Fiber)(nil),
		(func(int) *core.Fiber)(nil),
		(func(*carrier))(nil),
		(func(*carrier) int64)(nil),
		(func(*carrier, int, int, int, int, int, int) *core.Fiber)(nil),
		(func(*carrier, float64) *core.Fiber)(nil),
		(func(*carrier, string) *core.Fiber)(nil),
		(func(*carrier, ...int) *core.Fiber)(nil),
		(func(*carrier, core.Case) *core.Fiber)(nil),
	} {
		if whyNotCallable(op) == "" {
			t.Errorf("%T was accepted", op)
		}
	}
}
