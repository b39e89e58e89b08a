// Package keys hashes and compares the keys of joins and groups.
//
// Values that compare equal hash alike: both integer forms of a number, the two
// zeros, and all NaNs. The hash of a single I64 key that isn't NULL is a
// bijection, so equal hashes then mean equal keys.
package keys

import (
	"hash/maphash"
	"math"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

const (
	multiplier = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	nullWord   = 0x5851f42d4c957f2d
)

var seed = maphash.MakeSeed()

func mix(x uint64) uint64 {
	x *= multiplier
	x = (x ^ x>>32) * multiplier
	return x ^ x>>32
}

// Hash returns a hash for each of n rows of flat columns, reusing buffer.
func Hash(buffer []uint64, columns []*vector.Vector, n int) []uint64 {
	hashes := vector.Sized(buffer, n)
	clear(hashes)
	for _, v := range columns {
		switch {
		case v.HasNulls() || v.Physical == types.I128 || v.Physical == types.F64:
			for i := range hashes {
				hashes[i] = mix(hashes[i] ^ word(v, i))
			}
		case v.Physical == types.I64:
			for i, n := range v.I64[:len(hashes)] {
				hashes[i] = mix(hashes[i] ^ uint64(n))
			}
		default:
			for i := range hashes {
				hashes[i] = mix(hashes[i] ^ textWord(&v.Views[i], v.Buffers))
			}
		}
	}
	return hashes
}

// word condenses a row to 64 bits.
func word(v *vector.Vector, i int) uint64 {
	switch {
	case v.HasNulls() && !v.Valid.Get(i):
		return nullWord
	case v.Physical == types.I64:
		return uint64(v.I64[i])
	case v.Physical == types.Bytes:
		return textWord(&v.Views[i], v.Buffers)
	case v.Physical == types.I128:
		n := v.I128[i]
		return n.Lo ^ mix(uint64(n.Hi^n.Int64()>>63))
	case math.IsNaN(v.F64[i]):
		return math.MaxUint64
	}
	return math.Float64bits(v.F64[i] + 0) // adding zero turns -0 into 0
}

func textWord(view *vector.View, buffers [][]byte) uint64 {
	if view.IsInline() {
		return mix(view.Head) ^ view.Tail
	}
	return maphash.Bytes(seed, view.Bytes(buffers))
}

// MarkDiffering sets differs[i] where row aRows[i] of a isn't row bRows[i] of b.
// Both are flat. NULL equals NULL.
func MarkDiffering(differs []bool, a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) {
	differs, bRows = differs[:len(aRows)], bRows[:len(aRows)]
	hasNulls := a.HasNulls() || b.HasNulls()
	switch {
	case !hasNulls && a.Physical == types.I64 && b.Physical == types.I64:
		for i, row := range aRows {
			if a.I64[row] != b.I64[bRows[i]] {
				differs[i] = true
			}
		}
	case !hasNulls && a.Physical == types.Bytes:
		for i, row := range aRows {
			if !vector.SameText(a, int(row), b, int(bRows[i])) {
				differs[i] = true
			}
		}
	default:
		for i, row := range aRows {
			if !Same(a, int(row), b, int(bRows[i])) {
				differs[i] = true
			}
		}
	}
}

// Same reports whether rows of two flat vectors are equal, or both NULL.
func Same(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Physical == types.I64 && b.Physical == types.I64:
		return a.I64[i] == b.I64[j]
	case a.Physical == types.Bytes:
		return vector.SameText(a, i, b, j)
	}
	return vector.CompareRows(a, i, b, j) == 0
}
