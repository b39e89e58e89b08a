package session

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner"
	"lakesql/server/internal/builtin"
	"lakesql/server/internal/dialect"
	"lakesql/storage"
)

// resolver answers the planner's questions about a statement's names.
type resolver struct{ *statement }

func (r resolver) Function(ctx *sql.Context, name string) (sql.Function, bool) {
	return r.host.builtin.Function(ctx, name)
}

func (r resolver) Table(_ *sql.Context, asked planner.TableName) (planner.Relation, error) {
	if asked.HasAsOf && asked.AsOf.S == asOfTarget {
		table, err := r.target.table().Read(catalog.Version{Ref: r.target.branch})
		return planner.Relation{Lake: table}, err
	}
	if builtin.IsSystemDatabase(asked.Database) && !asked.HasAsOf {
		return r.systemTable(asked.Name)
	}
	name, part, err := r.locate(dialect.TableName{Database: asked.Database, Table: asked.Name})
	if err != nil {
		return planner.Relation{}, err
	}
	view, err := r.view(name)
	switch {
	case err != nil:
		return planner.Relation{}, err
	case view == nil:
		return r.tableRelation(name, part, asked)
	case part != "" || asked.HasAsOf:
		return planner.Relation{}, sqlerr.New(wrongObject, "'%s' is a view, which has no snapshots or metadata tables", name)
	}
	r.opened.Store(catalog.Name{Database: name.Database, Table: view.Name}, nil)
	return viewRelation(name.Database, view)
}

func (r resolver) systemTable(name string) (planner.Relation, error) {
	schema, read, err := r.host.builtin.SystemTable(r.ctx, name)
	return planner.Relation{Columns: builtinColumns(schema), Rows: func(ctx *sql.Context) ([][]types.Value, error) {
		rows, err := read(ctx)
		if err != nil {
			return nil, err
		}
		return builtinValues(ctx, schema, rows)
	}}, err
}

func (r resolver) tableRelation(name catalog.Name, part string, asked planner.TableName) (planner.Relation, error) {
	table, err := r.table(name)
	if err != nil {
		return planner.Relation{}, err
	}
	r.opened.Store(table.Name(), nil)
	var version catalog.Version
	switch {
	case isVersionPart(part) && asked.HasAsOf:
		err = unsupported("%s.%s already names a version, so it takes no AS OF", name, part)
	case isVersionPart(part):
		version, err = versionOfPart(part)
	case asked.HasAsOf:
		version, err = r.versionAsOf(table, asked.AsOf)
	}
	if err != nil {
		return planner.Relation{}, err
	}
	if isMetadataTable(part) {
		return metadataRelation(table, strings.ToLower(part), version)
	}
	return r.lakeRelation(table.Read(version))
}

func (r resolver) lakeRelation(table lake.Table, err error) (planner.Relation, error) {
	if err == nil {
		r.opened.Store(&table, nil)
	}
	return planner.Relation{Lake: table}, err
}

func metadataRelation(table *catalog.Table, name string, version catalog.Version) (planner.Relation, error) {
	columns, err := table.InspectColumns(name)
	relation := planner.Relation{Rows: func(ctx *sql.Context) ([][]types.Value, error) {
		rows, err := table.Inspect(ctx, name, version)
		return rows.Values, err
	}}
	for _, column := range columns {
		relation.Columns = append(relation.Columns, planner.Column{Name: column.Name, Type: column.Type, Nullable: !column.Required})
	}
	return relation, err
}

func versionOfPart(part string) (catalog.Version, error) {
	for _, prefix := range []string{branchPart, tagPart} {
		if ref, ok := strings.CutPrefix(part, prefix); ok && ref != "" {
			return catalog.Version{Ref: ref}, nil
		}
	}
	n, err := strconv.ParseInt(part[strings.LastIndexByte(part, '_')+1:], 10, 64)
	switch {
	case err != nil:
		return catalog.Version{}, sqlerr.New(sqlerr.WrongValue, "%s names no version of a table", part)
	case strings.HasPrefix(part, snapshotPart):
		return catalog.Version{SnapshotID: &n}, nil
	}
	return catalog.Version{Time: time.UnixMilli(n)}, nil
}

