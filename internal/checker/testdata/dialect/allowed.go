package main

import (
	"cmp"
	"io"
	"math/bits"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var allowed = [...]func() bool{
	allowGenerics, allowInterfaceCall, allowTypeSwitch, allowClosure, allowRangeOverFunc, allowCopyAndClear,
	allowSort, allowBits, allowAtomics, allowStaticTable, allowForeignStatic, allowUnixTypes, allowRawSyscall,
	allowStringCompare, allowPanic, allowDefer, allowDuration, allowFrameUnderLimit,
}

type shape interface{ area() int }
type square struct{ side int }
type rectangle struct{ width, height int }

func (s *square) area() int   { return s.side * s.side }
func (r rectangle) area() int { return r.width * r.height }

type upTo int

//go:noinline
func (n upTo) each(yield func(int) bool) {
	for i := 0; i < int(n) && yield(i); i++ {
	}
}

//go:noinline
func twice[T shape](s T) int { return 2 * s.area() }

var (
	one      = 1
	text     = "some text"
	aSquare  = square{3}
	shapes   = [...]shape{&aSquare, rectangle{2, 5}}
	numbers  [100]int
	pointers [2][100]*int
	counter  atomic.Uint64
	current  atomic.Pointer[int]
	table    = [...]struct {
		name string
		try  func() bool
	}{{"bits", allowBits}, {"sort", allowSort}}
)

func allowGenerics() bool      { return twice(&aSquare)+twice(rectangle{one, 2}) == 22 }
func allowInterfaceCall() bool { return shapes[one].area() == 10 && shapes[0] != shapes[one] }
func allowStaticTable() bool   { return table[one].try() }
func allowForeignStatic() bool { return io.EOF != nil }
func allowStringCompare() bool { return text == table[one].name || text < table[0].name }
func allowDuration() bool      { return (time.Duration(one) * time.Second).Milliseconds() == 1000 }
func allowUnixTypes() bool     { return unix.NsecToTimespec(int64(one)).Nsec == unix.EPOLLIN }
func allowBits() bool          { return bits.OnesCount(uint(one))+bits.TrailingZeros(uint(one)) == 1 }

func allowTypeSwitch() bool {
	switch s := shapes[one].(type) {
	case *square:
		return s.side == 3
	case rectangle:
		return s.height == 5
	}
	return false
}

func allowClosure() bool {
	sum := 0
	upTo(4).each(func(i int) bool { sum += i; return true })
	return sum == 6
}

func allowRangeOverFunc() bool {
	for i := range upTo(4).each {
		if i == one {
			return true
		}
	}
	return false
}

func allowCopyAndClear() bool {
	copy(numbers[one:], numbers[:])
	clear(numbers[one:])
	copy(pointers[0][one:], pointers[1][:])
	clear(pointers[1][one:])
	pointers[one] = pointers[0]
	return numbers[one] == 0
}

func allowSort() bool {
	slices.Sort(numbers[:])
	slices.SortFunc(numbers[:], func(a, b int) int { return cmp.Compare(b, a) })
	return true
}

func allowAtomics() bool {
	counter.Add(2)
	counter.Or(1)
	return counter.CompareAndSwap(3, 4) && current.Load() == nil
}

func allowRawSyscall() bool {
	pid, _, _ := syscall.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	return pid > 0
}

func allowPanic() bool {
	if numbers[one]/one != 0 {
		panic("a bug")
	}
	return true
}

func allowDefer() (ok bool) {
	defer func() { ok = true }()
	return allowSort()
}

func allowFrameUnderLimit() bool {
	var buffer [200]byte
	buffer[one] = 1
	return buffer[numbers[0]] == 0
}
