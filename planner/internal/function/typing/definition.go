package typing

import (
	"slices"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
)

// MySQL's numbers for what can be wrong with a call.
const (
	WrongValueForFunction sqlerr.Code = 1411
	PrecisionTooBig       sqlerr.Code = 1426
)

// Parameter converts an argument to the type that a function takes.
type Parameter func(*Builder, *plan.Expr) *plan.Expr

// The parameters, named after the Builder's conversions.
var (
	Any      Parameter = func(_ *Builder, e *plan.Expr) *plan.Expr { return e }
	Text     Parameter = (*Builder).Text
	Integer  Parameter = (*Builder).Integer
	Double   Parameter = (*Builder).Double
	Numeric  Parameter = (*Builder).Numeric
	Bits     Parameter = (*Builder).Bits
	Date     Parameter = (*Builder).Date
	Datetime Parameter = (*Builder).Datetime
	Time     Parameter = (*Builder).Time
)

// TextOfArguments is the result type for Define that means a binary string if an
// argument is one, and otherwise for text.
var TextOfArguments = types.NullType

// Call is a call that is being bound, with its arguments converted.
type Call struct {
	*Builder
	Name string
	Args []*plan.Expr
}

// Returns finishes a call that is NULL when an argument is.
func (c Call) Returns(result types.Type, body kernel.Factory) *plan.Expr {
	return c.Apply(c.Name, c.resolve(result), body, c.Args...)
}

// ReturnsSeeingNulls finishes a call whose body handles NULL arguments.
func (c Call) ReturnsSeeingNulls(result types.Type, body kernel.Factory) *plan.Expr {
	return c.ApplyToNulls(c.Name, c.resolve(result), body, c.Args...)
}

func (c Call) resolve(result types.Type) types.Type {
	switch {
	case result != TextOfArguments:
		return result
	case slices.ContainsFunc(c.Args, isBinary):
		return types.BinaryType
	}
	return types.StringType
}

func isBinary(e *plan.Expr) bool { return e.Type.Kind == types.Binary }

// Definition is a SQL function.
type Definition struct {
	parameters []Parameter
	optional   int
	repeats    bool
	bind       func(Call) *plan.Expr
}

// Definitions lists functions by their lower-case names.
type Definitions map[string]Definition

// Define returns a function with one result type, which is NULL when an argument is.
func Define(result types.Type, body func(*kernel.Row), parameters ...Parameter) Definition {
	return Custom(func(c Call) *plan.Expr { return c.Returns(result, kernel.Rows(body)) }, parameters...)
}

// Custom returns a function that builds its own expression.
func Custom(bind func(Call) *plan.Expr, parameters ...Parameter) Definition {
	return Definition{parameters: parameters, bind: bind}
}

// Optional lets a call leave out the last n parameters.
func (d Definition) Optional(n int) Definition {
	d.optional = n
	return d
}

// Variadic lets a call repeat the last parameter.
func (d Definition) Variadic() Definition {
	d.repeats = true
	return d
}

// Bind returns the call of the function.
func (d Definition) Bind(b *Builder, name string, args ...*plan.Expr) *plan.Expr {
	if len(args) < len(d.parameters)-d.optional || len(args) > len(d.parameters) && !d.repeats {
		ThrowArgumentCount(name)
	}
	converted := make([]*plan.Expr, len(args))
	for i, arg := range args {
		converted[i] = d.parameters[min(i, len(d.parameters)-1)](b, arg)
	}
	return d.bind(Call{b, name, converted})
}

// ThrowArgumentCount throws the error for a call with too few or too many arguments.
func ThrowArgumentCount(name string) {
	sqlerr.Throwf(sqlerr.WrongArgumentCount, "Incorrect parameter count in the call to native function '%s'", name)
}
