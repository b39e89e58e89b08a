package sort

import (
	"encoding/binary"
	"math/bits"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// A key is normalized into a series of unsigned words whose order is the
// rows' order. Each column takes only the bits that its range needs, so several
// usually share one word. A word is computed only for rows that tie on the
// words before it.
type word []field

// field is a part of a key column, as a number of some bits.
type field struct {
	kind   fieldKind
	column int
	bits   int
	flip   uint64 // inverts the bits, for a descending order
	base   types.Int128
	// offset is the first byte that a string field covers, and width how many it does.
	offset, width int
}

type fieldKind uint8

const (
	validity fieldKind = iota // 1 unless NULL; the other fields of a NULL are 0
	lowBits                   // of the number minus base
	highBits                  // likewise
	// A string field is some bytes, padded with zeros, followed by the length that
	// is left, up to one more than it covers. That puts "a" before "a\x00".
	shortString // covers the string to its end
	longString  // fills a word, which repeats further along until the strings end
)

const (
	chunkBytes = 7
	lengthBits = 4
)

func newLayout(options *Options, ranges []valueRange) []word {
	var words []word
	freeBits := 0
	add := func(f field, inverted bool) {
		if f.bits == 0 {
			return
		}
		if inverted {
			f.flip = ^uint64(0) >> (64 - f.bits)
		}
		if f.bits > freeBits {
			words, freeBits = append(words, nil), 64
		}
		words[len(words)-1] = append(words[len(words)-1], f)
		if freeBits -= f.bits; f.kind == longString {
			freeBits = 0
		}
	}
	for i, key := range options.Keys {
		r := ranges[i]
		if !r.hasValues {
			continue
		}
		if r.hasNulls {
			add(field{kind: validity, column: key.Column, bits: 1}, !key.NullsFirst)
		}
		for _, f := range valueFields(options.Types[key.Column], r) {
			f.column = key.Column
			add(f, key.Descending)
		}
	}
	return words
}

func valueFields(t types.Type, r valueRange) []field {
	if t.IsText() {
		f := field{kind: shortString, offset: len(r.prefix), width: r.longestBytes - len(r.prefix)}
		if f.width == 0 {
			return nil
		}
		if f.width > chunkBytes {
			f.kind, f.width = longString, chunkBytes
		}
		f.bits = 8*f.width + lengthBits
		return []field{f}
	}
	span, _ := r.greatest.Sub(r.least) // as an unsigned number it is right even if it overflows
	if span.Hi == 0 {
		return []field{{kind: lowBits, base: r.least, bits: bits.Len64(span.Lo)}}
	}
	return []field{
		{kind: highBits, base: r.least, bits: bits.Len64(uint64(span.Hi))},
		{kind: lowBits, base: r.least, bits: 64},
	}
}

// entry is a row with one word of its key.
type entry struct {
	key uint64
	row int32
}

const entryBytes = 16

// encode sets each entry's key to this word of its row.
func (w word) encode(columns []*vector.Vector, entries []entry) {
	for i := range entries {
		entries[i].key = 0
	}
	for i := range w {
		w[i].encode(columns[w[i].column], entries)
	}
}

// continuation returns the word that covers more of a long string, if the
// strings whose word was key have more.
func (w word) continuation(key uint64) (field, bool) {
	f := w[len(w)-1]
	f.offset += chunkBytes
	return f, f.kind == longString && (key^f.flip)&(1<<lengthBits-1) > chunkBytes
}

// encode shifts the field into each entry's key.
func (f *field) encode(v *vector.Vector, entries []entry) {
	shift, flip, base := uint(f.bits), f.flip, f.base.Lo
	switch {
	case f.kind == validity:
		for i := range entries {
			e := &entries[i]
			if e.key = e.key<<1 | flip; !v.IsNull(int(e.row)) {
				e.key ^= 1
			}
		}
	case v.Physical == types.Bytes:
		f.encodeStrings(v, entries)
	case v.Physical == types.I64 && f.kind == lowBits && !v.HasNulls():
		for i := range entries {
			e := &entries[i]
			e.key = e.key<<shift | (uint64(v.I64[e.row]) - base ^ flip)
		}
	default:
		for i := range entries {
			e := &entries[i]
			e.key = e.key<<shift | (f.numberBits(v, int(e.row)) ^ flip)
		}
	}
}

func (f *field) numberBits(v *vector.Vector, row int) uint64 {
	switch {
	case v.IsNull(row):
		return 0
	case v.Physical == types.F64:
		return uint64(OrderedFloat(v.F64[row])) - f.base.Lo
	case f.kind == lowBits:
		return v.Wide(row).Lo - f.base.Lo
	}
	distance, _ := v.Wide(row).Sub(f.base)
	return uint64(distance.Hi)
}

func (f *field) encodeStrings(v *vector.Vector, entries []entry) {
	shift, unused := uint(f.bits), uint(64-8*f.width)
	for i := range entries {
		e := &entries[i]
		var code uint64
		if view := &v.Views[e.row]; view.Len() > f.offset && !v.IsNull(int(e.row)) {
			rest := view.Bytes(v.Buffers)[f.offset:]
			code = firstWord(rest)>>unused<<lengthBits | uint64(min(len(rest), f.width+1))
		}
		e.key = e.key<<shift | (code ^ f.flip)
	}
}

// firstWord returns up to eight bytes as a number in their order, padded with zeros.
func firstWord(data []byte) (n uint64) {
	if len(data) >= 8 {
		return binary.BigEndian.Uint64(data)
	}
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n << (64 - 8*len(data))
}
