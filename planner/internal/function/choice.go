package function

import (
	"lakesql/internal/plan"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/typing"
)

var choices = typing.Definitions{
	"if":       typing.Custom(func(c typing.Call) *plan.Expr { return c.If(c.Args[0], c.Args[1], c.Args[2]) }, typing.Any, typing.Any, typing.Any),
	"ifnull":   typing.Custom(coalesce, typing.Any, typing.Any),
	"coalesce": typing.Custom(coalesce, typing.Any).Variadic(),
	"isnull":   typing.Custom(func(c typing.Call) *plan.Expr { return c.IsNull(c.Args[0]) }, typing.Any),
	"nullif":   typing.Custom(nullIf, typing.Any, typing.Any),
}

func coalesce(c typing.Call) *plan.Expr { return c.Coalesce(c.Args...) }

func nullIf(c typing.Call) *plan.Expr {
	return c.If(c.Compare(plan.OpEqual, c.Args[0], c.Args[1]), plan.Null(types.NullType), c.Args[0])
}
