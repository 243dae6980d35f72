//go:build explore

#include "textflag.h"

// func site() uint64
TEXT ·site(SB), NOSPLIT|NOFRAME, $0-8
	XORL AX, AX
	MOVQ BP, DX
	MOVL $8, CX

frame:
	IMULQ $1021, AX
	ADDQ  8(DX), AX
	MOVQ  (DX), DX
	TESTQ DX, DX
	JZ    done
	DECL  CX
	JNZ   frame

done:
	MOVQ AX, ret+0(FP)
	RET
