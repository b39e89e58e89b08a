package lake

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/types"
)

func randomText(random *rand.Rand) types.Value {
	return types.StringValue([]string{"", "a", "aa", "ab", "b", "ba", "c"}[random.IntN(7)])
}

// randomPredicate returns a predicate on column 0, and the same as a function of one value.
func randomPredicate(random *rand.Rand, depth int) (Predicate, func(types.Value) bool) {
	constant := randomText(random)
	switch kind := random.IntN(4 + 2*min(depth, 1)); kind {
	case 0:
		op := Op(random.IntN(6))
		return Comparison{Op: op, Value: constant}, func(v types.Value) bool { return !v.Null && op.Holds(strings.Compare(v.S, constant.S)) }
	case 1:
		values := []types.Value{constant, randomText(random)}
		return In{Values: values}, func(v types.Value) bool { return slices.Contains(values, v) }
	case 2:
		negated := random.IntN(2) == 0
		return IsNull{Negated: negated}, func(v types.Value) bool { return v.Null != negated }
	case 3:
		return HasPrefix{Prefix: constant.S}, func(v types.Value) bool { return !v.Null && strings.HasPrefix(v.S, constant.S) }
	default:
		a, holdsA := randomPredicate(random, depth-1)
		b, holdsB := randomPredicate(random, depth-1)
		if kind == 4 {
			return And{a, b}, func(v types.Value) bool { return holdsA(v) && holdsB(v) }
		}
		return Or{a, b}, func(v types.Value) bool { return holdsA(v) || holdsB(v) }
	}
}

func TestBoundsNeverContradictTheRows(t *testing.T) {
	random, ruledOut, proven := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 20_000 {
		var values []types.Value
		for range random.IntN(4) {
			values = append(values, randomText(random))
		}
		bounds := Bounds{AllNulls: len(values) == 0, NoNulls: len(values) > 0 && random.IntN(2) == 0}
		if len(values) > 0 {
			bounds.Min, bounds.Max = slices.MinFunc(values, types.Compare), slices.MaxFunc(values, types.Compare)
			bounds.HasMin, bounds.HasMax = random.IntN(5) > 0, random.IntN(5) > 0
		}
		if !bounds.NoNulls {
			values = append(values, types.NullValue(types.StringType))
		}
		predicate, holds := randomPredicate(random, 2)
		of := func(int) Bounds { return bounds }
		if !predicate.MayMatch(of) {
			ruledOut++
			require.False(t, slices.ContainsFunc(values, holds), "%v ruled out %v", predicate, values)
		}
		if predicate.MustMatch(of) {
			proven++
			require.False(t, slices.ContainsFunc(values, func(v types.Value) bool { return !holds(v) }), "%v proven on %v", predicate, values)
		}
	}
	require.Greater(t, ruledOut, 2000)
	require.Greater(t, proven, 2000)
}
