package eval

import (
	"slices"

	"lakesql/internal/plan"
	"lakesql/internal/simd"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// newInTest tests membership in a list of constants.
func newInTest(e *plan.Expr, want bool) test {
	nulls, list := plan.Split(e.Args[1:], (*plan.Expr).IsNull)
	if len(nulls) > 0 && !want {
		return func(out []int32, _ []*vector.Vector) []int32 { return out[:0] }
	}
	values := plan.Map(list, func(item *plan.Expr) types.Value { return item.Value })
	var flat vector.Vector
	switch e.Args[0].Type.Physical() {
	case types.I64:
		integers := newIntegerSet(values)
		return func(out []int32, args []*vector.Vector) []int32 {
			return integers.choose(out, args[0].Flat(&flat).I64, want)
		}
	case types.Bytes:
		const mostViews = 16 // beyond which a map is quicker
		if len(values) <= mostViews && !slices.ContainsFunc(values, func(value types.Value) bool { return len(value.S) > vector.InlineBytes }) {
			views := vector.FromValues(types.BinaryType, values).Views
			return func(out []int32, args []*vector.Vector) []int32 {
				return selectViews(out, args[0].Flat(&flat).Views, views, want)
			}
		}
		texts := make(map[string]bool, len(values))
		for _, value := range values {
			texts[value.S] = true
		}
		return func(out []int32, args []*vector.Vector) []int32 {
			return where(out, args[0].Len, func(i int) bool { return texts[string(args[0].Bytes(i))] == want })
		}
	}
	slices.SortFunc(values, types.Compare)
	return func(out []int32, args []*vector.Vector) []int32 {
		return where(out, args[0].Len, func(i int) bool {
			_, found := slices.BinarySearchFunc(values, args[0].Value(i), types.Compare)
			return found == want
		})
	}
}

// integerSet is a bitmap where its members lie close together, and otherwise a sorted list.
type integerSet struct {
	sorted []int64
	bitmap vector.Bitmap // from sorted[0], with a clear bit at span
	span   uint64
}

const maxBitmapSpan = 1 << 18

func newIntegerSet(values []types.Value) *integerSet {
	s := &integerSet{}
	for _, value := range values {
		if value.N.FitsInt64() {
			s.sorted = append(s.sorted, value.N.Int64())
		}
	}
	slices.Sort(s.sorted)
	if len(s.sorted) > 0 && uint64(s.sorted[len(s.sorted)-1]-s.sorted[0]) < maxBitmapSpan {
		s.span = uint64(s.sorted[len(s.sorted)-1]-s.sorted[0]) + 1
		s.bitmap = make(vector.Bitmap, vector.Words(int(s.span)+1))
		for _, n := range s.sorted {
			s.bitmap.Set(int(n - s.sorted[0]))
		}
	}
	return s
}

func (s *integerSet) choose(out []int32, values []int64, want bool) []int32 {
	if s.bitmap == nil {
		return where(out, len(values), func(i int) bool {
			_, found := slices.BinarySearch(s.sorted, values[i])
			return found == want
		})
	}
	if want {
		return out[:simd.SelectMembers(out, values, s.bitmap, s.sorted[0], s.span)]
	}
	count, low := 0, s.sorted[0]
	for i, n := range values {
		out[count] = int32(i)
		count += int(s.bitmap.Bit(int(min(uint64(n-low), s.span))) ^ 1)
	}
	return out[:count]
}
