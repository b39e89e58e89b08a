package govern

import (
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
)

// Form is the shape of an argument.
type Form uint8

// The forms.
const (
	Scalar Form = iota // one value
	Array              // array(a, b, ...)
	Map                // map(key, value, ...)
)

// Argument is one argument of a CALL, evaluated.
type Argument struct {
	// Name is empty for a positional argument.
	Name   string
	Form   Form
	Values []types.Value
}

// Call is a procedure with arguments that have been checked.
type Call struct{ name string }

// Bind finds the procedure [catalog.][system.]name and checks its arguments.
func Bind(name []string, arguments []Argument) (*Call, error) {
	return nil, sqlerr.New(sqlerr.NotSupported, "procedures aren't built yet")
}

// Name returns the procedure's name.
func (c *Call) Name() string { return c.name }

// Catalog returns the catalog that the call's name starts with, or "".
func (c *Call) Catalog() string { return "" }

// Table returns the table argument, which is a name as SQL spells it.
func (c *Call) Table() string { return "" }

// CreatesTable reports whether the table is one that the call makes.
func (c *Call) CreatesTable() bool { return false }

// IsReadOnly reports whether the call changes nothing.
func (c *Call) IsReadOnly() bool { return false }

// Columns describes the result.
func (c *Call) Columns() []lake.Column { return nil }
