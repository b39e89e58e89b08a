package simd

import "golang.org/x/sys/cpu"

var isAccelerated = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// setBits lists, for each mask of eight bits, the places of those that are set.
var setBits = func() (places [256][8]byte) {
	for mask := range places {
		count := 0
		for bit := range byte(8) {
			places[mask][count] = bit
			count += mask >> bit & 1
		}
	}
	return places
}()

func selectByTableBulk(out []int32, codes []uint32, table []byte) int {
	return selectByTableAVX2(out, codes, table, &setBits)
}

// Each of these takes a positive multiple of eight values.

//go:noescape
func maxBulk(codes []uint32) uint32

//go:noescape
func gatherWordsBulk(out, entries []uint64, codes []uint32)

//go:noescape
func widenInt32sBulk(out []int64, in []int32)

//go:noescape
func selectByTableAVX2(out []int32, codes []uint32, table []byte, places *[256][8]byte) int
