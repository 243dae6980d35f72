package main

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var rejected = [...]func() bool{
	rejectBoxing, rejectAppend, rejectConcatenation, rejectEscape, rejectMap, rejectGoroutine, rejectChan,
	rejectMutex, rejectAssertion, rejectInterfaceSwitch, rejectTimeNow, rejectUnixClose, rejectUnixRawSyscall,
	rejectIndexByte, rejectComputed, rejectHalfComputed, rejectSetByInit, rejectPageSize, rejectForeignComputed,
	rejectBigFrame, rejectFloat, rejectPrint, rejectBehindCall, rejectBehindItab, rejectBehindFuncValue, rejectBehindTable,
	rejectBehindDictionary, rejectBehindStaticItab, rejectBehindClosure,
}

type stringer interface{ String() string }

var (
	boxed        any
	escaped      *int
	grown        []int
	aMap         map[int]int
	aChan        chan int
	mutex        sync.Mutex
	computed     = allowSort()
	halfComputed = struct{ static, computed bool }{true, allowSort()}
	setByInit    bool
	aDuration    time.Duration
	aStringer    stringer
	aFunc        func(string) string
	foreignFuncs = []func(string) string{nil, strings.ToUpper}
)

var (
	aMonth    time.Month
	stringers = []stringer{nil, &aMonth}
)

//go:noinline
func show[T stringer](value T) string { return value.String() }

func rejectBehindDictionary() bool { return show(&aDuration) == "" }
func rejectBehindStaticItab() bool { return stringers[one] == nil }
func rejectBehindClosure() bool    { return each(func(s string) bool { return strconv.Quote(s) == "" }) }

//go:noinline
func each(try func(string) bool) bool { return try(text) }

func init() { setByInit = allowSort() }

func rejectBoxing() bool          { boxed = one + 1000; return true }
func rejectAppend() bool          { grown = append(grown, 1); return true }
func rejectConcatenation() bool   { text += text; return true }
func rejectEscape() bool          { local := one; escaped = &local; return true }
func rejectMap() bool             { return aMap[one] == 1 }
func rejectGoroutine() bool       { go main(); return true }
func rejectChan() bool            { return <-aChan == 1 }
func rejectMutex() bool           { mutex.Lock(); return true }
func rejectAssertion() bool       { _, ok := boxed.(shape); return ok }
func rejectTimeNow() bool         { return time.Now().IsZero() }
func rejectUnixClose() bool       { return unix.Close(-1) == nil }
func rejectUnixRawSyscall() bool  { r, _, _ := unix.RawSyscall(unix.SYS_GETPID, 0, 0, 0); return r > 0 }
func rejectIndexByte() bool       { return strings.IndexByte(text, ' ') == 4 }
func rejectComputed() bool        { return computed }
func rejectHalfComputed() bool    { return halfComputed.computed }
func rejectSetByInit() bool       { return setByInit }
func rejectPageSize() bool        { return syscall.Getpagesize() > 0 }
func rejectForeignComputed() bool { return os.Stderr != nil }
func rejectFloat() bool           { return float64(one)*2.5 > 2 }
func rejectPrint() bool           { println(one); return true }
func rejectBehindCall() bool      { return strconv.Quote(text) == "" }
func rejectBehindItab() bool      { aStringer = &aDuration; return true }
func rejectBehindFuncValue() bool { aFunc = strings.ToLower; return true }
func rejectBehindTable() bool     { return foreignFuncs[one] == nil }

func rejectInterfaceSwitch() bool {
	switch boxed.(type) {
	case shape:
		return true
	case stringer:
		return one == 1
	}
	return false
}

func rejectBigFrame() bool {
	var buffer [256]byte
	buffer[one] = 1
	return buffer[numbers[0]] == 0
}
