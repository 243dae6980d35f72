package main

import (
	"errors"

	"golang.org/x/arch/x86/x86asm"
)

func traceAMD64(m *machine, code []byte) error {
	name := func(r x86asm.Reg) string {
		if r == x86asm.RSP {
			return stackPointer
		}
		return r.String()
	}
	address := func(mem x86asm.Mem) value {
		if mem.Index != 0 || mem.Segment != 0 {
			return unknown
		}
		return m.get(name(mem.Base)).plus(mem.Disp)
	}
	read := func(arg x86asm.Arg) value {
		switch arg := arg.(type) {
		case x86asm.Reg:
			return m.get(name(arg))
		case x86asm.Mem:
			return m.load(address(arg))
		case x86asm.Imm:
			return value{offset: int64(arg)}
		}
		return unknown
	}
	write := func(arg x86asm.Arg, v value) {
		switch arg := arg.(type) {
		case x86asm.Reg:
			if x86asm.EAX <= arg && arg <= x86asm.R15L {
				arg, v = arg-x86asm.EAX+x86asm.RAX, unknown
			}
			m.registers[name(arg)] = v
		case x86asm.Mem:
			m.memory[address(arg)] = v
		}
	}

	top := x86asm.Mem{Base: x86asm.RSP}
	for len(code) > 0 {
		in, err := x86asm.Decode(code, 64)
		if err != nil {
			return err
		}
		code = code[in.Len:]
		to, from := in.Args[0], in.Args[1]
		constant, isConstant := from.(x86asm.Imm)
		memory, toMemory := to.(x86asm.Mem)
		switch {
		case in.Op == x86asm.RET:
			return nil
		case in.Op == x86asm.NOP, in.Op == x86asm.TEST: // a nil check
		case in.Op == x86asm.MOV:
			write(to, read(from))
		case in.Op == x86asm.MOVUPS && toMemory && read(from) == zero:
			write(memory, zero)
			memory.Disp += 8
			write(memory, zero)
		case in.Op == x86asm.LEA:
			write(to, address(from.(x86asm.Mem)))
		case in.Op == x86asm.ADD && isConstant:
			write(to, read(to).plus(int64(constant)))
		case in.Op == x86asm.SUB && isConstant:
			write(to, read(to).plus(-int64(constant)))
		case in.Op == x86asm.PUSH:
			write(x86asm.RSP, read(x86asm.RSP).plus(-8))
			write(top, read(to))
		case in.Op == x86asm.POP:
			write(to, read(top))
			write(x86asm.RSP, read(x86asm.RSP).plus(8))
		case in.Op == x86asm.CMP:
			m.compared = [2]value{read(to), read(from)}
		case in.Op == x86asm.JBE:
			m.branchIfNotAbove()
		case in.Op == x86asm.CALL:
			m.call(read(to))
		default:
			write(to, unknown)
		}
	}
	return errors.New("it does not return")
}
