package simd

import "math"

// SelectRange writes to out the positions of the values from low up to high,
// and returns their count. The range may wrap around the ends of int64.
func SelectRange(out []int32, values []int64, low, high int64) int {
	return selectRange(out[:len(values)], values, low, high, 0, 0)
}

// SelectCompare writes to out the positions where a and b compare as accepted
// allows: its bits 0, 1 and 2 stand for less, equal and greater.
func SelectCompare(out []int32, a, b []int64, accepted int) int {
	return selectCompare(out[:len(a)], a, b, accepted, 0, 0)
}

// SelectMembers writes to out the positions of the values n for which bit
// n-low of bitmap is set. Bit span must exist and be clear; it stands for all
// values outside the bitmap.
func SelectMembers(out []int32, values []int64, bitmap []uint64, low int64, span uint64) int {
	return selectMembers(out[:len(values)], values, bitmap, low, span, 0, 0)
}

// Add stores a+b in out, and reports whether every sum fits.
func Add(out, a, b []int64) bool { return add(out, a, b) }

// Subtract stores a-b in out, and reports whether every difference fits.
func Subtract(out, a, b []int64) bool { return subtract(out, a, b) }

// Multiply stores a*b in out. False means that a product may not fit.
func Multiply(out, a, b []int64) bool { return multiply(out, a, b) }

// MinMax returns the least and the greatest value, crossed if there is none.
func MinMax(values []int64) (low, high int64) { return minMax(values, math.MaxInt64, math.MinInt64) }
