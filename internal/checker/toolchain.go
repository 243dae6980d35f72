package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A convention is what the gate's assembly takes for granted of Go code on one architecture.
type convention struct {
	arguments   []string // the first also holds the result
	goroutine   string
	zero        string // the register that the gate keeps zero, if any
	guardOffset int64
	spillRoom   int64 // the bytes from the entry's stack pointer up that an op may write
	trace       func(m *machine, code []byte) error
}

var conventions = map[elf.Machine]convention{
	elf.EM_X86_64:  {[]string{"RAX", "RBX", "RCX", "RDI", "RSI", "R8"}, "R14", "X15", stackGuardOffset, 72, traceAMD64},
	elf.EM_AARCH64: {[]string{"X0", "X1", "X2", "X3", "X4", "X5"}, "X28", "", stackGuardOffset, 64, traceARM64},
}

// checkToolchain holds the library against what the gate assumes and Go does not promise. It runs
// nothing, so it works when cross compiling too.
func checkToolchain(lib *library, c convention) error {
	return errors.Join(checkConstructors(lib), checkOpTable(lib), checkConvention(lib, c))
}

func checkConstructors(lib *library) error {
	var inGo []string
	for _, address := range lib.constructors {
		if s := lib.at(address); s != nil {
			inGo = append(inGo, s.name)
		} else if name := lib.cFunctions[address]; strings.Contains(name, "cgo") {
			inGo = append(inGo, name)
		}
	}
	if !slices.Equal(inGo, []string{constructor}) {
		return fmt.Errorf("loading the library would run %v, not %s alone, so the Go runtime might start", inGo, constructor)
	}
	return nil
}

// checkOpTable expects interfaces of two words, whose second points at the address of the code.
func checkOpTable(lib *library) error {
	table := lib.lookup("main.ops")
	if table == nil || table.startsZero || table.size%16 != 0 {
		return errors.New("main.ops is not a static table of two-word interfaces")
	}
	for op := range table.size / 16 {
		slot := table.address + 16*op
		entry := lib.pointers[lib.pointers[slot+8]]
		if f := lib.at(entry); f == nil || !f.isCode || f.address != entry || strings.HasSuffix(f.name, ".abi0") {
			return fmt.Errorf("main.ops[%d] is not an interface whose second word is a func value", op)
		}
	}
	return nil
}

// checkConvention traces boot.witness, whose source says what must end up where.
func checkConvention(lib *library, c convention) error {
	witness := lib.lookup("ferntask/capi/boot.witness")
	if witness == nil {
		return errors.New("the linker has dropped boot.witness")
	}
	m := newMachine(c)
	if err := c.trace(m, lib.bytes(witness.address, witness.size)); err != nil {
		return fmt.Errorf("boot.witness cannot be followed: %w", err)
	}

	var broken []error
	expect := func(what string, got, want value) {
		if got != want {
			broken = append(broken, fmt.Errorf("%s is %v, and the gate expects %v", what, got, want))
		}
	}
	record := entryValue(c.arguments[0])
	field := func(word int) value { return m.load(record.plus(8 * int64(word))) }
	expect("the stack's limit", m.stackLimit, contentsOf(entryValue(c.goroutine).plus(c.guardOffset)))
	expect("a func value's code", m.callee, contentsOf(contentsOf(record)))
	expect("a call's result", field(1), callResult)
	for i, register := range c.arguments[1:] {
		expect(fmt.Sprint("argument ", i+1), field(2+i), entryValue(register))
		expect(fmt.Sprint("a call's argument ", 4-i), m.passed[4-i], entryValue(register))
	}
	expect("a cleared word", field(7), zero)
	expect("the next cleared word", field(8), zero)
	expect("the result", m.get(c.arguments[0]), entryValue(c.arguments[5]))
	expect("the stack pointer on return", m.get(stackPointer), entryValue(stackPointer))
	for address := range m.memory {
		if address.base == stackPointer && address.offset+8 > c.spillRoom {
			broken = append(broken, fmt.Errorf("an op writes at %v, which is the gate's own", address))
		}
	}
	return errors.Join(broken...)
}
