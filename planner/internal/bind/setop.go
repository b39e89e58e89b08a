package bind

import (
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/scalar"
)

func (s scope) setQuery(syntax *ast.SetOp) relation {
	if syntax.Into != nil {
		unsupported("INTO at this place")
	}
	var result relation
	if isUnion(syntax) {
		operands, distinct := unionOperands(syntax)
		result = s.unionOf(plan.Map(operands, s.query), distinct)
	} else {
		result = s.intersectOrExcept(syntax)
	}
	return s.ordered(result, syntax)
}

// ordered applies the ORDER BY and LIMIT of a set operation.
func (s scope) ordered(result relation, syntax *ast.SetOp) relation {
	return s.selectFrom(result, &ast.Select{SelectExprs: ast.SelectExprs{&ast.StarExpr{}}, OrderBy: syntax.OrderBy, Limit: syntax.Limit})
}

func isUnion(syntax *ast.SetOp) bool { return strings.HasPrefix(syntax.Type, ast.UnionStr) }

func keepsDuplicates(syntax *ast.SetOp) bool { return strings.HasSuffix(syntax.Type, " all") }

// unionOperands unrolls a chain of UNIONs. Duplicates are removed among the first distinct operands.
func unionOperands(syntax *ast.SetOp) (operands []ast.SelectStatement, distinct int) {
	operands = []ast.SelectStatement{syntax.Left}
	if left, ok := syntax.Left.(*ast.SetOp); ok && isUnion(left) && left.With == nil && left.Limit == nil && len(left.OrderBy) == 0 {
		operands, distinct = unionOperands(left)
	}
	if operands = append(operands, syntax.Right); !keepsDuplicates(syntax) {
		distinct = len(operands)
	}
	return operands, distinct
}

// commonColumns returns new columns that can hold the rows of all operands.
func (b *binder) commonColumns(operands []relation) []plan.Column {
	first := operands[0].fields
	if slices.ContainsFunc(operands, func(r relation) bool { return len(r.fields) != len(first) }) {
		sqlerr.Throwf(sqlerr.ColumnCountDiffers, "The used SELECT statements have a different number of columns")
	}
	columns := make([]plan.Column, len(first))
	for i := range columns {
		values := plan.Map(operands, func(r relation) *plan.Expr { return r.fields[i].value })
		columns[i] = b.ids.New(first[i].name, scalar.CommonType(values...), slices.ContainsFunc(values, func(e *plan.Expr) bool { return e.Nullable }))
	}
	return columns
}

func (b *binder) unionOf(operands []relation, distinct int) relation {
	columns := b.commonColumns(operands)
	if distinct > 0 {
		unique := b.distinct(b.concatenate(operands[:distinct], columns))
		operands, columns = append([]relation{unique}, operands[distinct:]...), plan.Map(columns, b.ids.Like)
	}
	return b.concatenate(operands, columns)
}

func (b *binder) concatenate(operands []relation, columns []plan.Column) relation {
	if len(operands) == 1 {
		return b.converted(operands[0], columns)
	}
	union := &plan.Union{Output: columns}
	for _, operand := range operands {
		operand = b.converted(operand, columns)
		union.Inputs, union.Sources = append(union.Inputs, operand.node), append(union.Sources, operand.columns())
	}
	result := relationOf(union, columns)
	for i, f := range result.fields {
		result.fields[i].value = b.Inheriting(f.value, plan.Map(operands, func(r relation) *plan.Expr { return r.fields[i].value })...)
	}
	return result
}

func (b *binder) distinct(r relation) relation {
	groups, fields := b.newGrouping(r.node), slices.Clone(r.fields)
	for i, f := range fields {
		fields[i].value = groups.addKey(f.value)
	}
	return relation{groups.node(r.node), fields}
}

// intersectOrExcept keeps the left rows that are, or aren't, on the right. With
// ALL, the nth copy of a row looks for an nth copy.
func (s scope) intersectOrExcept(syntax *ast.SetOp) relation {
	left, right := s.query(syntax.Left), s.query(syntax.Right)
	columns := s.commonColumns([]relation{left, right})
	left, right = s.converted(left, columns), s.converted(right, columns)
	for i, f := range left.fields {
		values := []*plan.Expr{f.value, right.fields[i].value}
		left.fields[i].value, right.fields[i].value = s.Inheriting(values[0], values...), s.Inheriting(values[1], values...)
	}
	join := &plan.Join{Kind: plan.SemiJoin}
	if strings.HasPrefix(syntax.Type, ast.ExceptStr) {
		join.Kind = plan.AntiJoin
	}
	if keepsDuplicates(syntax) {
		left, right = s.numberCopies(left), s.numberCopies(right)
	} else {
		left = s.distinct(left)
	}
	join.Left, join.Right = left.node, right.node
	for i, f := range left.fields {
		join.Conditions = append(join.Conditions, plan.Predicate(plan.OpNullSafeEqual, s.Key(f.value), s.Key(right.fields[i].value)))
	}
	return relation{join, left.fields[:len(columns)]}
}

func (b *binder) numberCopies(r relation) relation {
	number := plan.WindowCall{Function: plan.RowNumber}
	number.Column = b.ids.New("copy", types.Int64Type, false)
	window := &plan.Window{Input: r.node, Partition: plan.Map(r.values(), b.Key), Calls: []plan.WindowCall{number}}
	return relation{window, append(slices.Clip(r.fields), field{value: number.Ref()})}
}
