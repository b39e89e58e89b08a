package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
)

// textRows makes the rows of the text protocol. It prints the commonest values
// itself, straight into the send buffer, which takes a third of the time of Vector.AppendText.
type textRows struct {
	// days remembers printed dates by the low bits of their day, each after its length.
	days *[1 << 12]printedDay
}

type printedDay struct {
	day  int32
	text [12]byte
}

func (t *textRows) appendRow(out []byte, _ []planner.Column, batch *vector.Batch, row int) []byte {
	for _, column := range batch.Columns {
		switch {
		case column.IsNull(row):
			out = append(out, nullMark)
		case column.Physical == types.Bytes:
			out = appendText(out, column.Bytes(row))
		case column.Type.Kind == types.Date && column.Encoding == vector.Flat:
			out = t.appendDate(out, column, row)
		default:
			out = appendPrinted(out, column, row)
		}
	}
	return out
}

func (t *textRows) appendDate(out []byte, column *vector.Vector, row int) []byte {
	const fewRows = 64 // not worth the table
	day := column.I64[row]
	if t.days == nil && column.Len > fewRows {
		t.days = new([1 << 12]printedDay)
	}
	if t.days == nil || day != int64(int32(day)) {
		return appendPrinted(out, column, row)
	}
	known := &t.days[day&int64(len(t.days)-1)]
	if known.day == int32(day) && known.text[0] != 0 {
		return append(out, known.text[:]...)[:len(out)+1+int(known.text[0])]
	}
	start := len(out)
	if out = appendPrinted(out, column, row); len(out)-start <= len(known.text) {
		known.day = int32(day)
		copy(known.text[:], out[start:])
	}
	return out
}

// appendPrinted appends a number or time as text, whose length always fits one byte.
func appendPrinted(out []byte, column *vector.Vector, row int) []byte {
	if column.Physical == types.I64 && column.Encoding == vector.Flat && column.Type.IsExact() && column.Type.Scale < 8 {
		if n := column.I64[row]; n >= 0 && n < 1e8 {
			return appendSmallNumber(out, uint32(n), int(column.Type.Scale))
		}
	}
	start := len(out)
	out = column.AppendText(append(out, 0), row)
	out[start] = byte(len(out) - start - 1)
	return out
}

// appendSmallNumber appends n * 10^-scale, for up to eight digits and a scale below eight.
// It splits the digits into the bytes of one word, in halves, quarters and eighths at once.
func appendSmallNumber(out []byte, n uint32, scale int) []byte {
	halves := uint64(n/10000) | uint64(n%10000)<<32
	hundreds := halves * 10486 >> 20 & 0x7f0000007f
	quarters := hundreds | (halves-100*hundreds)<<16
	tens := quarters * 103 >> 10 & 0x000f000f000f000f
	digits := tens | (quarters-10*tens)<<8

	zeros := min(bits.TrailingZeros64(digits)/8, 7-scale)
	text, whole := digits|math.MaxUint64/0xff*'0', 8-scale-zeros
	start := len(out)
	out = slices.Grow(out, 18)[:start+18]
	binary.LittleEndian.PutUint64(out[start+1:], text>>(8*zeros))
	length := whole
	if scale > 0 {
		out[start+1+whole], length = '.', whole+1+scale
		binary.LittleEndian.PutUint64(out[start+2+whole:], text>>(8*(8-scale)))
	}
	out[start] = byte(length)
	return out[:start+1+length]
}
