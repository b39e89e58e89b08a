#include "textflag.h"

// func maxBulk(codes []uint32) uint32
TEXT ·maxBulk(SB), NOSPLIT, $0-28
	MOVQ  codes_base+0(FP), SI
	MOVQ  codes_len+8(FP), CX
	VPXOR Y0, Y0, Y0

loop:
	VPMAXUD (SI), Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNZ     loop

	// Fold eight lanes into one.
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

// func gatherWordsBulk(out, entries []uint64, codes []uint32)
TEXT ·gatherWordsBulk(SB), NOSPLIT, $0-72
	MOVQ out_base+0(FP), DI
	MOVQ entries_base+24(FP), BX
	MOVQ codes_base+48(FP), SI
	MOVQ codes_len+56(FP), CX

loop:
	VMOVDQU    (SI), X0
	VMOVDQU    16(SI), X1
	VPCMPEQD   Y2, Y2, Y2            // a gather clears its mask
	VPCMPEQD   Y3, Y3, Y3
	VPXOR      Y4, Y4, Y4            // and would wait for its target's last value
	VPXOR      Y5, Y5, Y5
	VPGATHERDQ Y2, (BX)(X0*8), Y4
	VPGATHERDQ Y3, (BX)(X1*8), Y5
	VMOVDQU    Y4, (DI)
	VMOVDQU    Y5, 32(DI)
	ADDQ       $32, SI
	ADDQ       $64, DI
	SUBQ       $8, CX
	JNZ        loop
	VZEROUPPER
	RET

// func widenInt32sBulk(out []int64, in []int32)
TEXT ·widenInt32sBulk(SB), NOSPLIT, $0-48
	MOVQ out_base+0(FP), DI
	MOVQ in_base+24(FP), SI
	MOVQ in_len+32(FP), CX

loop:
	VPMOVSXDQ (SI), Y0
	VPMOVSXDQ 16(SI), Y1
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	ADDQ      $32, SI
	ADDQ      $64, DI
	SUBQ      $8, CX
	JNZ       loop
	VZEROUPPER
	RET

// func selectByTableAVX2(out []int32, codes []uint32, table []byte, places *[256][8]byte) int
//
// Each step stores eight row numbers, and moves on by as many as passed.
TEXT ·selectByTableAVX2(SB), NOSPLIT, $0-88
	MOVQ         out_base+0(FP), DI
	MOVQ         codes_base+24(FP), SI
	MOVQ         codes_len+32(FP), CX
	MOVQ         table_base+48(FP), BX
	MOVQ         places+72(FP), R8
	MOVL         $8, AX
	VMOVD        AX, X7
	VPBROADCASTD X7, Y7
	VPXOR        Y6, Y6, Y6            // the number of the step's first row
	XORQ         DX, DX                // rows passed

loop:
	VMOVDQU    (SI), Y0
	VPCMPEQD   Y1, Y1, Y1
	VPXOR      Y2, Y2, Y2
	VPGATHERDD Y1, (BX)(Y0*1), Y2
	VPSLLD     $31, Y2, Y2
	VMOVMSKPS  Y2, AX
	VPMOVZXBD  (R8)(AX*8), Y3
	VPADDD     Y6, Y3, Y3
	VMOVDQU    Y3, (DI)(DX*4)
	POPCNTL    AX, AX
	ADDQ       AX, DX
	VPADDD     Y7, Y6, Y6
	ADDQ       $32, SI
	SUBQ       $8, CX
	JNZ        loop
	MOVQ       DX, ret+80(FP)
	VZEROUPPER
	RET
