package main

import (
	"regexp"

	"golang.org/x/arch/x86/x86asm"
)

// Moves and bitwise operations on vector registers do not depend on the host's control bits.
var floatOpAMD64 = regexp.MustCompile(`^V?(CVT|U?COMIS|FN?M(ADD|SUB)|(ADD|SUB|MUL|DIV|SQRT|MIN|MAX|ROUND)[SP][SD]$)`)

// stackGuardOffset is where a prologue looks in the goroutine, and all that the gate's stand-in has.
const stackGuardOffset = 16

func readAMD64(code []byte, pc uint64) (b body) {
	for len(code) > 0 {
		in, err := x86asm.Decode(code, 64)
		if err != nil || in.Op == 0 {
			b.report(isUndecodable)
			return b
		}
		pc, code = pc+uint64(in.Len), code[in.Len:]
		if floatOpAMD64.MatchString(in.Op.String()) {
			b.report(usesFloats)
		}
		for i, arg := range in.Args {
			switch arg := arg.(type) {
			case x86asm.Rel:
				b.names = append(b.names, pc+uint64(arg))
			case x86asm.Reg:
				if arg == x86asm.R14 && i > 0 {
					b.report(usesGoroutine)
				}
			case x86asm.Mem:
				switch {
				case arg.Base == x86asm.RIP:
					b.names = append(b.names, pc+uint64(int32(arg.Disp)))
				case arg.Segment == x86asm.FS:
					b.report(reloadsTLS)
				case arg.Base == x86asm.R14 && arg.Disp != stackGuardOffset:
					b.report(usesGoroutine)
				}
			}
		}
	}
	return b
}
