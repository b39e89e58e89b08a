// Package temporal defines the functions on dates, times and time zones.
package temporal

import (
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
	"lakesql/planner/internal/function/typing"
)

// Functions lists the package's functions.
var Functions = typing.Definitions{
	"lakesql_date":      literal(types.Date),
	"lakesql_time":      literal(types.Time),
	"lakesql_timestamp": literal(types.Datetime),
	"year": typing.Custom(func(c typing.Call) *plan.Expr {
		return c.Returns(types.Int32Type, kernel.Ints(func(days int64) int64 { year, _, _ := types.Civil(days); return year }))
	}, typing.Date),
}

// literal defines DATE '...', TIME '...' or TIMESTAMP '...', which must be just that.
func literal(kind types.Kind) typing.Definition {
	return typing.Custom(func(c typing.Call) *plan.Expr {
		text, t := c.Args[0].Value.S, types.Type{Kind: kind}
		parsed, ok := types.ParseDatetime(text)
		if ok = ok && parsed.HasClock == (kind == types.Datetime); kind == types.Time {
			_, _, ok = types.ParseTime(text)
		}
		if !ok {
			sqlerr.Throwf(sqlerr.WrongValue, "Incorrect %s value: '%.128s'", t, text)
		}
		t.Scale = typing.FractionDigits(c.Args[0])
		return c.Convert(c.Args[0], t)
	}, typing.Text)
}

// Extract returns EXTRACT(unitName FROM e).
func Extract(b *typing.Builder, unitName string, e *plan.Expr) *plan.Expr {
	return Functions["year"].Bind(b, unitNamed(unitName).name, e)
}
