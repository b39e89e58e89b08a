package bind

import (
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
)

var comparisons = map[string]plan.Op{
	ast.EqualStr: plan.OpEqual, ast.NotEqualStr: plan.OpNotEqual, ast.NullSafeEqualStr: plan.OpNullSafeEqual,
	ast.LessThanStr: plan.OpLess, ast.LessEqualStr: plan.OpLessOrEqual,
	ast.GreaterThanStr: plan.OpGreater, ast.GreaterEqualStr: plan.OpGreaterOrEqual,
}

// subquery binds a query that may read the clause's columns. It must have width columns, unless that is anyNumber.
func (c *clause) subquery(syntax *ast.Subquery, width int) relation {
	inner := c.scope
	inner.outer = c
	result := inner.query(syntax.Select)
	checkWidth(len(result.fields), width)
	return result
}

func checkWidth(got, want int) {
	if want != anyNumber && got != want {
		sqlerr.Throwf(sqlerr.OperandColumns, "Operand should contain %d column(s)", want)
	}
}

func (c *clause) scalarSubquery(syntax *ast.Subquery, width int) []*plan.Expr {
	result := c.subquery(syntax, width)
	*c.steps = append(*c.steps, step{join: &plan.Join{Kind: plan.SingleJoin, Right: result.node}})
	return plan.Map(result.values(), nullable)
}

// mark returns whether test holds for any of the rows; without a test, whether there are any.
func (c *clause) mark(rows plan.Node, test *plan.Expr) *plan.Expr {
	mark := c.ids.New("matched", types.BoolType, test != nil)
	*c.steps = append(*c.steps, step{join: &plan.Join{Kind: plan.MarkJoin, Right: rows, Mark: mark, Test: test}})
	return mark.Ref()
}

func (c *clause) exists(syntax *ast.Subquery) *plan.Expr {
	rows := bareRows(c.subquery(syntax, anyNumber).node)
	if plan.OuterColumns(rows).IsEmpty() {
		rows = &plan.Limit{Input: rows, Count: 1}
	}
	return c.mark(rows, nil)
}

// bareRows strips the operators that don't decide whether there is a row.
func bareRows(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return bareRows(n.Input)
	case *plan.Sort:
		return bareRows(n.Input)
	case *plan.Limit:
		if n.Offset == 0 && n.Count > 0 {
			return bareRows(n.Input)
		}
	}
	return node
}

// subqueryComparison binds IN, ANY and ALL with a subquery, and the comparison
// of a row with one. It returns nil for other comparisons.
func (c *clause) subqueryComparison(e *ast.ComparisonExpr) *plan.Expr {
	op, isComparison := comparisons[e.Operator]
	right := unparenthesized(e.Right)
	if list, ok := right.(ast.ValTuple); ok && len(list) == 1 {
		right = unparenthesized(list[0])
	}
	query, isQuery := right.(*ast.Subquery)
	_, leftIsQuery := unparenthesized(e.Left).(*ast.Subquery)
	switch {
	case isQuery && e.Operator == ast.InStr:
		return c.any(plan.OpEqual, e.Left, query)
	case isQuery && e.Operator == ast.NotInStr:
		return plan.Not(c.any(plan.OpEqual, e.Left, query))
	case leftIsQuery && (e.Operator == ast.InStr || e.Operator == ast.NotInStr):
		return c.rowInList(e)
	case !isComparison:
		return nil
	}
	if query, ok := quantified(right, "any"); ok {
		return c.any(op, e.Left, query)
	}
	if query, ok := quantified(right, "all"); ok && op.IsComparison() {
		return plan.Not(c.any(plan.Op(op.Comparison().Negate()), e.Left, query))
	}
	if !isQuery && !leftIsQuery {
		return nil
	}
	left := c.row(e.Left, anyNumber)
	return c.compare(op, left, c.row(right, len(left)))
}

// rowInList binds (query) IN ((a, b), ...), and returns nil for a list of single values.
func (c *clause) rowInList(e *ast.ComparisonExpr) *plan.Expr {
	list, _ := e.Right.(ast.ValTuple)
	if len(list) == 0 {
		return nil
	}
	first, ok := list[0].(ast.ValTuple)
	if !ok {
		return nil
	}
	left := c.row(e.Left, len(first))
	found := plan.Or(plan.Map(list, func(row ast.Expr) *plan.Expr { return c.compare(plan.OpEqual, left, c.row(row, len(left))) })...)
	if e.Operator == ast.NotInStr {
		return plan.Not(found)
	}
	return found
}

func quantified(e ast.Expr, quantifier string) (*ast.Subquery, bool) {
	call, ok := marker(e, quantifier)
	if !ok {
		return nil, false
	}
	if args := arguments(quantifier, call.Exprs); len(args) == 1 {
		if query, ok := unparenthesized(args[0]).(*ast.Subquery); ok {
			return query, true
		}
	}
	sqlerr.Throwf(sqlerr.Syntax, "ANY, SOME and ALL take a subquery")
	return nil, false
}

// row binds an operand that may have several columns.
func (c *clause) row(e ast.Expr, width int) (values []*plan.Expr) {
	switch e := unparenthesized(e).(type) {
	case *ast.Subquery:
		return c.scalarSubquery(e, width)
	case ast.ValTuple:
		values = plan.Map(e, c.bind)
	default:
		values = []*plan.Expr{c.bind(e)}
	}
	checkWidth(len(values), width)
	return values
}

func (c *clause) compare(op plan.Op, left, right []*plan.Expr) *plan.Expr {
	if len(left) == 1 {
		return c.Compare(op, left[0], right[0])
	}
	return c.CompareRows(op, left, right)
}

// any returns whether the comparison holds for some row of the query.
func (c *clause) any(op plan.Op, operand ast.Expr, query *ast.Subquery) *plan.Expr {
	left := c.row(operand, anyNumber)
	for i, value := range left {
		if value.IsVolatile() {
			once := c.ids.Assign(value)
			*c.steps, left[i] = append(*c.steps, step{added: once}), once.Ref()
		}
	}
	rows := c.subquery(query, len(left))
	return c.mark(c.reduceToExtreme(rows.node, c.compare(op, left, rows.values())))
}

// reduceToExtreme spares an inequality its nested loop. Of all the rows, only
// the most favourable value matters, and whether there is a NULL.
func (b *binder) reduceToExtreme(rows plan.Node, test *plan.Expr) (plan.Node, *plan.Expr) {
	if test.Op < plan.OpLess || test.Op > plan.OpGreaterOrEqual {
		return rows, test
	}
	op, operand, value, own := test.Op, test.Args[0], test.Args[1], plan.SetOf(rows.Columns()...)
	if own.Touches(operand) {
		op, operand, value = plan.Op(op.Comparison().Mirror()), value, operand
	}
	if own.Touches(operand) || !own.Covers(value) {
		return rows, test
	}
	best := plan.AggregateCall{Column: b.ids.Assign(nullable(value)).Column, Kind: plan.Min, Args: []*plan.Expr{value}}
	if op == plan.OpLess || op == plan.OpLessOrEqual {
		best.Kind = plan.Max
	}
	byNull := []plan.Assignment{b.ids.Assign(plan.Predicate(plan.OpIsNull, value))}
	return &plan.Aggregate{Input: rows, Keys: byNull, Calls: []plan.AggregateCall{best}}, plan.Predicate(op, operand, best.Ref())
}
