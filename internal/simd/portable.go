// Package simd holds the innermost loops on integer vectors. Each has a
// portable form, and on amd64 an AVX2 twin that is chosen at run time and must
// give the same result.
package simd

import "math/bits"

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// The portable loops start at row from, where the assembly stopped.

func selectRange(out []int32, values []int64, low, high int64, from, count int) int {
	span := uint64(high - low)
	for i := from; i < len(values); i++ {
		out[count] = int32(i)
		count += bit(uint64(values[i]-low) <= span)
	}
	return count
}

func selectCompare(out []int32, a, b []int64, accepted, from, count int) int {
	b = b[:len(a)]
	for i := from; i < len(a); i++ {
		out[count] = int32(i)
		count += accepted >> (uint(bit(a[i] >= b[i])+bit(a[i] > b[i])) & 3) & 1
	}
	return count
}

func selectMembers(out []int32, values []int64, bitmap []uint64, low int64, span uint64, from, count int) int {
	for i := from; i < len(values); i++ {
		offset := min(uint64(values[i]-low), span)
		out[count] = int32(i)
		count += int(bitmap[offset>>6] >> (offset & 63) & 1)
	}
	return count
}

func add(out, a, b []int64) bool {
	var overflow int64
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		sum := a[i] + b[i]
		overflow |= (a[i] ^ sum) & (b[i] ^ sum)
		out[i] = sum
	}
	return overflow >= 0
}

func subtract(out, a, b []int64) bool {
	var overflow int64
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		difference := a[i] - b[i]
		overflow |= (a[i] ^ b[i]) & (a[i] ^ difference)
		out[i] = difference
	}
	return overflow >= 0
}

func multiply(out, a, b []int64) bool {
	var sizeA, sizeB int64
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x, y := a[i], b[i]
		sizeA |= x ^ x>>63
		sizeB |= y ^ y>>63
		out[i] = x * y
	}
	return bits.Len64(uint64(sizeA))+bits.Len64(uint64(sizeB)) < 63
}

func minMax(values []int64, low, high int64) (int64, int64) {
	for _, n := range values {
		low, high = min(low, n), max(high, n)
	}
	return low, high
}
