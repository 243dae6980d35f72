//go:build !direct

package main

// #include <stdint.h>
import "C"

import (
	"reflect"
	"unsafe"
)

// dispatchOp is the cgo gate's one way in. words holds the carrier and the op's arguments.
//
//export dispatchOp
func dispatchOp(op C.int, words *C.uintptr_t) C.uintptr_t {
	fn := reflect.ValueOf(ops[op])
	var storage [6]reflect.Value
	arguments := storage[:fn.Type().NumIn()]
	for i := range arguments {
		// Both architectures are little-endian, so a narrow argument lies at its word's address.
		arguments[i] = reflect.NewAt(fn.Type().In(i), unsafe.Add(unsafe.Pointer(words), 8*i)).Elem()
	}
	return C.uintptr_t(fn.Call(arguments)[0].Pointer())
}
