package types

import (
	"math"
	"math/big"
	"math/bits"
)

// Int128 is a signed integer, laid out as Arrow's decimal128.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Wide returns n as an Int128.
func Wide(n int64) Int128 { return Int128{uint64(n), n >> 63} }

// Pow10 holds the powers of ten up to 10^38.
var Pow10 = func() (powers [MaxWidePrecision + 1]Int128) {
	powers[0] = Wide(1)
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].Mul(Wide(10))
	}
	return powers
}()

// FitsInt64 reports whether Int64 loses nothing.
func (a Int128) FitsInt64() bool { return a.Hi == int64(a.Lo)>>63 }

// Int64 returns the low 64 bits.
func (a Int128) Int64() int64 { return int64(a.Lo) }

// IsZero reports whether a is 0.
func (a Int128) IsZero() bool { return a.Lo|uint64(a.Hi) == 0 }

// Less reports whether a < b.
func (a Int128) Less(b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Cmp returns -1, 0 or 1 as a is below, equal to or above b.
func (a Int128) Cmp(b Int128) int {
	switch {
	case a == b:
		return 0
	case a.Less(b):
		return -1
	}
	return 1
}

// Add returns a+b, and whether it fits.
func (a Int128) Add(b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{lo, hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Sub returns a-b, and whether it fits.
func (a Int128) Sub(b Int128) (Int128, bool) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	return Int128{lo, hi}, (a.Hi^b.Hi)&(a.Hi^hi) >= 0
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	negated, _ := Int128{}.Sub(a)
	return negated
}

// Abs returns |a|.
func (a Int128) Abs() Int128 {
	if a.Hi < 0 {
		return a.Neg()
	}
	return a
}

// Mul64 returns a*b, which always fits.
func Mul64(a, b int64) Int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int128{lo, int64(hi) - (a>>63)&b - (b>>63)&a}
}

// Mul returns a*b, and whether it fits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 {
		x, y = y, x
	}
	hi, lo := bits.Mul64(x.Lo, y.Lo)
	spill, cross := bits.Mul64(uint64(x.Hi), y.Lo)
	hi, carry := bits.Add64(hi, cross, 0)
	product := Int128{lo, int64(hi)}
	fits := y.Hi == 0 && spill|carry == 0 && product.Hi >= 0
	if a.Hi^b.Hi < 0 {
		product = product.Neg()
	}
	return product, fits
}

// QuoRem divides toward zero, as Go's / and % do. b must not be 0.
func (a Int128) QuoRem(b Int128) (quotient, remainder Int128) {
	if a.FitsInt64() && b.Hi == 0 && b.Int64() > 0 {
		return Wide(a.Int64() / b.Int64()), Wide(a.Int64() % b.Int64())
	}
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 {
		q, r := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
		quotient, _ = FromBig(q)
		remainder, _ = FromBig(r)
		return quotient, remainder
	}
	quotient.Hi = int64(uint64(x.Hi) / y.Lo)
	quotient.Lo, remainder.Lo = bits.Div64(uint64(x.Hi)%y.Lo, x.Lo, y.Lo)
	if a.Hi^b.Hi < 0 {
		quotient = quotient.Neg()
	}
	if a.Hi < 0 {
		remainder = remainder.Neg()
	}
	return quotient, remainder
}

// DivRound divides and rounds halves away from zero. b must not be 0.
func (a Int128) DivRound(b Int128) Int128 {
	quotient, remainder := a.QuoRem(b)
	remainder = remainder.Abs()
	if rest, _ := b.Abs().Sub(remainder); !remainder.Less(rest) {
		quotient, _ = quotient.Add(Wide((a.Hi^b.Hi)>>63 | 1))
	}
	return quotient
}

// Rescale moves a decimal between scales, rounding halves away from zero, and
// reports whether the result fits.
func (a Int128) Rescale(from, to int) (Int128, bool) {
	switch {
	case from == to:
		return a, true
	case from-to > MaxWidePrecision:
		return Int128{}, true
	case from > to:
		return a.DivRound(Pow10[from-to]), true
	case to-from > MaxWidePrecision:
		return Int128{}, a.IsZero()
	}
	return a.Mul(Pow10[to-from])
}

// FitsDigits reports whether a has at most that many decimal digits.
func (a Int128) FitsDigits(digits int) bool {
	return digits > MaxWidePrecision || a.Less(Pow10[digits]) && Pow10[digits].Neg().Less(a)
}

// Big returns a as a big integer.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.Hi)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.Lo))
}

// FromBig returns n as an Int128, and whether it fits.
func FromBig(n *big.Int) (Int128, bool) {
	lo := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return Int128{lo.Uint64(), new(big.Int).Rsh(n, 64).Int64()}, n.BitLen() < 128
}

// FromBigEndian reads a two's complement integer of any length, as Parquet and
// Iceberg store decimals, and reports whether it fits.
func FromBigEndian(data []byte) (n Int128, fits bool) {
	if len(data) > 0 && data[0] >= 0x80 {
		n = Wide(-1)
	}
	for _, b := range data {
		if top := n.Hi >> 55; top != 0 && top != -1 {
			return Int128{}, false
		}
		n = Int128{n.Lo<<8 | uint64(b), n.Hi<<8 | int64(n.Lo>>56)}
	}
	return n, true
}
