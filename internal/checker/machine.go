package main

import "fmt"

// A value is something that a function was given, plus a constant.
type value struct {
	base   string // "" for a plain number
	offset int64
}

const stackPointer = "SP"

var (
	zero       = value{}
	unknown    = value{base: "unknown"}
	callResult = value{base: "the call's result"}
)

func entryValue(register string) value { return value{base: register} }
func contentsOf(address value) value   { return value{base: "[" + address.String() + "]"} }

func (v value) plus(n int64) value { return value{v.base, v.offset + n} }

func (v value) String() string {
	if v.offset == 0 && v.base != "" {
		return v.base
	}
	return fmt.Sprintf("%s%+d", v.base, v.offset)
}

// A machine follows straight-line code symbolically. What it does not understand becomes unknown,
// which matches nothing that is expected.
type machine struct {
	convention
	registers map[string]value
	memory    map[value]value
	hasCalled bool

	compared   [2]value
	stackLimit value // the function goes on if its stack pointer is above this
	callee     value
	passed     [5]value
}

func newMachine(c convention) *machine {
	return &machine{convention: c, registers: map[string]value{}, memory: map[value]value{}, stackLimit: unknown, callee: unknown}
}

func (m *machine) get(register string) value {
	v, written := m.registers[register]
	switch {
	case written:
		return v
	case register == m.zero:
		return zero
	case m.hasCalled:
		return unknown
	}
	return entryValue(register)
}

func (m *machine) load(address value) value {
	if v, written := m.memory[address]; written {
		return v
	}
	return contentsOf(address)
}

// branchIfNotAbove is not taken. A prologue takes it to ask for more stack.
func (m *machine) branchIfNotAbove() {
	if m.compared[0].base == stackPointer {
		m.stackLimit = m.compared[1]
	}
}

// call keeps only the registers that C, and the gate's way of calling it, keep for Go.
func (m *machine) call(target value) {
	m.callee = target
	for i := range m.passed {
		m.passed[i] = m.get(m.arguments[i])
	}
	m.registers = map[string]value{stackPointer: m.get(stackPointer), m.goroutine: m.get(m.goroutine), m.arguments[0]: callResult}
	m.hasCalled = true
}
