// Package builtin runs, in go-mysql-server, the statements that concern the
// server and not the lake: SET, SHOW and queries of information_schema.
//
// go-mysql-server learns the names of lake tables and nothing more, so no lake
// row can pass through it. What listings tell of a table comes from an Inventory.
package builtin

import (
	"context"
	"io"
	"strings"
	"sync"

	gms "github.com/dolthub/go-mysql-server"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/analyzer"
	"github.com/dolthub/go-mysql-server/sql/planbuilder"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"
	"github.com/sirupsen/logrus"

	"lakesql/catalog"
	"lakesql/internal/sqlerr"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/activity"
	"lakesql/server/internal/dialect"
)

// Inventory lists and describes what is in the lake, for one statement. It is safe for concurrent use.
type Inventory interface {
	Databases(ctx context.Context) ([]string, error)
	// FindDatabase returns a database's name as it is stored, or "".
	FindDatabase(ctx context.Context, name string) (string, error)
	Objects(ctx context.Context, database string) ([]Object, error)
	Describe(ctx context.Context, database, name string) (Description, error)
	Processes() []activity.Process
}

// Object is a table or a view.
type Object struct {
	Name             string
	IsView, IsSystem bool
	// The rest is a view's.
	Query     string
	Definer   accounts.Name
	AsInvoker bool
}

// Description is what listings show of a table or a view.
type Description struct {
	Columns []catalog.Column
	Comment string
}

type inventoryKey struct{}

// WithInventory returns a context for a statement that sees inventory.
func WithInventory(ctx context.Context, inventory Inventory) context.Context {
	return context.WithValue(ctx, inventoryKey{}, inventory)
}

func inventoryOf(ctx context.Context) Inventory { return ctx.Value(inventoryKey{}).(Inventory) }

// Engine is go-mysql-server, set up for lakesql.
type Engine struct{ engine *gms.Engine }

// creating guards the globals that go-mysql-server sets up with each engine.
var creating sync.Mutex

// New returns an engine. Global system variables are shared by all engines of a process.
func New(variables map[string]any) (*Engine, error) {
	creating.Lock()
	defer creating.Unlock()
	analyzer := analyzer.NewDefault(provider{})
	e := &Engine{}
	analyzer.Catalog.InfoSchema = informationSchema{analyzer.Catalog.InfoSchema, e}
	e.engine = gms.New(analyzer, nil)
	return e, sql.SystemVariables.AssignValues(variables)
}

func init() {
	// go-mysql-server notes routine events, such as a KILL, on this global logger.
	logrus.SetLevel(logrus.ErrorLevel)
}

// Close stops the engine.
func (e *Engine) Close() error {
	if err := e.engine.Close(); err != nil && err != context.Canceled {
		return err
	}
	return nil
}

// NewContext returns the context of one statement.
func (e *Engine) NewContext(ctx context.Context, session sql.Session, text string) *sql.Context {
	return sql.NewContext(ctx, sql.WithSession(session), sql.WithQuery(text), sql.WithMemoryManager(e.engine.MemoryManager))
}

// ReleaseLocks gives up the session's GET_LOCK locks.
func (e *Engine) ReleaseLocks(ctx *sql.Context) error {
	_, err := e.engine.LS.ReleaseAll(ctx)
	return err
}

// Function returns the function with that lower-case name.
func (e *Engine) Function(ctx *sql.Context, name string) (sql.Function, bool) {
	return e.engine.Analyzer.Catalog.Function(ctx, "", name)
}

// Bind returns the columns that a statement gives.
func (e *Engine) Bind(ctx *sql.Context, statement ast.Statement) (sql.Schema, error) {
	_, node, _, err := e.bind(ctx, statement)
	if err != nil {
		return nil, err
	}
	return node.Schema(ctx), nil
}

func (e *Engine) bind(ctx *sql.Context, statement ast.Statement) (*sql.Context, sql.Node, *sql.QueryFlags, error) {
	scopes := scopesOf(statement)
	if show, ok := statement.(*ast.Show); ok {
		var err error
		if statement, scopes, err = asQuery(ctx, show); err != nil {
			return nil, nil, nil, err
		}
	}
	ctx = ctx.WithContext(context.WithValue(ctx.Context, scopesKey{}, scopes))
	node, flags, err := planbuilder.New(ctx, e.engine.Analyzer.Catalog, nil).BindOnly(statement, ctx.Query(), nil)
	return ctx, node, flags, err
}

// Run runs a statement to its end.
func (e *Engine) Run(ctx *sql.Context, statement ast.Statement) (sql.Schema, []sql.Row, error) {
	ctx, node, flags, err := e.bind(ctx, statement)
	if err != nil {
		return nil, nil, err
	}
	if node, err = e.engine.Analyzer.Analyze(ctx, node, nil, flags); err != nil {
		return nil, nil, err
	}
	iterator, err := e.engine.Analyzer.ExecBuilder.Build(ctx, node, nil)
	if err != nil {
		return nil, nil, err
	}
	rows, err := drain(ctx, iterator)
	return node.Schema(ctx), rows, err
}

// maxRows bounds a result, which is held in memory outside the budget.
const maxRows = 2_000_000

func drain(ctx *sql.Context, iterator sql.RowIter) (rows []sql.Row, err error) {
	for err == nil {
		var row sql.Row
		if row, err = iterator.Next(ctx); err == nil {
			rows, err = append(rows, row), ctx.Err()
		}
		if len(rows) > maxRows {
			err = sqlerr.New(sqlerr.OutOfMemory, "a query of information_schema alone may return at most %d rows", maxRows)
		}
	}
	if closeErr := iterator.Close(ctx); err == io.EOF {
		err = closeErr
	}
	return rows, err
}

// SystemTable returns the columns of a table of information_schema, and a function that reads it.
func (e *Engine) SystemTable(ctx *sql.Context, name string) (sql.Schema, func(*sql.Context) ([]sql.Row, error), error) {
	schema, err := e.Bind(ctx, selectAll(name, ""))
	return schema, func(ctx *sql.Context) ([]sql.Row, error) {
		_, rows, err := e.Run(ctx, selectAll(name, ""))
		return rows, err
	}, err
}

func selectAll(table, alias string) *ast.Select {
	name := dialect.TableName{Database: sql.InformationSchemaDatabaseName, Table: table}
	return &ast.Select{SelectExprs: ast.SelectExprs{&ast.StarExpr{}}, From: ast.TableExprs{&ast.AliasedTableExpr{Expr: name.AST(), As: ast.NewTableIdent(alias)}}}
}

// IsSystemDatabase reports whether go-mysql-server holds the database of that name.
func IsSystemDatabase(name string) bool {
	return strings.EqualFold(name, sql.InformationSchemaDatabaseName)
}

func warnUnreadable(ctx *sql.Context, what string, err error) {
	ctx.Warn(int(sqlerr.Unknown), "%s is left out: %v", what, err)
}
