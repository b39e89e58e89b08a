package types

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// AppendDecimal appends n * 10^-scale with exactly scale digits after the point.
func AppendDecimal(out []byte, n Int128, scale int) []byte {
	if n.Hi < 0 {
		out = append(out, '-')
	}
	var buffer [48]byte
	var digits []byte
	if size := n.Abs(); size.Hi == 0 {
		digits = strconv.AppendUint(buffer[:0], size.Lo, 10)
	} else {
		whole := n.Big()
		digits = whole.Abs(whole).Append(nil, 10)
	}
	point := len(digits) - scale
	if point > 0 {
		out = append(out, digits[:point]...)
	} else {
		out = append(out, '0')
	}
	if scale == 0 {
		return out
	}
	out = append(out, '.')
	for ; point < 0; point++ {
		out = append(out, '0')
	}
	return append(out, digits[point:]...)
}

// AppendFloat appends the shortest text that reads back as f, in MySQL's
// notation. NaN and the infinities, which MySQL lacks, print as Java spells them.
func AppendFloat(out []byte, f float64, t Type) []byte {
	width := 64
	if t.Kind == Float {
		width = 32
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, "NaN"...)
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case size == 0, size >= 1e-15 && size < 1e15, size >= 1e15 && f != math.Trunc(f):
		return strconv.AppendFloat(out, f, 'f', -1, width)
	}
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, width), []byte("e"))
	return append(append(append(out, mantissa...), 'e'), bytes.TrimPrefix(exponent, []byte("+"))...)
}

// DecimalToFloat returns the double nearest to n * 10^-scale.
func DecimalToFloat(n Int128, scale int) float64 {
	// Within these limits both operands are exact, so the quotient rounds once.
	if size := n.Abs(); size.Hi == 0 && size.Lo < 1<<53 && scale <= 22 {
		return float64(n.Int64()) / math.Pow10(scale)
	}
	var buffer [80]byte
	f, _ := strconv.ParseFloat(string(AppendDecimal(buffer[:0], n, scale)), 64)
	return f
}

// NumberPrefix returns the longest start of text that is a number, which is
// what MySQL converts, and whether only white space lay around it.
func NumberPrefix(text string) (number string, whole bool) {
	text = strings.Trim(text, " \t\n\r\v\f")
	end := skipDigits(text, skipSign(text, 0))
	digits := end - skipSign(text, 0)
	if end < len(text) && text[end] == '.' {
		fractionEnd := skipDigits(text, end+1)
		digits += fractionEnd - end - 1
		end = fractionEnd
	}
	if digits == 0 {
		return "", false
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if start := skipSign(text, end+1); skipDigits(text, start) > start {
			end = skipDigits(text, start)
		}
	}
	return text[:end], end == len(text)
}

func skipSign(text string, at int) int {
	if at < len(text) && (text[at] == '-' || text[at] == '+') {
		return at + 1
	}
	return at
}

func skipDigits(text string, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

// ParseDecimal reads a result of NumberPrefix in units of 10^-scale, rounding
// halves away from zero, and reports whether it fits.
func ParseDecimal(number string, scale int) (n Int128, fits bool) {
	mantissa := number[skipSign(number, 0):]
	if at := strings.IndexAny(mantissa, "eE"); at >= 0 {
		exponent, _ := strconv.ParseInt(mantissa[at+1:], 10, 16) // saturates
		scale += int(exponent)
		mantissa = mantissa[:at]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digit := func(i int) Int128 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return Int128{}
		case i < len(whole):
			return Wide(int64(whole[i] - '0'))
		}
		return Wide(int64(fraction[i-len(whole)] - '0'))
	}
	kept := len(whole) + scale
	for i := range kept {
		shifted, shiftFits := n.Mul(Pow10[1])
		if n, fits = shifted.Add(digit(i)); !fits || !shiftFits {
			return Int128{}, false
		}
	}
	fits = true
	if digit(kept).Lo >= 5 {
		n, fits = n.Add(Wide(1))
	}
	if strings.HasPrefix(number, "-") {
		n = n.Neg()
	}
	return n, fits
}
