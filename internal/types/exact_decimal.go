package types

import (
	"strconv"
	"strings"
)

// ParseExactDecimal is ParseDecimal for text that must be a number and nothing
// else. It fails rather than round.
func ParseExactDecimal(text string, scale int) (n Int128, ok bool) {
	number, whole := NumberPrefix(text)
	if !whole {
		return n, false
	}
	mantissa, neededScale := number, 0
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		exponent, _ := strconv.ParseInt(number[at+1:], 10, 16) // saturates
		mantissa, neededScale = number[:at], -int(exponent)
	}
	last := strings.LastIndexAny(mantissa, "123456789")
	if last < 0 {
		return n, true
	}
	point := strings.IndexByte(mantissa, '.')
	if point < 0 {
		point = len(mantissa)
	}
	if neededScale += last - point; last < point {
		neededScale++
	}
	if neededScale > scale {
		return n, false
	}
	return ParseDecimal(number, scale)
}
