// Package sqlerr gives errors their MySQL number, and lets inner loops fail
// without an error result.
//
// Kernels and operators call Throw. Every goroutine that runs them defers
// Catch, which also turns a plain panic into the failure of that one query.
package sqlerr

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Code is a MySQL error or warning number.
type Code int

// The MySQL numbers that lakesql raises itself.
const (
	OutOfMemory        Code = 1041
	NullNotAllowed     Code = 1048
	NotInGroupBy       Code = 1055
	Unknown            Code = 1105
	InvalidGroupUse    Code = 1111
	MixOfGroupAndPlain Code = 1140
	WrongArguments     Code = 1210
	ColumnCountDiffers Code = 1222
	NotSupported       Code = 1235
	OperandColumns     Code = 1241
	SubqueryRows       Code = 1242
	GroupConcatCut     Code = 1260
	ColumnOutOfRange   Code = 1264
	DataTruncated      Code = 1265
	TruncatedValue     Code = 1292
	Interrupted        Code = 1317
	DivisionByZero     Code = 1365
	WrongColumnValue   Code = 1366
	DatetimeOverflow   Code = 1441
	WrongValue         Code = 1525
	OutOfRange         Code = 1690
	OrderNotInSelect   Code = 3065
	InvalidJSON        Code = 3141
	RecursionLimit     Code = 3636
)

var states = map[Code]string{
	NullNotAllowed: "23000", NotInGroupBy: "42000", MixOfGroupAndPlain: "42000",
	ColumnCountDiffers: "21000", NotSupported: "42000", OperandColumns: "21000",
	SubqueryRows: "21000", ColumnOutOfRange: "22003", DataTruncated: "01000",
	TruncatedValue: "22007", Interrupted: "70100", DivisionByZero: "22012",
	DatetimeOverflow: "22008", OutOfRange: "22003",
}

// State returns the SQLSTATE that MySQL sends with the number.
func (c Code) State() string {
	if state, ok := states[c]; ok {
		return state
	}
	return "HY000"
}

// Error is a failure with a MySQL number.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns an *Error with a formatted message.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the number of the first *Error in err's chain, or Unknown.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Unknown
}

// Warn reports a warning to the client. It is safe for concurrent use.
type Warn func(code Code, message string)

type thrown struct{ err error }

// Throw unwinds to the nearest Catch.
func Throw(err error) { panic(thrown{err}) }

// Throwf throws a new *Error.
func Throwf(code Code, format string, args ...any) { Throw(New(code, format, args...)) }

// Check throws err unless it is nil.
func Check(err error) {
	if err != nil {
		Throw(err)
	}
}

// Catch, when deferred, stores a thrown error or any other panic in *err.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case thrown:
		*err = cause.err
	default:
		slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
		*err = New(Unknown, "internal error, this query was stopped: %v", cause)
	}
}
