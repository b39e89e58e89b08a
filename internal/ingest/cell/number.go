package cell

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"lakesql/internal/types"
)

// numberStyle says which of the point and the comma starts a fraction. The
// other one may group digits, as spaces and apostrophes may in both styles.
type numberStyle uint8

const (
	pointStyle numberStyle = iota
	commaStyle
)

// number is a parsed number: whole.fraction times ten to the exponent.
type number struct {
	negative        bool
	whole, fraction string
	exponent        int
	hasExponent     bool
	nonFinite       bool // whole is "NaN" or "Inf"
	// likeCode says that its spelling may matter, as in 007 or +4930123456.
	likeCode bool
	// accounting says that the sign was parentheses or a trailing minus.
	accounting bool
	currency   rune
}

func (n *number) parse(text string, style numberStyle) bool {
	*n = number{}
	plus := strings.HasPrefix(text, "+")
	if text = n.cutCurrency(n.cutSign(text)); n.currency != 0 && !n.negative {
		text = n.cutSign(text)
	}
	if text == "" {
		return false
	}
	if text[0] > '9' {
		return n.parseNonFinite(text)
	}
	n.whole, text = cutDigits(text)
	if text != "" && n.whole != "" {
		text = n.cutGroups(text, style)
	}
	if text != "" && text[0] == ".,"[style] {
		if n.fraction, text = cutDigits(text[1:]); n.fraction == "" {
			return false
		}
	}
	n.likeCode = len(n.whole) > 1 && n.whole[0] == '0' || plus && len(n.whole) > 6 && n.fraction == ""
	if len(text) > 1 && text[0]|0x20 == 'e' {
		exponent, err := strconv.ParseInt(text[1:], 10, 16)
		// 12E45 is more likely a part number than a power of ten.
		n.likeCode = n.likeCode || len(n.whole) > 1 && n.fraction == "" && isDigit(text[1])
		if n.exponent, n.hasExponent = int(exponent), true; err == nil {
			text = ""
		}
	}
	return text == "" && n.whole+n.fraction != ""
}

// cutCurrency removes one sign such as $ or € from either end.
func (n *number) cutCurrency(text string) string {
	if text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text
	}
	if first, size := utf8.DecodeRuneInString(text); unicode.Is(unicode.Sc, first) {
		n.currency, text = first, text[size:]
	} else if last, size := utf8.DecodeLastRuneInString(text); unicode.Is(unicode.Sc, last) {
		n.currency, text = last, text[:len(text)-size]
	} else {
		return text
	}
	return strings.TrimSpace(text)
}

func (n *number) cutSign(text string) string {
	switch last := len(text) - 1; {
	case last < 1:
	case text[0] == '-' || text[0] == '+':
		n.negative = text[0] == '-'
		return text[1:]
	case strings.HasPrefix(text, "−"):
		n.negative = true
		return text[len("−"):]
	case text[0] == '(' && text[last] == ')':
		n.negative, n.accounting = true, true
		return text[1:last]
	case text[last] == '-':
		n.negative, n.accounting = true, true
		return text[:last]
	}
	return text
}

func (n *number) parseNonFinite(text string) bool {
	switch text {
	case "NaN", "nan", "NAN":
		n.whole = "NaN"
	case "Inf", "inf", "INF", "Infinity", "infinity":
		n.whole = "Inf"
	}
	n.nonFinite = n.whole != ""
	return n.nonFinite
}

// cutGroups adds groups of three digits to whole, or of two and then three as
// in India, and returns what follows them.
func (n *number) cutGroups(text string, style numberStyle) string {
	if len(n.whole) > 3 || n.whole[0] == '0' || text[0] == ".,"[style] {
		return text
	}
	for _, separator := range [...]string{",."[style : style+1], " ", "\u00a0", "\u202f", "\u2009", "'", "’"} {
		whole, rest, last, inPairs := n.whole, text, 0, false
		for strings.HasPrefix(rest, separator) {
			group, after := cutDigits(rest[len(separator):])
			isPair := len(group) == 2 && separator == "," && last != 3 && len(n.whole) < 3
			if !isPair && (len(group) != 3 || inPairs && last == 3) || len(whole) > types.MaxPrecision {
				return text
			}
			whole, rest, last, inPairs = whole+group, after, len(group), inPairs || isPair
		}
		if last == 3 {
			n.whole = whole
			return rest
		}
	}
	return text
}

// digits returns how many digits the number needs before and after the point.
func (n *number) digits() (whole, scale int) {
	significant := len(strings.TrimLeft(n.whole, "0"))
	if significant == 0 && n.hasExponent {
		significant = len(strings.TrimLeft(n.fraction, "0")) - len(n.fraction)
	}
	scale = len(n.fraction)
	if n.hasExponent {
		// Zeros that pad a mantissa say nothing of the scale.
		scale = len(strings.TrimRight(n.fraction, "0"))
	}
	return max(significant+n.exponent, 0), max(scale-n.exponent, 0)
}

// canonical spells the number as Go does.
func (n *number) canonical() string {
	text := n.whole
	if n.fraction != "" {
		text += "." + n.fraction
	}
	if n.hasExponent {
		text += "e" + strconv.Itoa(n.exponent)
	}
	if n.negative && n.whole != "NaN" {
		text = "-" + text
	}
	return text
}

// scaled returns the number in units of 10^-scale, unless that would round it.
func (n *number) scaled(scale int) (types.Int128, bool) {
	if n.hasExponent || n.nonFinite || len(n.fraction) > scale || len(n.whole)+scale > types.MaxNarrowPrecision {
		return types.ParseExactDecimal(n.canonical(), scale)
	}
	units := atoi(n.whole)*types.Pow10[scale].Int64() + atoi(n.fraction)*types.Pow10[scale-len(n.fraction)].Int64()
	if n.negative {
		units = -units
	}
	return types.Wide(units), true
}

// survivesDouble reports whether the nearest DOUBLE prints as the same digits.
func (n *number) survivesDouble() bool {
	const alwaysKept, mostPrinted = 15, 19
	if n.nonFinite || !n.hasExponent && len(n.whole)+len(n.fraction) <= alwaysKept {
		return true
	}
	digits := strings.Trim(n.whole+n.fraction, "0")
	f, err := strconv.ParseFloat(n.canonical(), 64)
	if digits == "" || err != nil || len(digits) > mostPrinted {
		return digits == ""
	}
	same := func(precision int) bool {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(f), 'e', precision, 64), "e")
		return strings.Replace(mantissa, ".", "", 1) == digits
	}
	return same(-1) || same(len(digits)-1)
}
