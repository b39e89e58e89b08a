package text

import (
	"unicode/utf8"

	"lakesql/planner/internal/function/kernel"
)

// soundDigits has a digit for each of A to Z. Those with 0 are passed over.
const soundDigits = "01230120022455012623010202"

// soundex keeps the first letter and all later sounds. As in MySQL, every character from À on is a letter.
func soundex(r *kernel.Row) {
	const leastDigits = 3
	out, last, digits := r.Buffer(), byte(0), 0
	for _, c := range r.Text(0) {
		if c >= 'a' && c <= 'z' {
			c -= 'a' - 'A'
		}
		digit := byte('0')
		if c >= 'A' && c <= 'Z' {
			digit = soundDigits[c-'A']
		} else if c < 'À' || c == utf8.RuneError {
			continue
		}
		if last == 0 {
			out, last = utf8.AppendRune(out, c), digit
		} else if digit != '0' && digit != last {
			out, last, digits = append(out, digit), digit, digits+1
		}
	}
	for ; last != 0 && digits < leastDigits; digits++ {
		out = append(out, '0')
	}
	r.SetBuffer(out)
}
