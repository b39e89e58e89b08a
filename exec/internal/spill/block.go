package spill

import (
	"unsafe"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// A block is its columns one after another, each as
//
//	header | validity bitmap, if any | values or views | long strings
//
// with every part padded to whole words. Views count from the start of their
// column's strings, so a block is used as it is read, without decoding.
type header struct {
	stringBytes int64
	columnType  types.Type
	physical    types.Physical
	hasNulls    bool
}

const (
	wordBytes   = 8
	headerWords = int(unsafe.Sizeof(header{})) / wordBytes
	// A view's offset has 32 bits, so strings are addressed in windows of this size.
	windowBits = 31
)

// reinterpret views the memory of values, which hold no pointers, as another type.
func reinterpret[To, From any](values []From) []To {
	var from From
	var to To
	length := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if length == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), length)
}

func wordsOf(bytes int) int { return (bytes + wordBytes - 1) / wordBytes }

func valueWords(physical types.Physical, rows int) int {
	if physical == types.I128 || physical == types.Bytes {
		return 2 * rows
	}
	return rows
}

func longStringBytes(v *vector.Vector) (total int) {
	if v.Physical != types.Bytes {
		return 0
	}
	for _, view := range v.Views[:v.Len] {
		if !view.IsInline() {
			total += view.Len()
		}
	}
	return total
}

func encodedBytes(v *vector.Vector) int {
	words := headerWords + valueWords(v.Physical, v.Len) + wordsOf(longStringBytes(v))
	if v.HasNulls() {
		words += vector.Words(v.Len)
	}
	return words * wordBytes
}

// encodeColumn writes a flat vector at the start of out and returns the rest of out.
func encodeColumn(out []uint64, v *vector.Vector) []uint64 {
	head := &reinterpret[header](out[:headerWords])[0]
	*head = header{columnType: v.Type, physical: v.Physical, hasNulls: v.HasNulls()}
	out = out[headerWords:]
	if v.HasNulls() {
		out = out[copy(out, v.Valid[:vector.Words(v.Len)]):]
	}
	values, out := out[:valueWords(v.Physical, v.Len)], out[valueWords(v.Physical, v.Len):]
	switch v.Physical {
	case types.I64:
		copy(reinterpret[int64](values), v.I64)
	case types.I128:
		copy(reinterpret[types.Int128](values), v.I128)
	case types.F64:
		copy(reinterpret[float64](values), v.F64)
	case types.Bytes:
		views, strings, used := reinterpret[vector.View](values), reinterpret[byte](out), 0
		for i := range views {
			views[i] = v.Views[i]
			if !views[i].IsInline() {
				data := v.Views[i].Bytes(v.Buffers)
				views[i] = vector.MakeView(data, used>>windowBits, used&(1<<windowBits-1))
				used += copy(strings[used:], data)
			}
		}
		head.stringBytes = int64(used)
	}
	return out[wordsOf(int(head.stringBytes)):]
}

// decodeColumn points v at the column that starts in, and returns the rest of in.
func decodeColumn(in []uint64, v *vector.Vector, rows int) []uint64 {
	take := func(words int) []uint64 {
		part := in[:words:words]
		in = in[words:]
		return part
	}
	head := reinterpret[header](take(headerWords))[0]
	*v = vector.Vector{Type: head.columnType, Physical: head.physical, Len: rows, Buffers: v.Buffers[:0]}
	if head.hasNulls {
		v.Valid = take(vector.Words(rows))
	}
	switch values := take(valueWords(v.Physical, rows)); v.Physical {
	case types.I64:
		v.I64 = reinterpret[int64](values)
	case types.I128:
		v.I128 = reinterpret[types.Int128](values)
	case types.F64:
		v.F64 = reinterpret[float64](values)
	case types.Bytes:
		v.Views = reinterpret[vector.View](values)
		strings := reinterpret[byte](take(wordsOf(int(head.stringBytes))))
		for start := 0; start < len(strings); start += 1 << windowBits {
			v.AddBuffer(strings[start:])
		}
	}
	return in
}
