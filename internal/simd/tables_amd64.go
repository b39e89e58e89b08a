package simd

import "golang.org/x/sys/cpu"

var isAccelerated = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// The twins look these up by a mask with a bit for each row.
var (
	// setBits lists the places of the bits that are set.
	setBits [256][8]byte
	// ranks32 has, for each set bit, the number of those below it, and for the others -1.
	ranks32 [256][8]int8
	// ranks64 is the same for values that take two lanes.
	ranks64 [16][8]int8
)

func init() {
	for mask := range setBits {
		var count int8
		for place := range step {
			rank := [2]int8{-1, count}[mask>>place&1]
			setBits[mask][count], ranks32[mask][place] = byte(place), rank
			if mask < len(ranks64) && place < step/2 {
				ranks64[mask][2*place], ranks64[mask][2*place+1] = 2*rank, 2*rank+1
			}
			count += int8(mask >> place & 1)
		}
	}
}
