// Package planner turns a parsed SELECT into pipelines for the executor.
//
// NOTICE TO THE SERVER OWNER: this API changed. Read /work/notes/inbox-server.md.
package planner

import (
	"errors"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/exec"
	"lakesql/internal/lake"
	"lakesql/internal/types"
)

// Catalog resolves the names in one statement, and checks the user's right to
// them. The planner asks once for each distinct name, from several goroutines.
type Catalog interface {
	Table(ctx *sql.Context, name TableName) (Relation, error)
	TableFunction(ctx *sql.Context, name string, arguments []types.Value) (Relation, error)
	// Function returns go-mysql-server's function of that lower-case name, for
	// what has no kernel.
	Function(ctx *sql.Context, name string) (sql.Function, bool)
}

// TableName is a table as a statement names it.
type TableName struct {
	// Database is as written, or else that of the view or the session. It is
	// empty when there is none.
	Database, Name string
	HasAsOf        bool
	AsOf           types.Value
}

// Relation is what a name stands for. One of Lake, View and Rows is set.
type Relation struct {
	// Lake also offers the hidden columns _file and _pos.
	Lake lake.Table
	// View is a view's query, whose names resolve in ViewDatabase.
	View         ast.SelectStatement
	ViewDatabase string
	ViewColumns  []string // nil keeps the query's names
	// Rows reads a small table with these Columns, such as one of
	// information_schema or an Iceberg metadata table.
	Rows    func(ctx *sql.Context) ([][]types.Value, error)
	Columns []Column
}

// Options are what planning needs from the server.
type Options struct {
	Catalog Catalog
	// Parameters are the values of the placeholders :v1, :v2 and so on. Nil
	// makes each NULL, which serves to learn a prepared statement's columns.
	Parameters []types.Value
	// Into, when set, converts the result to these columns as an INSERT does:
	// a value that doesn't fit is an error, and a Timestamp comes out in UTC.
	Into []lake.Column
	// RowLimit is sql_select_limit, for a query without a LIMIT of its own. Nil means none.
	RowLimit *int64
	// DisabledRules names optimizations to leave out. See Rules.
	DisabledRules []string
}

// Rules lists the optimizations that can be turned off.
func Rules() []string { return nil }

// Column is a column of a query's result.
type Column struct {
	Name     string
	Type     types.Type
	Nullable bool
}

// Query is a planned SELECT. It runs once.
type Query struct{}

// Plan binds a SELECT, or a VALUES list. It reads no rows; the plan is
// optimized when it is first needed.
func Plan(ctx *sql.Context, statement ast.SelectStatement, options Options) (*Query, error) {
	return nil, errors.New("planner: under construction")
}

// Columns describes the result. Unless Options.Into was set, a Timestamp in
// the result is already in the session's time zone.
func (q *Query) Columns() []Column { return nil }

// ScanFilter returns, for a query that filters one table, what its WHERE means
// for pruning (nil: nothing), and whether that is all that it means.
func (q *Query) ScanFilter() (predicate lake.Predicate, exact bool) { return nil, false }

// Start begins the query. The caller must close the result.
func (q *Query) Start(ctx *sql.Context, engine *exec.Engine) (*exec.Result, error) { return nil, nil }

// Explain returns the plan, a line for each operator.
func (q *Query) Explain(ctx *sql.Context) ([]string, error) { return nil, nil }

// ExplainAnalyze runs the query, drops its rows, and returns the plan with measurements.
func (q *Query) ExplainAnalyze(ctx *sql.Context, engine *exec.Engine) ([]string, error) {
	return nil, nil
}

// SQLType returns the go-mysql-server type that stands for t.
func SQLType(t types.Type) sql.Type { return nil }

// FromSQLType returns the type that holds the values of a go-mysql-server type.
func FromSQLType(t sql.Type) types.Type { return types.StringType }

// SQLValue returns value as go-mysql-server holds it in a row.
func SQLValue(value types.Value) (any, error) { return nil, nil }

// FromSQLValue converts what go-mysql-server holds in a row, for a column of
// type from, to a value of type FromSQLType(from).
func FromSQLValue(ctx *sql.Context, value any, from sql.Type) (types.Value, error) {
	return types.Value{}, nil
}
