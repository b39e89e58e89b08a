package window

import (
	"lakesql/exec/internal/aggregate"
	"lakesql/internal/eval"
	"lakesql/internal/plan"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// fold is an aggregate function as an associative operation on summaries.
type fold[T any] struct {
	leaf    func(row int) T
	combine func(earlier, later T) T
	// store sets the result of a frame with at least one value.
	store func(row int, summary T)
}

// partial is the summary of some rows, or of none.
type partial[T any] struct {
	summary T
	present bool
}

func (f fold[T]) join(a, b partial[T]) partial[T] {
	if a.present && b.present {
		return partial[T]{f.combine(a.summary, b.summary), true}
	}
	if a.present {
		return a
	}
	return b
}

// slide folds each row's frame in constant amortized time, and never subtracts,
// which floats and extremes don't allow. The frame is split at a middle: rows
// after it are summed as they enter, and each row before it has the summary from
// itself up to the middle. When the start passes the middle, that moves to the end.
func slide[T any](p *rowSet, c *call, out *vector.Vector, f fold[T]) {
	leaf := func(row int) partial[T] {
		if len(c.args) > 0 && p.rows.Columns[c.args[0]].IsNull(row) {
			return partial[T]{}
		}
		return partial[T]{f.leaf(row), true}
	}
	var toMiddle []partial[T] // by distance from the middle
	var fromMiddle partial[T]
	middle, end := p.start, p.start
	for _, peers := range p.peers {
		for row := peers.start; row < peers.end; row++ {
			frame := p.frame(c, row, peers)
			if frame.start > middle {
				middle, end, fromMiddle, toMiddle = frame.end, frame.end, partial[T]{}, append(toMiddle[:0], partial[T]{})
				for i := middle - 1; i >= frame.start; i-- {
					toMiddle = append(toMiddle, f.join(leaf(i), toMiddle[len(toMiddle)-1]))
				}
			}
			for ; end < frame.end; end++ {
				fromMiddle = f.join(fromMiddle, leaf(end))
			}
			whole := fromMiddle
			if frame.start < middle {
				whole = f.join(toMiddle[middle-frame.start], fromMiddle)
			}
			if whole.present {
				f.store(row, whole.summary)
			} else if c.Kind != plan.Count {
				out.SetNull(row)
			}
		}
	}
}

func (p *rowSet) aggregate(c *call, out *vector.Vector) {
	var values *vector.Vector
	if len(c.args) > 0 {
		values = p.rows.Columns[c.args[0]]
	}
	storeInteger := func(row int, n int64) { out.I64[row] = n }
	switch c.Kind {
	case plan.Count:
		slide(p, c, out, fold[int64]{func(int) int64 { return 1 }, add[int64], storeInteger})
	case plan.Sum:
		p.sum(c, values, out)
	case plan.BitAnd, plan.BitOr, plan.BitXor:
		combine := func(a, b int64) int64 { return aggregate.FoldBits(c.Kind, a, b) }
		slide(p, c, out, fold[int64]{func(row int) int64 { return values.I64[row] }, combine, storeInteger})
	case plan.GroupConcat:
		join := func(a, b string) string { return a + c.Args[1].Value.S + b }
		slide(p, c, out, fold[string]{values.Text, join, out.SetString})
	case plan.SquaredDeviations:
		slide(p, c, out, fold[aggregate.Moments]{
			func(row int) aggregate.Moments { return aggregate.Moments{Count: 1, Mean: values.F64[row]} },
			aggregate.Moments.Merge,
			func(row int, m aggregate.Moments) { out.F64[row] = m.SquaredDeviations },
		})
	default:
		better := 2*vector.Bit(c.Kind == plan.Max) - 1
		choose := func(a, b int) int {
			return [...]int{a, b}[vector.Bit(vector.CompareRows(values, b, values, a) == better)]
		}
		slide(p, c, out, fold[int]{func(row int) int { return row }, choose, func(row, best int) { copyValue(out, row, values, best) }})
	}
}

func add[T int64 | float64](a, b T) T { return a + b }

func (p *rowSet) sum(c *call, values, out *vector.Vector) {
	if out.Physical == types.F64 {
		slide(p, c, out, fold[float64]{func(row int) float64 { return values.F64[row] }, add[float64], func(row int, sum float64) { out.F64[row] = sum }})
		return
	}
	addExactly := func(a, b types.Int128) types.Int128 {
		sum, fits := a.Add(b)
		if !fits {
			eval.ThrowOutOfRange(c.Type, "sum")
		}
		return sum
	}
	slide(p, c, out, fold[types.Int128]{values.Wide, addExactly, func(row int, sum types.Int128) { out.SetValue(row, types.Value{N: sum}) }})
}
