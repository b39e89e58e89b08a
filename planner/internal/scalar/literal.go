package scalar

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/typing"
)

const (
	unknownVariable sqlerr.Code = 1193
	illegalNumber   sqlerr.Code = 1367
)

func (b *Binder) literal(e *ast.SQLVal) *plan.Expr {
	text := string(e.Val)
	switch e.Type {
	case ast.IntVal, ast.FloatVal:
		return number(text)
	case ast.HexNum, ast.HexVal:
		digits := strings.TrimPrefix(strings.ToLower(text), "0x")
		data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		if err != nil {
			sqlerr.Throwf(sqlerr.Syntax, "You have an error in your SQL syntax: %s is not hexadecimal", text)
		}
		return b.BinaryLiteral(data)
	case ast.BitVal:
		bits, _ := new(big.Int).SetString("0"+text, 2)
		return b.BinaryLiteral(bits.FillBytes(make([]byte, (len(text)+7)/8)))
	case ast.ValArg:
		return b.parameter(text)
	}
	if !utf8.ValidString(text) {
		return plan.Constant(types.Value{Type: types.BinaryType, S: text})
	}
	return typing.String(text)
}

func number(text string) *plan.Expr {
	if strings.ContainsAny(text, "eE") {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			sqlerr.Throwf(illegalNumber, "Illegal double '%s' value found during parsing", text)
		}
		return typing.Float(f)
	}
	exact, ok := typing.ExactLiteral(text)
	if !ok {
		sqlerr.Throwf(sqlerr.OutOfRange, "%.80s has more than the %d digits that a DECIMAL value can have; add e0 for a DOUBLE", text, types.MaxWidePrecision)
	}
	return exact
}

func (b *Binder) parameter(placeholder string) *plan.Expr {
	if b.options.Parameters == nil {
		return plan.Null(types.NullType)
	}
	position, _ := strconv.Atoi(strings.TrimPrefix(placeholder, ":v"))
	if position < 1 || position > len(b.options.Parameters) {
		sqlerr.Throwf(sqlerr.WrongArguments, "Incorrect arguments to EXECUTE: parameter %d has no value", position)
	}
	return plan.Constant(b.options.Parameters[position-1])
}

// variable returns the value that @name or @@name has when the statement begins.
func (b *Binder) variable(e *ast.ColName) *plan.Expr {
	bare, scope, writtenScope, err := ast.VarScopeForColName(e)
	sqlerr.Check(err)
	ctx, name := b.Context(), strings.ToLower(bare.Name.String())
	var value any
	var valueType sql.Type
	switch scope {
	case ast.SetScope_None:
		sqlerr.Throwf(sqlerr.UnknownColumn, "Unknown column '%s'", ast.String(e))
	case ast.SetScope_User:
		valueType, value, err = ctx.GetUserVariable(ctx, name)
	default:
		variable, global, ok := sql.SystemVariables.GetGlobal(name)
		if !ok {
			sqlerr.Throwf(unknownVariable, "Unknown system variable '%s'", name)
		}
		valueType, value = variable.GetType(), global
		if scope == ast.SetScope_Session && (writtenScope != "" || !variable.IsGlobalOnly()) {
			value, err = ctx.GetSessionVariable(ctx, name)
		}
	}
	sqlerr.Check(err)
	if valueType == nil {
		return plan.Null(types.NullType)
	}
	converted, err := FromSQLValue(ctx, value, valueType)
	sqlerr.Check(err)
	return plan.Constant(converted)
}
