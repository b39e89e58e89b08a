package govern

import (
	"maps"
	"slices"
	"strings"

	"lakesql/govern/internal/argument"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
)

type (
	// Argument is one argument of a CALL, evaluated: its Name unless it is positional, its Form and its Values.
	Argument = argument.Given
	// Form is the shape of an argument.
	Form = argument.Form
)

// The forms: one value, array(a, b, ...) and map(key, value, ...).
const (
	Scalar = argument.Scalar
	Array  = argument.Array
	Map    = argument.Map
)

const noSuchProcedure sqlerr.Code = 1305

// Call is a procedure with arguments that have been checked.
type Call struct {
	name, catalog string
	procedure     procedure
	arguments     argument.Set
}

// Bind finds the procedure [catalog.][system.]name and checks its arguments.
func Bind(name []string, arguments []Argument) (_ *Call, err error) {
	call, prefix := &Call{name: strings.ToLower(name[len(name)-1])}, name[:len(name)-1]
	if last := len(prefix) - 1; last >= 0 && strings.EqualFold(prefix[last], "system") {
		prefix = prefix[:last]
	}
	var exists bool
	if call.procedure, exists = procedures[call.name]; !exists || len(prefix) > 1 {
		return nil, sqlerr.New(noSuchProcedure, "PROCEDURE %s does not exist; the procedures are %s",
			strings.Join(name, "."), strings.Join(slices.Sorted(maps.Keys(procedures)), ", "))
	}
	call.catalog = strings.Join(prefix, "")
	if call.arguments, err = argument.Bind(call.name, call.procedure.allParameters(), arguments); err != nil {
		return nil, err
	}
	return call, nil
}

// Name returns the procedure's name.
func (c *Call) Name() string { return c.name }

// Catalog returns the catalog that the call's name starts with, or "".
func (c *Call) Catalog() string { return c.catalog }

// Table returns the table argument, which is a name as SQL spells it.
func (c *Call) Table() string { return c.arguments.Text("table") }

// CreatesTable reports whether the table is one that the call makes.
func (c *Call) CreatesTable() bool { return c.name == "register_table" || c.name == "create_fileset" }

// IsReadOnly reports whether the call only reports. A dry run does not count: it takes the rights of the real one.
func (c *Call) IsReadOnly() bool { return c.procedure.isReadOnly }

func (c *Call) isDryRun() bool { return c.arguments.Flag(dryRun.Name, false) }

// Columns describes the result.
func (c *Call) Columns() []lake.Column {
	if c.isDryRun() && !c.procedure.listsAlways {
		return parseColumns(dryRunColumns)
	}
	return parseColumns(c.procedure.columns)
}
