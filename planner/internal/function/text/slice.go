package text

import (
	"strings"
	"unicode/utf8"

	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
)

// unit is what a function counts: characters, or the bytes of a binary string.
type unit struct{ isByte bool }

func unitOf(t types.Type) unit { return unit{t.Kind == types.Binary} }

func (u unit) count(text string) int64 {
	if u.isByte {
		return int64(len(text))
	}
	return int64(utf8.RuneCountInString(text))
}

// offset returns where the first n units of text end.
func (u unit) offset(text string, n int64) int {
	if u.isByte || n <= 0 || n >= int64(len(text)) {
		return int(max(0, min(n, int64(len(text)))))
	}
	for at := range text {
		if n == 0 {
			return at
		}
		n--
	}
	return len(text)
}

// first returns the first character of text, which isn't empty, and its size.
func (u unit) first(text string) (c rune, size int) {
	if u.isByte || text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}
	return utf8.DecodeRuneInString(text)
}

func substring(r *kernel.Row) {
	text, position, u := r.Text(0), r.Int(1), unitOf(r.ResultType())
	if position < 0 {
		position += u.count(text) + 1
	}
	if position <= 0 {
		r.SetText("")
		return
	}
	text = text[u.offset(text, position-1):]
	r.SetText(text[:u.offset(text, r.IntOr(2, int64(len(text))))])
}

func left(r *kernel.Row) {
	text := r.Text(0)
	r.SetText(text[:unitOf(r.ResultType()).offset(text, r.Int(1))])
}

func right(r *kernel.Row) {
	text, u := r.Text(0), unitOf(r.ResultType())
	r.SetText(text[u.offset(text, u.count(text)-max(r.Int(1), 0)):])
}

func substringIndex(r *kernel.Row) {
	text, delimiter, count := r.Text(0), r.Text(1), r.Int(2)
	if delimiter == "" || count == 0 {
		r.SetText("")
		return
	}
	start, end := 0, len(text)
	for from := 0; count > 0; count-- {
		at := strings.Index(text[from:], delimiter)
		if at < 0 {
			end = len(text)
			break
		}
		end, from = from+at, from+at+len(delimiter)
	}
	for to := len(text); count < 0; count++ {
		if to = strings.LastIndex(text[:to], delimiter); to < 0 {
			start = 0
			break
		}
		start = to + len(delimiter)
	}
	r.SetText(text[start:end])
}

func trimmer(leading, trailing bool) func(*kernel.Row) {
	return func(r *kernel.Row) {
		text, removed := r.Text(0), " "
		if r.Len() > 1 {
			removed = r.Text(1)
		}
		for found := leading && removed != ""; found; {
			text, found = strings.CutPrefix(text, removed)
		}
		for found := trailing && removed != ""; found; {
			text, found = strings.CutSuffix(text, removed)
		}
		r.SetText(text)
	}
}

// fit is the length in CAST(x AS CHAR(n)) and BINARY(n), which also pads.
func fit(r *kernel.Row) {
	text, length, u := r.Text(0), r.Int(1), unitOf(r.ResultType())
	switch end := u.offset(text, length); {
	case end < len(text):
		name := map[bool]string{false: "CHAR", true: "BINARY"}[u.isByte]
		r.Warn(sqlerr.TruncatedValue, "Truncated incorrect %s(%d) value: '%.128s'", name, length, strings.ToValidUTF8(text, "?"))
		r.SetText(text[:end])
	case !u.isByte:
		r.SetText(text)
	case r.Allows(length):
		r.SetBuffer(append(append(r.Buffer(), text...), make([]byte, int(length)-len(text))...))
	}
}
