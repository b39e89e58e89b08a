package scalar

import (
	"lakesql/internal/eval"
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/vector"
	"lakesql/planner/internal/function/typing"
)

// BETWEEN, IN, CASE and NULLIF become expressions that name an operand more than
// once. This file keeps that from changing a value or from taking forever.

// maxExpressionSize bounds the parts of an expression, counting each as often as it is named.
const maxExpressionSize = 1 << 21

const expressionTooLarge sqlerr.Code = 3170

func (b *Binder) sizeOf(e *plan.Expr) int {
	if len(e.Args) == 0 {
		return 1
	}
	size, known := b.sizes[e]
	if known {
		return size
	}
	for _, arg := range e.Args {
		size += b.sizeOf(arg)
	}
	if size++; size > maxExpressionSize {
		sqlerr.Throwf(expressionTooLarge, "an expression has more than %d parts once its BETWEEN, IN, CASE and NULLIF are spelled out", maxExpressionSize)
	}
	b.sizes[e] = size
	return size
}

// once returns build of operand, in which an operand such as RAND() has one value for each row.
func once(operand *plan.Expr, build func(operand *plan.Expr) *plan.Expr) *plan.Expr {
	if !operand.IsVolatile() {
		return build(operand)
	}
	// No column of a query has the id 0.
	inputs := []plan.Column{{Name: operand.Label(), Type: operand.Type, Nullable: operand.Nullable}}
	body, args := build(inputs[0].Ref()), []*plan.Expr{operand}
	body.Contains(func(part *plan.Expr) bool {
		if part.Op == plan.OpColumn && plan.IndexOf(inputs, part.ID) < 0 {
			inputs, args = append(inputs, part.Column()), append(args, part)
		}
		return false
	})
	return typing.Volatile(body.Label(), body.Type, func() plan.Kernel {
		var projection *eval.Projection
		return func(out *vector.Vector, args []*vector.Vector, warn sqlerr.Warn) {
			if projection == nil {
				projection = eval.NewProjection([]*plan.Expr{body}, inputs, warn)
			}
			out.Gather(projection.Eval(&vector.Batch{Len: out.Len, Columns: args}).Columns[0], vector.AllRows(out.Len))
		}
	}, args...)
}
