package sort

import (
	"bytes"
	"math"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// valueRange is what the values of a key column have in common. The less they
// differ, the fewer bits tell them apart.
type valueRange struct {
	hasNulls, hasValues bool
	// least and greatest bound numbers; floats count as their OrderedFloat.
	least, greatest types.Int128
	// prefix starts every string, and none is longer than longestBytes.
	prefix       []byte
	longestBytes int
}

// OrderedFloat maps floats to integers in the order of types.CompareFloats.
func OrderedFloat(f float64) int64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxInt64
	}
	n := int64(math.Float64bits(f))
	return n ^ n>>63&math.MaxInt64
}

// measureRange scans a flat vector.
func measureRange(v *vector.Vector) valueRange {
	r := valueRange{hasNulls: v.HasNulls()}
	first := 0
	for first < v.Len && v.IsNull(first) {
		first++
	}
	if r.hasValues = first < v.Len; !r.hasValues {
		return r
	}
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	switch v.Physical {
	case types.I64:
		for i, n := range v.I64 {
			if !r.hasNulls || v.Valid.Get(i) {
				least, greatest = min(least, n), max(greatest, n)
			}
		}
	case types.F64:
		for i, f := range v.F64 {
			if n := OrderedFloat(f); !r.hasNulls || v.Valid.Get(i) {
				least, greatest = min(least, n), max(greatest, n)
			}
		}
	case types.I128:
		r.least, r.greatest = v.I128[first], v.I128[first]
		for i, n := range v.I128 {
			if !v.IsNull(i) {
				r.include(n)
			}
		}
		return r
	case types.Bytes:
		r.measureStrings(v, first)
		return r
	}
	r.least, r.greatest = types.Wide(least), types.Wide(greatest)
	return r
}

func (r *valueRange) measureStrings(v *vector.Vector, first int) {
	prefix := v.Bytes(first)
	for i := range v.Views {
		if r.hasNulls && !v.Valid.Get(i) {
			continue
		}
		r.longestBytes = max(r.longestBytes, v.Views[i].Len())
		if len(prefix) > 0 {
			prefix = commonPrefix(prefix, v.Views[i].Bytes(v.Buffers))
		}
	}
	const maxPrefixBytes = 256 // every run keeps one, even on disk
	r.prefix = bytes.Clone(prefix[:min(len(prefix), maxPrefixBytes)])
}

func commonPrefix(a, b []byte) []byte {
	if bytes.HasPrefix(b, a) {
		return a
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func (r *valueRange) include(n types.Int128) {
	if n.Less(r.least) {
		r.least = n
	}
	if r.greatest.Less(n) {
		r.greatest = n
	}
}

// unionRanges returns the ranges that cover all of the runs.
func unionRanges(runs []*run) []valueRange {
	union := make([]valueRange, len(runs[0].ranges))
	for _, part := range runs {
		for i, r := range part.ranges {
			all := &union[i]
			hasNulls := all.hasNulls || r.hasNulls
			if !all.hasValues {
				*all = r
			} else if r.hasValues {
				all.include(r.least)
				all.include(r.greatest)
				all.prefix = commonPrefix(all.prefix, r.prefix)
				all.longestBytes = max(all.longestBytes, r.longestBytes)
			}
			all.hasNulls = hasNulls
		}
	}
	return union
}
