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

// windowSpec is a bound OVER clause.
type windowSpec struct {
	partition []*plan.Expr
	order     []plan.SortKey
	frame     plan.Frame
}

var rankingFunctions = map[string]plan.WindowKind{
	"row_number": plan.RowNumber, "rank": plan.Rank, "dense_rank": plan.DenseRank,
	"percent_rank": plan.PercentRank, "cume_dist": plan.CumeDist,
}

func (c *clause) windowCall(e *ast.FuncExpr) *plan.Expr {
	name := e.Name.Lowered()
	if !c.allowsWindows {
		sqlerr.Throwf(sqlerr.MisplacedWindow, "You cannot use the window function '%s' in this context.", name)
	}
	inner := *c
	inner.allowsWindows = false
	spec := inner.windowSpec(c.block.completeWindow(ast.WindowDef(*e.Over), 0))
	if _, isAggregate := aggregateFunctions[name]; !isAggregate {
		return c.block.addWindowCall(spec, inner.windowFunction(name, arguments(name, e.Exprs)))
	}
	return inner.aggregate(e, func(call plan.AggregateCall) *plan.Expr {
		if len(call.Distinct) > 0 || len(call.Order) > 0 {
			unsupported("DISTINCT, percentiles or collated extremes over a window")
		}
		return c.block.addWindowCall(spec, plan.WindowCall{AggregateCall: call})
	})
}

func (c *clause) windowFunction(name string, args []ast.Expr) (call plan.WindowCall) {
	expect := func(least, most int) {
		if len(args) < least || len(args) > most {
			wrongArgumentCount(name)
		}
	}
	call.Type, call.N = types.Int64Type, 1
	switch name {
	case "ntile":
		expect(1, 1)
		call.Function, call.N = plan.Ntile, c.count(args[0], name, 1)
	case "lead", "lag":
		expect(1, 3)
		return c.shift(name, args)
	case "first_value":
		expect(1, 1)
		call.Function, call.Args = plan.NthValue, plan.Map(args, c.bind)
	case "last_value":
		expect(1, 1)
		call.Function, call.Args = plan.LastValue, plan.Map(args, c.bind)
	case "nth_value":
		expect(2, 2)
		call.Function, call.Args, call.N = plan.NthValue, plan.Map(args[:1], c.bind), c.count(args[1], name, 1)
	default:
		if call.Function = rankingFunctions[name]; call.Function == plan.OverFrame {
			unsupported(name + " as a window function")
		}
		if expect(0, 0); call.Function == plan.PercentRank || call.Function == plan.CumeDist {
			call.Type = types.DoubleType
		}
	}
	if len(call.Args) > 0 {
		call.Type, call.Nullable = call.Args[0].Type, true
	}
	return call
}

func (c *clause) shift(name string, args []ast.Expr) plan.WindowCall {
	call := plan.WindowCall{Function: plan.Shifted, N: 1}
	value, fallback := c.bind(args[0]), plan.Null(types.NullType)
	if len(args) > 1 {
		call.N = c.count(args[1], name, 0)
	}
	if len(args) > 2 {
		fallback = c.bind(args[2])
	}
	if name == "lag" {
		call.N = -call.N
	}
	call.Type, call.Nullable = scalar.CommonType(value, fallback), true
	call.Args = []*plan.Expr{c.Convert(value, call.Type), c.Convert(fallback, call.Type)}
	return call
}

// completeWindow adds to a definition what it inherits from the named one that it extends.
func (b *block) completeWindow(own ast.WindowDef, depth int) ast.WindowDef {
	if own.NameRef.IsEmpty() {
		return own
	}
	at := slices.IndexFunc(b.syntax.Window, func(named *ast.WindowDef) bool { return named.Name.Equal(own.NameRef) })
	switch {
	case at < 0:
		sqlerr.Throwf(sqlerr.UnknownWindow, "Window name '%s' is not defined.", own.NameRef.String())
	case depth > len(b.syntax.Window):
		sqlerr.Throwf(sqlerr.WindowCycle, "There is a circularity in the window dependency graph.")
	}
	base := b.completeWindow(*b.syntax.Window[at], depth+1)
	switch {
	case len(own.PartitionBy) > 0:
		sqlerr.Throwf(sqlerr.WindowRepartitions, "A window which depends on another cannot define partitioning.")
	case base.Frame != nil && (own.Frame != nil || len(own.OrderBy) > 0):
		sqlerr.Throwf(sqlerr.WindowExtendsFrame, "Window '%s' has a frame definition, so cannot be referenced by another window.", own.NameRef.String())
	case len(base.OrderBy) > 0 && len(own.OrderBy) > 0:
		sqlerr.Throwf(sqlerr.WindowReorders, "A window cannot inherit '%s' since both contain an ORDER BY clause.", own.NameRef.String())
	}
	if base.OrderBy = slices.Concat(base.OrderBy, own.OrderBy); own.Frame != nil {
		base.Frame = own.Frame
	}
	return base
}

