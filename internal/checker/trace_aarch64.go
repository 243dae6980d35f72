package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

func traceARM64(m *machine, code []byte) error {
	// Register 31 is the stack pointer in an address, and zero as data.
	name := func(r uint32) string {
		if r == 31 {
			return stackPointer
		}
		return fmt.Sprint("X", r)
	}
	read := func(r uint32) value {
		if r == 31 {
			return zero
		}
		return m.get(name(r))
	}
	write := func(r uint32, v value) {
		if r != 31 {
			m.registers[name(r)] = v
		}
	}
	// Of the addressing modes, 1 adds the offset to the base afterwards, and 3 beforehand.
	transfer := func(in uint32, offset int64, mode uint32, registers ...uint32) {
		base := name(in >> 5 & 31)
		address := m.get(base).plus(offset)
		if mode&1 != 0 {
			m.registers[base] = address
		}
		if mode == 1 {
			address = address.plus(-offset)
		}
		for i, r := range registers {
			if slot := address.plus(8 * int64(i)); in&(1<<22) != 0 {
				write(r, m.load(slot))
			} else {
				m.memory[slot] = read(r)
			}
		}
	}

	for word := range slices.Chunk(code, 4) {
		in := binary.LittleEndian.Uint32(word)
		rd, rn, rm := in&31, in>>5&31, in>>16&31
		switch {
		case in == 0xd65f03c0: // ret
			return nil
		case in&0xff800000 == 0xf9000000: // ldr, str
			transfer(in, int64(scaledOffset(in)), 0, rd)
		case in&0xffa00000 == 0xf8000000: // the same with a signed offset
			transfer(in, int64(int32(in<<11)>>23), in>>10&3, rd)
		case in&0xfe000000 == 0xa8000000: // ldp, stp
			transfer(in, 8*int64(int32(in<<10)>>25), in>>23&3, rd, in>>10&31)
		case in&0xffc00000 == 0x91000000: // add
			m.registers[name(rd)] = m.get(name(rn)).plus(int64(in >> 10 & 0xfff))
		case in&0xffc00000 == 0xd1000000: // sub
			m.registers[name(rd)] = m.get(name(rn)).plus(-int64(in >> 10 & 0xfff))
		case in&0xffe0ffe0 == 0xaa0003e0: // mov
			write(rd, read(rm))
		case in&0xffc0001f == 0xeb00001f: // cmp
			m.compared = [2]value{m.get(name(rn)), read(rm)}
		case in&0xff00001f == 0x54000009: // b.ls
			m.branchIfNotAbove()
		case in&0xfffffc1f == 0xd63f0000: // blr
			m.call(read(rn))
		default:
			write(rd, unknown)
		}
	}
	return errors.New("it does not return")
}
