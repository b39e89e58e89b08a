package builtin

import (
	"math"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/information_schema"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"
	"golang.org/x/sync/errgroup"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/syntax"
	"lakesql/internal/types"
	"lakesql/planner"
)

const (
	charset   = "utf8mb4"
	collation = "utf8mb4_0900_bin"
	// describers is how many tables a listing opens at once: each costs round trips, and little else.
	describers = 32
)

// record is a row by column name. Columns that it lacks are NULL.
type record map[string]any

// listings are the tables of information_schema whose rows we make ourselves.
var listings = map[string]func(*sql.Context, informationSchema) []record{
	"tables":      tableRecords,
	"columns":     columnRecords,
	"views":       viewRecords,
	"processlist": processRecords,
}

// informationSchema is go-mysql-server's, with our listings in place of its own.
type informationSchema struct{ sql.Database }

func (s informationSchema) GetTableInsensitive(ctx *sql.Context, name string) (sql.Table, bool, error) {
	table, found, err := s.Database.GetTableInsensitive(ctx, name)
	if !found || err != nil {
		return nil, false, err
	}
	list, isOurs := listings[strings.ToLower(name)]
	if !isOurs {
		if shared, ok := table.(*information_schema.InformationSchemaTable); ok {
			return new(*shared), true, nil // binding writes to the table
		}
		return table, true, nil
	}
	schema := table.Schema(ctx)
	read := func(ctx *sql.Context, _ sql.Catalog) (sql.RowIter, error) {
		records := list(ctx, s)
		rows := make([]sql.Row, len(records))
		for i, record := range records {
			for _, column := range schema {
				value, _, err := column.Type.Convert(ctx, record[column.Name])
				if err != nil {
					value = record[column.Name] // a name that is longer than MySQL's are
				}
				rows[i] = append(rows[i], value)
			}
		}
		return sql.RowsToRowIter(rows...), ctx.Err()
	}
	return &information_schema.InformationSchemaTable{TableName: table.Name(), TableSchema: schema, Reader: read}, true, nil
}

// scope is the one database and table to which a query's WHERE confines a listing. Empty means any.
type scope struct {
	database, table string
	// unlisted is set where the table needn't be in any listing, as t$files isn't.
	unlisted bool
}

type scopeKey struct{}

// scopeOf returns the scope of a statement that reads one listing, so that other tables aren't opened.
func scopeOf(statement ast.Statement) (found scope) {
	tables := 0
	syntax.Walk(statement, func(node any) bool {
		switch node := node.(type) {
		case *ast.AliasedTableExpr:
			if _, isTable := node.Expr.(ast.TableName); isTable {
				tables++
			}
		case *ast.Select:
			if len(node.From) == 1 && node.Where != nil {
				if from, ok := node.From[0].(*ast.AliasedTableExpr); ok {
					if _, isTable := from.Expr.(ast.TableName); isTable {
						found.narrow(node.Where.Expr)
					}
				}
			}
		}
		return true
	})
	if tables != 1 {
		return scope{}
	}
	return found
}

func (s *scope) narrow(condition ast.Expr) {
	switch condition := condition.(type) {
	case *ast.ParenExpr:
		s.narrow(condition.Expr)
	case *ast.AndExpr:
		s.narrow(condition.Left)
		s.narrow(condition.Right)
	case *ast.ComparisonExpr:
		column, isColumn := condition.Left.(*ast.ColName)
		value, isValue := condition.Right.(*ast.SQLVal)
		if !isColumn || !isValue || value.Type != ast.StrVal || condition.Operator != ast.EqualStr {
			return
		}
		if column.Name.EqualString("table_schema") {
			s.database = string(value.Val)
		} else if column.Name.EqualString("table_name") {
			s.table = string(value.Val)
		}
	}
}

func matches(wanted, name string) bool { return wanted == "" || strings.EqualFold(wanted, name) }

// entry is one object of a listing.
type entry struct {
	database string
	Object
	Description
	err error
}

func (e entry) record() record {
	return record{"TABLE_CATALOG": "def", "TABLE_SCHEMA": e.database, "TABLE_NAME": e.Name}
}

