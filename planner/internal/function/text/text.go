// Package text defines the functions on strings.
package text

import (
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
	"lakesql/planner/internal/function/typing"
)

// Functions lists the package's functions.
var Functions = typing.Definitions{
	"like":      typing.Custom(bindLike, typing.Text, typing.Text, typing.Text),
	"substring": typing.Define(typing.TextOfArguments, substring, typing.Text, typing.Integer, typing.Integer).Optional(1),
}

func substring(r *kernel.Row) {
	text, position := r.Text(0), r.Int(1)
	chars := unitOf(r.ResultType())
	if position < 0 {
		position += chars.count(text) + 1
	}
	if position <= 0 {
		r.SetText("")
		return
	}
	text = text[chars.offset(text, position-1):]
	r.SetText(text[:chars.offset(text, r.IntOr(2, int64(len(text))))])
}

// unit is what a function counts: characters, or the bytes of a binary string.
type unit struct{ isByte bool }

func unitOf(t types.Type) unit { return unit{t.Kind == types.Binary} }

func (u unit) count(text string) (n int64) {
	if u.isByte {
		return int64(len(text))
	}
	for range text {
		n++
	}
	return n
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
