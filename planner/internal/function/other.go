package function

import (
	"context"
	"net/netip"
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
	"coercibility": describing(func(c typing.Collation) *plan.Expr { return plan.Int(int64(c.Coercibility)) }),
	"sleep":        typing.Custom(sleep, typing.Double),
	"inet_aton":    typing.Define(types.Uint64Type, addressToNumber, typing.Text),
	"inet_ntoa":    typing.Define(types.StringType, numberToAddress, typing.Integer),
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

// addressToNumber also reads the short forms: 127.1 is 127.0.0.1.
func addressToNumber(r *kernel.Row) {
	var address, part int64
	text, dots := r.Text(0), 0
	ok := text != "" && text[len(text)-1] != '.'
	for i := 0; ok && i < len(text); i++ {
		if text[i] == '.' {
			address, part, dots = address<<8|part, 0, dots+1
			ok = dots <= 3
		} else {
			part = part*10 + int64(text[i]-'0')
			ok = text[i]-'0' <= 9 && part <= 255
		}
	}
	if !ok {
		r.Reject(typing.WrongValueForFunction, "Incorrect string value: '%.128s' for function inet_aton", text)
		return
	}
	r.SetExact(types.Wide(address<<(8*(4-dots)) | part))
}

func numberToAddress(r *kernel.Row) {
	if n := r.Int(0); n>>32 != 0 {
		r.Reject(typing.WrongValueForFunction, "Incorrect integer value: '%d' for function inet_ntoa", n)
	} else {
		r.SetBuffer(netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).AppendTo(r.Buffer()))
	}
}
