package builtin

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/information_schema"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"
	"golang.org/x/sync/errgroup"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner"
)

const (
	charset   = "utf8mb4"
	collation = "utf8mb4_0900_bin"
	// describers is how many tables a listing opens at once: each costs round trips, and little else.
	describers = 32
	// maxCommentedTables keeps a listing of tables quick, since a comment costs opening its table.
	maxCommentedTables = 1000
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
type informationSchema struct {
	sql.Database
	engine *Engine
}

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

// entries returns the objects in a scope, without their descriptions.
func (s informationSchema) entries(ctx *sql.Context, scope scope) (entries []entry) {
	if scope.table != "" {
		return []entry{{database: scope.database, Object: Object{Name: scope.table}}}
	}
	for _, listed := range (provider{}).AllDatabases(ctx) {
		if scope.covers(listed.Name()) {
			for _, object := range listed.(database).objects(ctx) {
				entries = append(entries, entry{database: listed.Name(), Object: object})
			}
		}
	}
	if scope.covers(s.Name()) {
		entries = append(entries, s.ownEntries(ctx)...)
	}
	return entries
}

// passing drops the entries whose names fail a scope's conditions, or none if those can't be evaluated apart.
func (s informationSchema) passing(ctx *sql.Context, scope scope, entries []entry) []entry {
	if scope.condition == nil {
		return entries
	}
	query := selectAll("tables", scope.alias)
	query.SelectExprs, query.Where = nameItems(), ast.NewWhere(ast.WhereStr, scope.condition)
	_, rows, err := s.engine.Run(ctx, query)
	if err != nil {
		return entries
	}
	passed := map[[2]any]bool{}
	for _, row := range rows {
		passed[[2]any(row)] = true
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return !passed[[2]any{e.database, e.Name}] })
}

// describe opens the entries for which wanted is true. An error stays with its entry.
func (s informationSchema) describe(ctx *sql.Context, entries []entry, wanted func(Object) bool) {
	var group errgroup.Group
	group.SetLimit(describers)
	for i := range entries {
		if entry := &entries[i]; entry.database != s.Name() && wanted(entry.Object) && ctx.Err() == nil {
			group.Go(func() error {
				defer sqlerr.Catch(&entry.err)
				entry.Description, entry.err = inventoryOf(ctx).Describe(ctx, entry.database, entry.Name)
				return nil
			})
		}
	}
	_ = group.Wait()
}

func (s informationSchema) ownEntries(ctx *sql.Context) (entries []entry) {
	sqlerr.Check(sql.DBTableIter(ctx, s.Database, func(table sql.Table) (bool, error) {
		own := entry{database: s.Name(), Object: Object{Name: table.Name(), IsSystem: true}}
		for _, column := range table.Schema(ctx) {
			described := lake.Column{Name: column.Name, Type: planner.FromSQLType(column.Type), Required: !column.Nullable}
			own.Columns = append(own.Columns, catalog.Column{Column: described})
		}
		entries = append(entries, own)
		return true, nil
	}))
	return entries
}

func tableRecords(ctx *sql.Context, s informationSchema) (records []record) {
	scope := scopeOf(ctx, "tables")
	entries := s.entries(ctx, scope)
	if scope.needsComments {
		if entries = s.passing(ctx, scope, entries); len(entries) <= maxCommentedTables {
			s.describe(ctx, entries, func(object Object) bool { return !object.IsView && !object.IsSystem })
		} else {
			ctx.Warn(int(sqlerr.Unknown), "comments are left out of a listing of more than %d tables", maxCommentedTables)
		}
	}
	for _, entry := range entries {
		record := entry.record()
		record["CREATE_TIME"], record["TABLE_COMMENT"] = time.Unix(1, 0).UTC(), entry.Comment
		switch {
		case entry.IsSystem:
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
	for _, entry := range s.entries(ctx, scopeOf(ctx, "views")) {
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
	scope := scopeOf(ctx, "columns")
	entries := s.passing(ctx, scope, s.entries(ctx, scope))
	s.describe(ctx, entries, func(Object) bool { return true })
	for _, entry := range entries {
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
