package builtin

import (
	"slices"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/information_schema"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/types"
	"lakesql/planner"
	"lakesql/server/internal/dialect"
)

// emptyTables tell of what lake tables never have. go-mysql-server would visit every table to find that out.
var emptyTables = []string{
	"check_constraints", "column_statistics", "columns_extensions", "events", "key_column_usage", "parameters", "partitions",
	"referential_constraints", "routines", "statistics", "table_constraints", "table_constraints_extensions", "tables_extensions", "triggers",
}

// informationSchema is go-mysql-server's, made safe for concurrent use.
type informationSchema struct{ sql.Database }

func (s informationSchema) GetTableInsensitive(ctx *sql.Context, name string) (sql.Table, bool, error) {
	table, found, err := s.Database.GetTableInsensitive(ctx, name)
	if shared, ok := table.(*information_schema.InformationSchemaTable); ok {
		table = new(*shared) // binding writes to the table
	}
	return table, found, err
}

// SystemTable returns a table of information_schema, or false if there is none of that name.
// It is a view that gives its text a collation, since names compare without case.
func (e *Engine) SystemTable(ctx *sql.Context, name string, scopes Scopes) (planner.Relation, bool, error) {
	name = strings.ToLower(name)
	schema := e.engine.Analyzer.Catalog.InfoSchema
	table, found, err := schema.GetTableInsensitive(ctx, name)
	if !found || err != nil {
		return planner.Relation{}, false, err
	}
	columns := columnsOf(table.Schema(ctx))
	read := func(ctx *sql.Context) ([][]types.Value, error) {
		if list, isOurs := listings[name]; isOurs {
			l := &listing{ctx: ctx, schema: schema, scope: scopes[name], columns: columns}
			list(l)
			return l.rows, ctx.Err()
		} else if slices.Contains(emptyTables, name) {
			return nil, nil
		}
		_, rows, err := e.Run(ctx, selectFrom(name, "", &ast.StarExpr{}))
		return rows, err
	}
	view := selectFrom(name, "")
	for i, column := range columns {
		if column.Name == "UPDATE_TIME" {
			columns[i].Type.Kind = types.Timestamp // so that it shows in the session's zone
		}
		item := &ast.AliasedExpr{Expr: ast.NewColName(column.Name), As: ast.NewColIdent(column.Name)}
		if column.Type.Kind == types.String {
			item.Expr = &ast.CollateExpr{Expr: item.Expr, Collation: "utf8mb4_0900_as_ci"}
		}
		view.SelectExprs = append(view.SelectExprs, item)
	}
	return planner.Relation{View: view, ViewCatalog: onlyTable{rows: planner.Relation{Columns: columns, Rows: read}}}, true, nil
}

// onlyTable resolves the one name in the view of a system table.
type onlyTable struct {
	planner.Catalog
	rows planner.Relation
}

func (t onlyTable) Table(*sql.Context, planner.TableName) (planner.Relation, error) {
	return t.rows, nil
}

func selectFrom(table, alias string, items ...ast.SelectExpr) *ast.Select {
	name := dialect.TableName{Database: sql.InformationSchemaDatabaseName, Table: table}
	return &ast.Select{SelectExprs: items, From: ast.TableExprs{&ast.AliasedTableExpr{Expr: name.AST(), As: ast.NewTableIdent(alias)}}}
}
