package function

import (
	"context"
	"time"

	"github.com/dolthub/go-mysql-server/sql"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
	"lakesql/planner/internal/function/typing"
)

const turnedOff sqlerr.Code = 1290

var others = typing.Definitions{
	"collation":    describing(func(c typing.Collation) *plan.Expr { return typing.String(c.ID.Name()) }),
	"charset":      describing(func(c typing.Collation) *plan.Expr { return typing.String(c.ID.CharacterSet().Name()) }),
	"coercibility": describing(func(c typing.Collation) *plan.Expr { return plan.Int(int64(c.Coercibility.InMySQL())) }),
	"sleep":        typing.Custom(sleep, typing.Double),
	"load_file": typing.Custom(func(typing.Call) *plan.Expr {
		sqlerr.Throwf(turnedOff, "LOAD_FILE is turned off")
		return nil
	}, typing.Text),
}

func describing(describe func(typing.Collation) *plan.Expr) typing.Definition {
	return typing.Custom(func(c typing.Call) *plan.Expr {
		collation := c.CollationOf(c.Args[0])
		if !c.Args[0].Type.IsText() {
			collation.ID = sql.Collation_binary
		}
		return describe(collation)
	}, typing.Any)
}

func sleep(c typing.Call) *plan.Expr {
	const longestSeconds = 1 << 30
	ctx := c.Context()
	return typing.Volatile(c.Name, types.Int64Type, kernel.Rows(func(r *kernel.Row) {
		if r.IsNull(0) || r.Float(0) < 0 {
			sqlerr.Throwf(sqlerr.WrongArguments, "Incorrect arguments to sleep.")
		}
		select {
		case <-time.After(time.Duration(min(r.Float(0), longestSeconds) * float64(time.Second))):
			r.SetInt(0)
		case <-ctx.Done():
			sqlerr.Throw(context.Cause(ctx))
		}
	}), c.Args...)
}