func (c *clause) windowSpec(syntax ast.WindowDef) windowSpec {
	spec := windowSpec{
		partition: plan.Map(syntax.PartitionBy, func(e ast.Expr) *plan.Expr { return c.Key(c.bind(e)) }),
		order:     c.sortKeys(syntax.OrderBy, c.bind),
		frame:     plan.Frame{End: plan.FrameBound{Kind: plan.Peers}},
	}
	if syntax.Frame == nil {
		return spec
	}
	start, end := syntax.Frame.Extent.Start, syntax.Frame.Extent.End
	if end == nil {
		end = &ast.FrameBound{Type: ast.CurrentRow}
	}
	sides := map[ast.BoundType]int{ast.UnboundedPreceding: -2, ast.ExprPreceding: -1, ast.ExprFollowing: 1, ast.UnboundedFollowing: 2}
	if start.Type == ast.UnboundedFollowing || end.Type == ast.UnboundedPreceding || sides[start.Type] > sides[end.Type] {
		sqlerr.Throwf(sqlerr.IllegalFrame, "Window frame start or end is illegal: the frame would end before it starts")
	}
	spec.frame = plan.Frame{Start: c.frameBound(spec.order, syntax.Frame.Unit, start), End: c.frameBound(spec.order, syntax.Frame.Unit, end)}
	c.alignWithKey(&spec)
	return spec
}

func (c *clause) frameBound(order []plan.SortKey, unit ast.FrameUnit, bound *ast.FrameBound) plan.FrameBound {
	preceding, offset := bound.Type == ast.ExprPreceding, bound.Expr
	// The parser takes only integers and intervals here, so the dialect dresses other offsets as intervals.
	if interval, ok := offset.(*ast.IntervalExpr); ok {
		if number, ok := strings.CutPrefix(strings.Trim(ast.String(interval.Expr), "'"), markerPrefix+"offset "); ok {
			offset = ast.NewFloatVal([]byte(number))
		}
	}
	switch {
	case bound.Type == ast.UnboundedPreceding || bound.Type == ast.UnboundedFollowing:
		return plan.FrameBound{Kind: plan.Unbounded}
	case bound.Type == ast.CurrentRow && unit == ast.RangeUnit:
		return plan.FrameBound{Kind: plan.Peers}
	case bound.Type == ast.CurrentRow:
		return plan.FrameBound{Kind: plan.RowOffset}
	case unit == ast.RowsUnit && preceding:
		return plan.FrameBound{Kind: plan.RowOffset, Rows: -c.count(offset, "ROWS", 0)}
	case unit == ast.RowsUnit:
		return plan.FrameBound{Kind: plan.RowOffset, Rows: c.count(offset, "ROWS", 0)}
	case len(order) != 1:
		sqlerr.Throwf(sqlerr.RangeFrameOrder, "A RANGE frame with N PRECEDING or FOLLOWING needs exactly one ORDER BY expression")
	}
	return plan.FrameBound{Kind: plan.ValueOffset, Value: c.offsetKey(order[0].Expr, offset, preceding != order[0].Descending)}
}

func (c *clause) offsetKey(key *plan.Expr, offset ast.Expr, subtract bool) *plan.Expr {
	interval, isInterval := offset.(*ast.IntervalExpr)
	if isInterval && !key.Type.IsTemporal() || !isInterval && !key.Type.IsNumeric() {
		sqlerr.Throwf(sqlerr.RangeFrameOrder, "A RANGE frame takes a number for a numeric ORDER BY, and an INTERVAL for a date or time")
	}
	if isInterval {
		offset = interval.Expr
	}
	amount := c.constant(offset, "RANGE")
	if amount.Null && !c.preparing() || amount.N.Hi < 0 || amount.F < 0 {
		sqlerr.Throwf(sqlerr.IllegalFrame, "Window frame start or end is negative or NULL")
	}
	if isInterval {
		return c.AddInterval(key, plan.Constant(amount), interval.Unit, subtract)
	}
	if key.Type.IsInteger() {
		// A bound may lie outside the range of the key's type.
		key = c.Convert(key, types.DecimalType(key.Type.Digits(), 0))
	}
	if subtract {
		return c.Arithmetic(plan.OpSubtract, key, plan.Constant(amount))
	}
	return c.Arithmetic(plan.OpAdd, key, plan.Constant(amount))
}

// alignWithKey gives the sort key and the bounds that are compared with it one type.
func (c *clause) alignWithKey(spec *windowSpec) {
	places := slices.DeleteFunc([]**plan.Expr{&spec.frame.Start.Value, &spec.frame.End.Value}, func(e **plan.Expr) bool { return *e == nil })
	if len(places) == 0 {
		return
	}
	places = append(places, &spec.order[0].Expr)
	t := scalar.CommonType(plan.Map(places, func(e **plan.Expr) *plan.Expr { return *e })...)
	for _, place := range places {
		*place = c.Convert(*place, t)
	}
}

// addWindowCall returns the column of a call. Calls that sort alike share a node.
func (b *block) addWindowCall(spec windowSpec, call plan.WindowCall) *plan.Expr {
	at := slices.IndexFunc(b.windows, func(w *plan.Window) bool {
		return slices.EqualFunc(w.Partition, spec.partition, (*plan.Expr).Equal) && slices.EqualFunc(w.Order, spec.order, plan.SortKey.Equal)
	})
	if at < 0 {
		at, b.windows = len(b.windows), append(b.windows, &plan.Window{Partition: spec.partition, Order: spec.order})
	}
	window := b.windows[at]
	call.Frame = spec.frame
	for _, known := range window.Calls {
		if known.Function == call.Function && known.N == call.N && known.Frame == call.Frame && known.Equal(call.AggregateCall) {
			return b.Inheriting(known.Ref(), call.Args...)
		}
	}
	call.Column = b.ids.New(call.String(), call.Type, call.Nullable)
	window.Calls = append(window.Calls, call)
	return b.Inheriting(call.Ref(), call.Args...)
}
