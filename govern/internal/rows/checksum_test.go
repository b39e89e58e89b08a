package rows

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/types"
	"lakesql/internal/vector"
)

func TestChecksumSeesEveryChangeButOrder(t *testing.T) {
	type row struct {
		n types.Value
		f float64
		s string
	}
	number, null := func(n int64) types.Value { return types.IntValue(types.Int64Type, n) }, types.NullValue(types.Int64Type)
	sum := func(rows ...row) uint64 {
		columns := []*vector.Vector{vector.New(types.Int64Type, len(rows)), vector.New(types.DoubleType, len(rows)), vector.New(types.StringType, len(rows))}
		for i, r := range rows {
			columns[0].SetValue(i, r.n)
			columns[1].F64[i] = r.f
			columns[2].SetString(i, r.s)
		}
		s := summer{seen: func(int64) {}}
		s.Watch(columns)
		return s.Sum
	}
	const long = "a string too long for its view"
	a, b := row{number(1), 0, long}, row{null, math.NaN(), ""}
	dirtyNull := b
	dirtyNull.n.N = types.Wide(7)
	require.Equal(t, sum(a, b), sum(dirtyNull, a))

	seen := map[uint64]bool{}
	for i, rows := range [][]row{
		{a, b}, {a}, {a, a}, {a, a, a, b}, {b, b},
		{a, {number(0), math.NaN(), ""}},
		{{number(1), math.Copysign(0, -1), long}, b},
		{{number(1), 0, long + "!"}, b},
		{{number(1), 0, ""}, {null, math.NaN(), long}},
	} {
		require.False(t, seen[sum(rows...)], "case %d", i)
		seen[sum(rows...)] = true
	}
}
