package scalar

import (
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/typing"
)

var (
	comparisons = map[string]plan.Op{
		ast.EqualStr: plan.OpEqual, ast.NotEqualStr: plan.OpNotEqual, ast.NullSafeEqualStr: plan.OpNullSafeEqual,
		ast.LessThanStr: plan.OpLess, ast.LessEqualStr: plan.OpLessOrEqual,
		ast.GreaterThanStr: plan.OpGreater, ast.GreaterEqualStr: plan.OpGreaterOrEqual,
	}
	arithmetic = map[string]plan.Op{
		ast.PlusStr: plan.OpAdd, ast.MinusStr: plan.OpSubtract, ast.MultStr: plan.OpMultiply,
		ast.DivStr: plan.OpDivide, ast.IntDivStr: plan.OpQuotient, ast.ModStr: plan.OpModulo,
	}
)

func (w walker) negatedIf(negated bool, e *plan.Expr) *plan.Expr {
	if negated {
		return w.Not(e)
	}
	return e
}

func (w walker) comparison(e *ast.ComparisonExpr) *plan.Expr {
	if marker, ok := e.Right.(*ast.FuncExpr); ok && marker.Name.Lowered() == "lakesql_member_of" {
		return w.Call(marker.Name.String(), plan.Map(append([]ast.Expr{e.Left}, arguments("MEMBER OF", marker.Exprs)...), w.bind)...)
	}
	operator, negated := strings.CutPrefix(e.Operator, "not ")
	switch operator {
	case ast.InStr:
		return w.negatedIf(negated, w.in(e))
	case ast.RegexpStr:
		return w.negatedIf(negated, w.Call("regexp_like", w.bind(e.Left), w.bind(e.Right)))
	case ast.LikeStr:
		escape := typing.String(`\`)
		if e.Escape != nil {
			escape = w.bind(e.Escape)
		}
		return w.negatedIf(negated, w.Call("like", w.bind(e.Left), w.bind(e.Right), escape))
	}
	return w.CompareRows(comparisons[operator], w.row(e.Left), w.row(e.Right))
}

// row returns the values of a tuple, or the one value of anything else.
func (w walker) row(e ast.Expr) (values []*plan.Expr) {
	inner := e
	for parentheses, ok := inner.(*ast.ParenExpr); ok; parentheses, ok = inner.(*ast.ParenExpr) {
		inner = parentheses.Expr
	}
	tuple, ok := inner.(ast.ValTuple)
	if !ok {
		return []*plan.Expr{w.bind(e)}
	}
	for _, item := range tuple {
		values = append(values, w.row(item)...)
	}
	return values
}

func (w walker) in(e *ast.ComparisonExpr) *plan.Expr {
	list, ok := e.Right.(ast.ValTuple)
	if !ok {
		sqlerr.Throwf(sqlerr.NotSupported, "a subquery is not supported here")
	}
	left := w.row(e.Left)
	if len(left) == 1 {
		return w.once(left[0], func(operand *plan.Expr) *plan.Expr { return w.In(operand, plan.Map(list, w.bind)) })
	}
	return w.Or(plan.Map(list, func(item ast.Expr) *plan.Expr { return w.CompareRows(plan.OpEqual, left, w.row(item)) })...)
}

func (w walker) is(e *ast.IsExpr) *plan.Expr {
	operand, negated := w.bind(e.Expr), strings.HasPrefix(e.Operator, "is not ")
	if strings.HasSuffix(e.Operator, "null") {
		return w.negatedIf(negated, w.IsNull(operand))
	}
	return w.negatedIf(negated, w.Is(operand, strings.HasSuffix(e.Operator, "true")))
}

func (w walker) binary(e *ast.BinaryExpr) *plan.Expr {
	if interval, ok := e.Right.(*ast.IntervalExpr); ok && (e.Operator == ast.PlusStr || e.Operator == ast.MinusStr) {
		return w.addInterval(e.Left, interval, e.Operator == ast.MinusStr)
	}
	if interval, ok := e.Left.(*ast.IntervalExpr); ok && e.Operator == ast.PlusStr {
		return w.addInterval(e.Right, interval, false)
	}
	l, r := w.bind(e.Left), w.bind(e.Right)
	if op, ok := arithmetic[e.Operator]; ok {
		return w.Arithmetic(op, l, r)
	}
	switch e.Operator {
	case ast.JSONExtractOp:
		return w.Call("json_extract", l, r)
	case ast.JSONUnquoteExtractOp:
		return w.Call("json_unquote", w.Call("json_extract", l, r))
	}
	return w.Call(e.Operator, l, r)
}

func (w walker) unary(e *ast.UnaryExpr) *plan.Expr {
	operand := w.bind(e.Expr)
	switch e.Operator {
	case ast.UPlusStr:
		return operand
	case ast.UMinusStr:
		return w.Negate(operand)
	case ast.BangStr:
		return w.Not(operand)
	case ast.TildaStr:
		return w.Call(e.Operator, operand)
	case ast.BinaryStr:
		return w.Convert(operand, types.BinaryType)
	}
	return w.inCharset(operand, strings.Trim(e.Operator, "_ "))
}
