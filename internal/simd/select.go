package simd

import "math"

// The functions here write to out, which must have room for every row, the
// numbers of the rows that pass, and return their count.

// SelectRange passes the values from low up to high. The range may wrap around the ends of int64.
func SelectRange(out []int32, values []int64, low, high int64) (count int) {
	out = out[:len(values)]
	span, done := uint64(high-low), bulk(len(values))
	if done > 0 {
		const topBit = 1 << 63 // flipping it lets a signed comparison order unsigned numbers
		count = selectRangeAVX2(out, values[:done], uint64(low)^topBit, span^topBit)
	}
	for i := done; i < len(values); i++ {
		out[count] = int32(i)
		count += bit(uint64(values[i]-low) <= span)
	}
	return count
}

// SelectCompare passes the rows where a and b compare as accepted allows: its
// bits 0, 1 and 2 stand for less, equal and greater.
func SelectCompare(out []int32, a, b []int64, accepted int) (count int) {
	out, b = out[:len(a)], b[:len(a)]
	done := bulk(len(a))
	if done > 0 {
		less, equal, greater := -int64(accepted&1), -int64(accepted>>1&1), -int64(accepted>>2&1)
		count = selectCompareAVX2(out, a[:done], b, equal, equal^less, equal^greater)
	}
	for i := done; i < len(a); i++ {
		out[count] = int32(i)
		count += accepted >> (uint(bit(a[i] >= b[i])+bit(a[i] > b[i])) & 3) & 1
	}
	return count
}

// SelectMembers passes the values n for which bit n-low of bitmap is set. Bit
// span must exist and be clear; it stands for all values outside the bitmap.
func SelectMembers(out []int32, values []int64, bitmap []uint64, low int64, span uint64) (count int) {
	out, bitmap = out[:len(values)], bitmap[:span>>6+1]
	done := bulk(len(values)) * bit(span <= math.MaxUint32)
	if done > 0 {
		count = selectMembersAVX2(out, values[:done], bitmap, low, span)
	}
	for i := done; i < len(values); i++ {
		offset := min(uint64(values[i]-low), span)
		out[count] = int32(i)
		count += int(bitmap[offset>>6] >> (offset & 63) & 1)
	}
	return count
}

// CodeSet is a set of the codes of a dictionary.
type CodeSet struct {
	members []byte    // 0 or 1 for each code
	first   [4]uint64 // a bit for each of the first 256, which fit a register
}

// Reset empties the set, for codes below size.
func (s *CodeSet) Reset(size int) {
	s.members, s.first = append(s.members[:0], make([]byte, size)...), [4]uint64{}
}

// Add adds a code.
func (s *CodeSet) Add(code int) {
	if s.members[code] = 1; code>>6 < len(s.first) {
		s.first[code>>6] |= 1 << (code & 63)
	}
}

// Select passes the codes that are in the set.
func (s *CodeSet) Select(out []int32, codes []uint32) (count int) {
	out = out[:len(codes)]
	done := bulk(len(codes))
	switch {
	case done == 0:
	case len(s.members) <= 64*len(s.first):
		count = selectBySmallTableAVX2(out, codes[:done], &s.first)
	default:
		count = selectByTableAVX2(out, codes[:done], s.members[:int(Max(codes))+1])
	}
	for i := done; i < len(codes); i++ {
		out[count] = int32(i)
		count += int(s.members[codes[i]])
	}
	return count
}
