package sort

import (
	"bytes"
	"cmp"
	"math/bits"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// Threshold returns a value of the first key such that no row that sorts after
// it is wanted, once a limit has shown one. It only ever tightens, so a scan may
// use it to skip data. Rows equal to it may still be wanted, and so are NULLs
// under NullsFirst. It is safe for concurrent use.
func (s *Sorter) Threshold() (value types.Value, ok bool) {
	if current := s.threshold.Load(); current != nil {
		return *current, true
	}
	return types.Value{}, false
}

// setCutoff remembers the last wanted row of the buffer, which is in order.
func (w *Writer) setCutoff() {
	s := w.sorter
	w.cutoff = make([]*vector.Vector, len(w.columns))
	for _, key := range s.options.Keys {
		w.cutoff[key.Column] = vector.NewConstant(w.columns[key.Column].Value(int(s.options.Limit-1)), 1)
	}
	if len(s.options.Keys) == 0 {
		return
	}
	key := s.options.Keys[0]
	value := w.cutoff[key.Column].Value(0)
	for !value.Null {
		old := s.threshold.Load()
		if old != nil && key.direct(types.Compare(value, *old)) >= 0 || s.threshold.CompareAndSwap(old, &value) {
			return
		}
	}
}

// selectBefore returns the rows of batch that sort before the one row of cutoff.
func selectBefore(batch *vector.Batch, keys []Key, cutoff []*vector.Vector, rows []int32) []int32 {
	if len(keys) == 0 {
		return rows[:0]
	}
	first := keys[0]
	candidates := roughlyBefore(batch.Columns[first.Column], first, cutoff[first.Column], rows[:0])
	rows = candidates[:0]
	for _, row := range candidates {
		if compareRows(keys, batch.Columns, int(row), cutoff, 0) < 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// roughlyBefore appends the rows of v that a quick look can't place after bound.
func roughlyBefore(v *vector.Vector, key Key, bound *vector.Vector, rows []int32) []int32 {
	var flip uint64
	if key.Descending {
		flip = ^flip
	}
	nullsWanted := key.NullsFirst && v.HasNulls()
	switch {
	case v.Encoding == vector.Constant || bound.IsNull(0) || v.Physical != bound.Physical || v.Physical == types.I128:
		return append(rows, vector.AllRows(v.Len)...)
	case v.Physical == types.I64:
		last := bound.I64[0] ^ int64(flip)
		for i, n := range v.I64[:v.Len] {
			if n^int64(flip) <= last || nullsWanted && !v.Valid.Get(i) {
				rows = append(rows, int32(i))
			}
		}
	case v.Physical == types.F64:
		last := OrderedFloat(bound.F64[0]) ^ int64(flip)
		for i, f := range v.F64[:v.Len] {
			if OrderedFloat(f)^int64(flip) <= last || nullsWanted && !v.Valid.Get(i) {
				rows = append(rows, int32(i))
			}
		}
	default:
		last := firstBytes(bound.Views[0]) ^ flip
		for i := range v.Len {
			if firstBytes(viewAt(v, i))^flip <= last || nullsWanted && !v.Valid.Get(i) {
				rows = append(rows, int32(i))
			}
		}
	}
	return rows
}

func viewAt(v *vector.Vector, row int) vector.View {
	if v.Encoding == vector.Dictionary {
		return v.Dict.Views[v.Codes[row]]
	}
	return v.Views[row]
}

// firstBytes returns the four bytes that every view holds, as a number in their order.
func firstBytes(view vector.View) uint64 { return uint64(bits.ReverseBytes32(uint32(view.Head >> 32))) }

// compareRows orders row i of a and row j of b, in any encodings.
func compareRows(keys []Key, a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for _, key := range keys {
		x, y := a[key.Column], b[key.Column]
		xIsNull, yIsNull := x.IsNull(i), y.IsNull(j)
		order := 0
		switch {
		case xIsNull && yIsNull:
		case xIsNull || yIsNull:
			if xIsNull == key.NullsFirst {
				return -1
			}
			return 1
		case x.Physical == types.Bytes:
			order = bytes.Compare(x.Bytes(i), y.Bytes(j))
		case x.Physical == types.F64:
			order = cmp.Compare(OrderedFloat(floatAt(x, i)), OrderedFloat(floatAt(y, j)))
		default:
			order = x.Wide(i).Cmp(y.Wide(j))
		}
		if order != 0 {
			return key.direct(order)
		}
	}
	return 0
}

func floatAt(v *vector.Vector, row int) float64 {
	if v.Encoding == vector.Constant {
		return v.F64[0]
	}
	return v.F64[row]
}

// direct turns an ascending order into the key's.
func (k Key) direct(order int) int {
	if k.Descending {
		return -order
	}
	return order
}

// Prefixes maps the values of a flat vector to numbers, such that a lesser
// number means a lesser value. Those of NULLs mean nothing.
func Prefixes(v *vector.Vector, out []uint64) {
	const signBit = 1 << 63
	for i, n := range v.I64 {
		out[i] = uint64(n) ^ signBit
	}
	for i, n := range v.I128 {
		if out[i] = n.Lo ^ signBit; !n.FitsInt64() {
			out[i] = ^uint64(n.Hi >> 63)
		}
	}
	for i, f := range v.F64 {
		out[i] = uint64(OrderedFloat(f)) ^ signBit
	}
	for i := range v.Views {
		if !v.IsNull(i) {
			out[i] = firstWord(v.Bytes(i))
		}
	}
}