// versionAsOf reads what dialect made of an AS OF. A tag or branch wins over an id or a time that is spelled alike.
func (r resolver) versionAsOf(table *catalog.Table, asOf types.Value) (catalog.Version, error) {
	kind, point, _ := strings.Cut(asOf.S, ":")
	if kind += ":"; asOf.Null || point == "" {
		return catalog.Version{}, sqlerr.New(sqlerr.WrongValue, "AS OF takes a snapshot id, a time, a tag or a branch, and not NULL or ''")
	}
	n, notNumber := strconv.ParseInt(point, 10, 64)
	_, isTime := types.ParseDatetime(point)
	if kind != dialect.AsOfTime {
		ref := catalog.Version{Ref: point}
		if _, err := table.Read(ref); err == nil || notNumber != nil && (kind == dialect.AsOfVersion || !isTime) {
			return ref, nil
		} else if notNumber == nil {
			return catalog.Version{SnapshotID: &n}, nil
		}
	}
	// Spark counts seconds. MySQL's 20240131120000 is far beyond any such count.
	if maxSecondsDigits := 11; notNumber == nil && (!isTime || len(point) <= maxSecondsDigits && len(point) != len("20240131")) {
		return catalog.Version{Time: time.Unix(n, 0)}, nil
	}
	if !isTime {
		return catalog.Version{}, sqlerr.New(sqlerr.WrongValue, "Incorrect TIMESTAMP value for AS OF: '%s'", point)
	}
	moment, err := r.evaluate(ast.NewStrVal([]byte(point)), types.TimestampType)
	return catalog.Version{Time: time.UnixMicro(moment.N.Int64())}, err
}

func (r resolver) TableFunction(_ *sql.Context, name string, arguments []types.Value) (planner.Relation, error) {
	name = strings.ToLower(name)
	open, ok := tableFunctions[name]
	if !ok {
		return planner.Relation{}, sqlerr.New(noSuchRoutine, "there is no table function %s; there are read_parquet and read_iceberg", name)
	}
	paths := make([]string, len(arguments))
	for i, argument := range arguments {
		if paths[i] = argument.S; argument.Null || !argument.Type.IsText() || argument.S == "" {
			return planner.Relation{}, sqlerr.New(sqlerr.WrongArguments, "%s takes paths as strings, and argument %d is %q", name, i+1, argument)
		}
	}
	if len(paths) == 0 {
		return planner.Relation{}, sqlerr.New(sqlerr.WrongArguments, "%s takes a path, such as 's3://bucket/folder'", name)
	}
	ctx := context.Context(r.ctx)
	if r.client.Remote {
		ctx = storage.WithLocalGuard(ctx, r.host.options.Policy.CheckFile)
	}
	return r.lakeRelation(r.files.get(fmt.Sprintf("%s%q", name, paths), func() (lake.Table, error) { return open(ctx, r.host, paths) }))
}

var tableFunctions = map[string]func(context.Context, *Host, []string) (lake.Table, error){
	"read_parquet": func(ctx context.Context, host *Host, paths []string) (lake.Table, error) {
		return host.executor.OpenParquet(ctx, paths)
	},
	"read_iceberg": func(ctx context.Context, host *Host, paths []string) (lake.Table, error) {
		if len(paths) > 1 {
			return nil, sqlerr.New(sqlerr.WrongArguments, "read_iceberg takes one path: a table's folder, or one of its metadata files")
		}
		table, err := host.options.Catalog.OpenIceberg(ctx, paths[0])
		if err != nil {
			return nil, err
		}
		return table.Read(catalog.Version{})
	},
}

// inventory answers listings' questions about the lake.
type inventory struct{ *statement }

func (i inventory) Databases(ctx context.Context) ([]string, error) {
	return i.databaseList.get(struct{}{}, func() ([]string, error) { return i.host.options.Catalog.Databases(ctx) })
}

func (i inventory) FindDatabase(ctx context.Context, name string) (string, error) {
	stored, err := i.database(ctx, name)
	if sqlerr.CodeOf(err) == unknownDatabase {
		return "", nil
	}
	return stored, err
}

func (i inventory) Objects(ctx context.Context, database string) ([]builtin.Object, error) {
	return i.objects.get(database, func() (objects []builtin.Object, err error) {
		tables, tablesErr := i.host.options.Catalog.Tables(ctx, database)
		for _, table := range tables {
			objects = append(objects, builtin.Object{Name: table})
		}
		views, viewsErr := i.viewsOf(database)
		for _, view := range views {
			objects = append(objects, builtin.Object{Name: view.Name, IsView: true, Query: view.Query})
		}
		return objects, cmp.Or(tablesErr, viewsErr)
	})
}

func (i inventory) Describe(_ context.Context, database, table string) (builtin.Description, error) {
	return i.descriptions.get(catalog.Name{Database: database, Table: table}, func() (builtin.Description, error) {
		written := dialect.TableName{Database: database, Table: table}
		name, part, err := i.locate(written)
		if err != nil {
			return builtin.Description{}, err
		}
		if view, err := i.view(name); view != nil || part != "" || err != nil {
			return i.describeQuery(written)
		}
		loaded, err := i.table(name)
		if err != nil {
			return builtin.Description{}, err
		}
		definition, err := loaded.Definition()
		return builtin.Description{Columns: definition.Columns, Comment: definition.Comment}, err
	})
}

func (i inventory) describeQuery(name dialect.TableName) (description builtin.Description, err error) {
	query, err := i.plan(selectAll(name.AST()), nil)
	if err != nil {
		return description, err
	}
	for _, column := range query.Columns() {
		description.Columns = append(description.Columns, catalog.Column{Column: lake.Column{Name: column.Name, Type: column.Type, Required: !column.Nullable}})
	}
	return description, nil
}
