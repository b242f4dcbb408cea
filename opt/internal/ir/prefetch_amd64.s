#include "textflag.h"

// func prefetch(base unsafe.Pointer, offset, size int)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ base+0(FP), AX
	ADDQ offset+8(FP), AX
	MOVQ size+16(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ $64, AX
	CMPQ AX, BX
	JCS  line
	RET
