#include "textflag.h"

// start is called from C. It tells the gate where the op table is.
TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·kept(SB), AX
	LEAQ main·ops(SB), AX
	LEAQ gate_ops(SB), CX
	MOVQ AX, (CX)
	RET
