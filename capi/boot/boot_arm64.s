#include "textflag.h"

// start is called from C. It tells the gate where the op table is.
TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVD $·kept(SB), R0
	MOVD $main·ops(SB), R0
	MOVD $gate_ops(SB), R1
	MOVD R0, (R1)
	RET
