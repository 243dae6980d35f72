package main

// A front is entered by a jump from C, so it must keep C's registers and stay out of C's frame.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/arch/x86/x86asm"
)

const (
	frontRowSize = 24 // an interface and a pointer
	// The gate saves this much at the top of the frame of a front that calls it.
	savedInFront = 40
)

var (
	keptByC      = regexp.MustCompile(`^(B[LH]|[ER]?BX|R1[2-5][BWL]?)$`)
	framePointer = regexp.MustCompile(`^([ER]?BP|BPB)$`)
	stackTop     = regexp.MustCompile(`^([ER]?SP|SPB)$`)
	// Every instruction that Go's compiler may use and that touches a register which it does not name.
	hasHiddenOperand = regexp.MustCompile(`^(PUSH|POP|LEAVE|ENTER|CPUID|CMPXCHG(8|16)B|XLAT|SYSCALL|INT|UD)`)
)

// admitFronts gives the contents of gate_front_sizes, and why any front is left out.
func admitFronts(lib *library) (sizes []byte, refusals error) {
	table, gates := lib.lookup("main.fronts"), lib.lookup("ferntask/core.Gates")
	if table == nil || gates == nil {
		return nil, errors.New("the library has no table of fronts")
	}
	for row := table.address; row < table.address+table.size; row += frontRowSize {
		entry, size := lib.pointers[lib.pointers[row+8]], uint32(0)
		if f := lib.at(entry); f == nil || f.address != entry {
			refusals = errors.Join(refusals, fmt.Errorf("main.fronts[%d] names no function", (row-table.address)/frontRowSize))
		} else if err := checkFront(lib.bytes(f.address, f.size), f.address, gates); err != nil {
			refusals = errors.Join(refusals, fmt.Errorf("%s %w", f.name, err))
		} else {
			size = uint32(f.size)
		}
		sizes = binary.LittleEndian.AppendUint32(sizes, size)
	}
	return sizes, refusals
}

type instruction struct {
	x86asm.Inst
	start, end uint64
}

func (in instruction) is(op x86asm.Op, args ...x86asm.Arg) bool {
	var want x86asm.Args
	copy(want[:], args)
	return in.Op == op && in.Args == want
}

func checkFront(code []byte, address uint64, gates *symbol) error {
	var list []instruction
	for at := uint64(0); at < uint64(len(code)); {
		in, err := x86asm.Decode(code[at:], 64)
		if err != nil || in.Op == 0 {
			return errors.New(string(isUndecodable))
		}
		if in.Op != x86asm.NOP {
			list = append(list, instruction{in, address + at, address + at + uint64(in.Len)})
		}
		at += uint64(in.Len)
	}
	if len(list) < 3 || !list[0].is(x86asm.PUSH, x86asm.RBP) || !list[1].is(x86asm.MOV, x86asm.RBP, x86asm.RSP) || list[2].Op != x86asm.SUB {
		return errors.New("does not begin by making a frame")
	}
	frame, _ := list[2].Args[1].(x86asm.Imm)
	if !list[2].is(x86asm.SUB, x86asm.RSP, frame) || frame < savedInFront {
		return fmt.Errorf("has a frame of under %d bytes", savedInFront)
	}
	returnsAt := func(i int) bool {
		return i+2 < len(list) && list[i].is(x86asm.ADD, x86asm.RSP, frame) && list[i+1].is(x86asm.POP, x86asm.RBP) && list[i+2].is(x86asm.RET)
	}
	body := span{list[2].end, address + uint64(len(code))}
	for i := 3; i < len(list); i++ {
		switch in := list[i]; {
		case returnsAt(i):
			i += 2
		case in.Op == x86asm.CALL:
			if !callsGate(list[:i+1], gates) || !returnsAt(i+1) {
				return fmt.Errorf("makes a call other than a last one to its gate, at %#x", in.start)
			}
		default:
			if err := checkOperands(in, int64(frame), body); err != nil {
				return fmt.Errorf("%w, in %v at %#x", err, in.Inst, in.start)
			}
		}
	}
	return nil
}

type span struct{ start, end uint64 }

func (s span) holds(address uint64) bool { return s.start <= address && address < s.end }

// callsGate looks back from a call for the load of its func value, which Go passes in RDX.
func callsGate(list []instruction, gates *symbol) bool {
	if _, isIndirect := list[len(list)-1].Args[0].(x86asm.Reg); !isIndirect {
		return false
	}
	for i := len(list) - 2; i >= 0 && list[i].Op != x86asm.RET && list[i].Op != x86asm.JMP; i-- {
		if in := list[i]; in.Args[0] == x86asm.RDX {
			from, isMemory := in.Args[1].(x86asm.Mem)
			return in.Op == x86asm.MOV && isMemory && from.Base == x86asm.RIP && span{gates.address, gates.address + gates.size}.holds(in.end+uint64(int32(from.Disp)))
		}
	}
	return false
}

func checkOperands(in instruction, frame int64, body span) error {
	if _, isDirect := in.Args[0].(x86asm.Rel); in.Op == x86asm.RET || in.Op == x86asm.JMP && !isDirect || hasHiddenOperand.MatchString(in.Op.String()) {
		return errors.New("does what the checker cannot follow")
	}
	for _, arg := range in.Args {
		var registers []x86asm.Reg
		switch arg := arg.(type) {
		case x86asm.Rel:
			if !body.holds(in.end + uint64(arg)) {
				return errors.New("jumps out of itself")
			}
		case x86asm.Reg:
			registers = append(registers, arg)
		case x86asm.Mem:
			registers = append(registers, arg.Index)
			if arg.Base != x86asm.RSP {
				registers = append(registers, arg.Base)
			} else if at := int64(int32(arg.Disp)); in.Op == x86asm.LEA || arg.Index != 0 || at < 0 || at+int64(in.MemBytes) > frame {
				return errors.New("reaches outside its frame")
			}
		}
		for _, r := range registers {
			if name := r.String(); keptByC.MatchString(name) || framePointer.MatchString(name) || stackTop.MatchString(name) {
				return fmt.Errorf("uses %s", name)
			}
		}
	}
	return nil
}