// entries returns the objects in the statement's scope, with descriptions of those that describe picks.
func (s informationSchema) entries(ctx *sql.Context, describe func(Object) bool) []entry {
	scope, _ := ctx.Value(scopeKey{}).(scope)
	if scope.unlisted {
		description, err := inventoryOf(ctx).Describe(ctx, scope.database, scope.table)
		return []entry{{database: scope.database, Object: Object{Name: scope.table}, Description: description, err: err}}
	}
	var entries []entry
	for _, listed := range (provider{}).AllDatabases(ctx) {
		if !matches(scope.database, listed.Name()) {
			continue
		}
		for _, object := range listed.(database).objects(ctx) {
			if matches(scope.table, object.Name) {
				entries = append(entries, entry{database: listed.Name(), Object: object})
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(describers)
	for i := range entries {
		if entry := &entries[i]; describe(entry.Object) {
			group.Go(func() error {
				defer sqlerr.Catch(&entry.err)
				entry.Description, entry.err = inventoryOf(ctx).Describe(ctx, entry.database, entry.Name)
				return nil
			})
		}
	}
	_ = group.Wait() // errors stay with their entries
	if matches(scope.database, s.Name()) {
		entries = append(entries, s.ownEntries(ctx)...)
	}
	return entries
}

func (s informationSchema) ownEntries(ctx *sql.Context) (entries []entry) {
	sqlerr.Check(sql.DBTableIter(ctx, s.Database, func(table sql.Table) (bool, error) {
		own := entry{database: s.Name(), Object: Object{Name: table.Name()}}
		for _, column := range table.Schema(ctx) {
			described := lake.Column{Name: column.Name, Type: planner.FromSQLType(column.Type), Required: !column.Nullable}
			own.Columns = append(own.Columns, catalog.Column{Column: described})
		}
		entries = append(entries, own)
		return true, nil
	}))
	return entries
}

// tableRecords opens a table, for its comment, only when the query asks for that one table.
func tableRecords(ctx *sql.Context, s informationSchema) (records []record) {
	scope, _ := ctx.Value(scopeKey{}).(scope)
	for _, entry := range s.entries(ctx, func(object Object) bool { return scope.table != "" && !object.IsView }) {
		record := entry.record()
		record["CREATE_TIME"], record["TABLE_COMMENT"] = time.Unix(1, 0).UTC(), entry.Comment
		switch {
		case entry.database == s.Name():
			record["TABLE_TYPE"] = "SYSTEM VIEW"
		case entry.IsView:
			record["TABLE_TYPE"], record["TABLE_COMMENT"] = "VIEW", "VIEW"
		default:
			record["TABLE_TYPE"], record["ENGINE"], record["VERSION"] = "BASE TABLE", "Iceberg", 10
			record["TABLE_COLLATION"], record["CREATE_OPTIONS"] = collation, ""
		}
		records = append(records, record)
	}
	return records
}

func viewRecords(ctx *sql.Context, s informationSchema) (records []record) {
	for _, entry := range s.entries(ctx, func(Object) bool { return false }) {
		if entry.IsView {
			record := entry.record()
			record["VIEW_DEFINITION"], record["CHECK_OPTION"], record["IS_UPDATABLE"] = entry.Query, "NONE", "NO"
			record["DEFINER"], record["SECURITY_TYPE"] = entry.Definer.User+"@"+entry.Definer.Host, "DEFINER"
			if entry.AsInvoker {
				record["SECURITY_TYPE"] = "INVOKER"
			}
			record["CHARACTER_SET_CLIENT"], record["COLLATION_CONNECTION"] = charset, collation
			records = append(records, record)
		}
	}
	return records
}

func processRecords(ctx *sql.Context, _ informationSchema) (records []record) {
	for _, process := range inventoryOf(ctx).Processes() {
		record := record{
			"ID": process.ID, "USER": process.Account.User, "HOST": process.Address, "COMMAND": "Sleep",
			"TIME": int(time.Since(process.Since).Seconds()), "STATE": process.State,
		}
		if process.Database != "" {
			record["DB"] = process.Database
		}
		if process.IsRunning {
			record["COMMAND"], record["INFO"] = "Query", process.Text
		}
		records = append(records, record)
	}
	return records
}

func columnRecords(ctx *sql.Context, s informationSchema) (records []record) {
	for _, entry := range s.entries(ctx, func(Object) bool { return true }) {
		if entry.err != nil {
			warnUnreadable(ctx, entry.database+"."+entry.Name, entry.err)
		}
		for i, column := range entry.Columns {
			record := entry.record()
			record["COLUMN_NAME"], record["ORDINAL_POSITION"], record["COLUMN_COMMENT"] = column.Name, i+1, column.Comment
			record["COLUMN_KEY"], record["EXTRA"], record["GENERATION_EXPRESSION"] = "", "", ""
			record["PRIVILEGES"], record["IS_NULLABLE"] = "select,insert,update", "YES"
			if column.Required {
				record["IS_NULLABLE"] = "NO"
			}
			if column.Default != nil && !column.Default.Null {
				record["COLUMN_DEFAULT"] = column.Default.String()
			}
			record.addType(column.Type)
			records = append(records, record)
		}
	}
	return records
}

// addType describes a type with MySQL's names alone, since tools map those.
func (r record) addType(t types.Type) {
	name := t.String()
	switch {
	case t.Kind == types.Null:
		name = "binary(0)"
	case t.Kind == types.Bool:
		name, r["NUMERIC_PRECISION"], r["NUMERIC_SCALE"] = "tinyint(1)", 3, 0
	case t.IsExact():
		r["NUMERIC_PRECISION"], r["NUMERIC_SCALE"] = t.Digits(), t.Scale
	case t.Kind == types.Float:
		r["NUMERIC_PRECISION"] = 12
	case t.Kind == types.Double:
		r["NUMERIC_PRECISION"] = 22
	case t.IsTemporal() && t.Kind != types.Date:
		r["DATETIME_PRECISION"] = t.Scale
	case t.Kind == types.String, t.Kind == types.Binary:
		r["CHARACTER_MAXIMUM_LENGTH"], r["CHARACTER_OCTET_LENGTH"] = math.MaxUint16, math.MaxUint16
	}
	if t.Kind == types.String {
		r["CHARACTER_SET_NAME"], r["COLLATION_NAME"] = charset, collation
	}
	r["COLUMN_TYPE"], r["DATA_TYPE"] = name, name[:strings.IndexAny(name+" ", "( ")]
}
