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

// Catch stores a thrown error or any other panic in *err. It must be deferred.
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
