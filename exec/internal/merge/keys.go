package merge

import (
	"hash/maphash"
	"math"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// Keys are flat vectors without NULL.

func compareKeys(a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for k, key := range a {
		if order := vector.CompareRows(key, i, b[k], j); order != 0 {
			return order
		}
	}
	return 0
}

// isSorted goes column by column, 64 pairs of neighbours at a time, since ties in the first key are too irregular to branch on.
func isSorted(keys []*vector.Vector, rows int) bool {
	for start := 1; start < rows; start += 64 {
		count, tied := min(64, rows-start), ^uint64(0)
		for _, key := range keys {
			less, equal := compareNeighbours(key, start, count)
			if less&tied != 0 {
				return false
			} else if tied &= equal; tied == 0 {
				break
			}
		}
	}
	return true
}

// compareNeighbours returns a bit for each row that is less than the one before it, and for each that equals it.
func compareNeighbours(key *vector.Vector, start, count int) (less, equal uint64) {
	if key.Physical == types.I64 {
		before := key.I64[start-1]
		for _, value := range key.I64[start:][:count] {
			less, equal, before = less<<1|uint64(vector.Bit(value < before)), equal<<1|uint64(vector.Bit(value == before)), value
		}
		return less, equal
	}
	for row := start; row < start+count; row++ {
		order := vector.CompareRows(key, row, key, row-1)
		less, equal = less<<1|uint64(vector.Bit(order < 0)), equal<<1|uint64(vector.Bit(order == 0))
	}
	return less, equal
}

func isSameKey(keys []*vector.Vector, a, b int32) bool {
	for _, key := range keys {
		if key.Physical == types.I64 {
			if key.I64[a] != key.I64[b] {
				return false
			}
		} else if vector.CompareRows(key, int(a), key, int(b)) != 0 {
			return false
		}
	}
	return true
}

var textSeed = maphash.MakeSeed()

// mix leaves its best bits at the top.
func mix(hash, value uint64) uint64 { return (hash>>29 ^ hash ^ value) * 0x9E3779B97F4A7C15 }

func hashKeys(keys []*vector.Vector, hashes []uint64) {
	clear(hashes)
	for _, key := range keys {
		switch key.Physical {
		case types.I64:
			for i, value := range key.I64[:len(hashes)] {
				hashes[i] = mix(hashes[i], uint64(value))
			}
		case types.I128:
			for i, value := range key.I128[:len(hashes)] {
				hashes[i] = mix(hashes[i], uint64(value.Int64()))
			}
		case types.F64:
			for i, value := range key.F64[:len(hashes)] {
				hashes[i] = mix(hashes[i], math.Float64bits(value))
			}
		default:
			for i := range hashes {
				hashes[i] = mix(hashes[i], maphash.Bytes(textSeed, key.Bytes(i)))
			}
		}
	}
}
