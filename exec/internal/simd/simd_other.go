//go:build !amd64

package simd

var isAccelerated = false

// These are never called.

func maxBulk([]uint32) uint32                         { return 0 }
func gatherWordsBulk(_, _ []uint64, _ []uint32)       {}
func widenInt32sBulk([]int64, []int32)                {}
func selectByTableBulk([]int32, []uint32, []byte) int { return 0 }
