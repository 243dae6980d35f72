//go:build explore

#include "textflag.h"

// func site() uint64
TEXT ·site(SB), NOSPLIT|NOFRAME, $0-8
	MOVD ZR, R0
	MOVD R29, R1
	MOVD $8, R2
	MOVD $1021, R3

frame:
	MOVD 8(R1), R4
	MADD R3, R4, R0, R0
	MOVD (R1), R1
	CBZ  R1, done
	SUB  $1, R2
	CBNZ R2, frame

done:
	MOVD R0, ret+0(FP)
	RET
