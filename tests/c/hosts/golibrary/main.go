// Golibrary is an ordinary Go library, whose runtime runs, for tests/c/guest.c to load beside ours.
package main

import "C"

import "runtime"

var nowhere *int

// exerciseGo needs the scheduler, the collector and the runtime's own fault handler. It gives 1 if all work.
//
//export exerciseGo
func exerciseGo() C.int {
	recovered := make(chan bool)
	go func() {
		defer func() { recovered <- recover() != nil }()
		runtime.GC()
		*nowhere = 1
	}()
	if <-recovered {
		return 1
	}
	return 0
}

func main() {}
