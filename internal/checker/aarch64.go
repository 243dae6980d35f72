package main

import (
	"encoding/binary"
	"regexp"

	"golang.org/x/arch/arm64/arm64asm"
)

var floatOpARM64 = regexp.MustCompile(`^(F|[SU]CVTF)`)

const goroutineRegister = 28

// readARM64 matches bit patterns, because the decoder does not know the atomic instructions.
func readARM64(code []byte, pc uint64) (b body) {
	for ; len(code) >= 4; pc, code = pc+4, code[4:] {
		in, next := binary.LittleEndian.Uint32(code), uint32(0)
		if len(code) >= 8 {
			next = binary.LittleEndian.Uint32(code[4:])
		}
		switch {
		case in&0x7c000000 == 0x14000000: // b, bl
			b.names = append(b.names, pc+uint64(int32(in<<6)>>4))
		case in&0x1f000000 == 0x10000000:
			b.names = append(b.names, addressFormed(pc, in, next))
		case in&0xffffffe0 == 0xd53bd040: // mrs xN, tpidr_el0
			b.report(reloadsTLS)
		case in == 0xa93ffa9d && next == 0x9100029f: // stp x29, x30, [x20, #-8]; mov sp, x20
			b.report(hasBigFrame)
		case isLoadOrStore(in) && in>>5&31 == goroutineRegister && scaledOffset(in) != stackGuardOffset,
			in&0xffffffe0 == 0xaa0003e0|goroutineRegister<<16: // mov xN, x28
			b.report(usesGoroutine)
		case in&0x0e000000 == 0x0e000000: // vector and floating-point data processing
			if op, err := arm64asm.Decode(code); err == nil && op.Op != arm64asm.FMOV && floatOpARM64.MatchString(op.Op.String()) {
				b.report(usesFloats)
			}
		}
	}
	return b
}

// addressFormed evaluates an adr or adrp, and the add, load or store that completes it.
func addressFormed(pc uint64, in, next uint32) uint64 {
	distance := uint64(int32(in>>5<<13|in>>29&3<<11) >> 11)
	address := pc + distance
	if in>>31 != 0 {
		address = pc&^0xfff + distance<<12
	}
	switch {
	case next>>5&31 != in&31:
		return address
	case next&0xffc00000 == 0x91000000: // add
		return address + uint64(next>>10&0xfff)
	case isLoadOrStore(next):
		return address + scaledOffset(next)
	}
	return address
}

// isLoadOrStore knows the form with an unsigned offset.
func isLoadOrStore(in uint32) bool { return in&0x3b000000 == 0x39000000 }

func scaledOffset(in uint32) uint64 {
	scale := in >> 30
	if in&0x04800000 == 0x04800000 { // a whole vector register
		scale = 4
	}
	return uint64(in>>10&0xfff) << scale
}
