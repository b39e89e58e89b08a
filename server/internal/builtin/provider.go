package builtin

import (
	"slices"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"

	"lakesql/internal/sqlerr"
)

// provider shows go-mysql-server the databases of the statement's inventory.
type provider struct{}

func (provider) Database(ctx *sql.Context, name string) (sql.Database, error) {
	// Each binding looks for the accounts here, which must not cost a catalog request.
	if name == "mysql" {
		return nil, sql.ErrDatabaseNotFound.New(name)
	}
	stored, err := inventoryOf(ctx).FindDatabase(ctx, name)
	if err == nil && stored == "" {
		err = sql.ErrDatabaseNotFound.New(name)
	}
	return database(stored), err
}

func (p provider) HasDatabase(ctx *sql.Context, name string) bool {
	_, err := p.Database(ctx, name)
	return err == nil
}

func (provider) AllDatabases(ctx *sql.Context) (all []sql.Database) {
	names, err := inventoryOf(ctx).Databases(ctx)
	if err != nil {
		warnUnreadable(ctx, "a catalog", err)
	}
	for _, name := range names {
		all = append(all, database(name))
	}
	return all
}

// Function turns LOAD_FILE off.
func (provider) Function(_ *sql.Context, _, name string) (sql.Function, bool) {
	if !strings.EqualFold(name, "load_file") {
		return nil, false
	}
	return sql.FunctionN{Name: "load_file", Fn: func(*sql.Context, ...sql.Expression) (sql.Expression, error) {
		return nil, sqlerr.New(1290, "LOAD_FILE is turned off")
	}}, true
}

// database is a lake database. One that can't be listed is empty, with a warning.
type database string

func (d database) Name() string { return string(d) }

func (d database) objects(ctx *sql.Context) []Object {
	objects, err := inventoryOf(ctx).Objects(ctx, string(d))
	if err != nil {
		warnUnreadable(ctx, "database "+string(d), err)
	}
	return objects
}

func (d database) GetTableNames(ctx *sql.Context) (names []string, err error) {
	for _, object := range d.objects(ctx) {
		if !object.IsView {
			names = append(names, object.Name)
		}
	}
	return names, nil
}

func (d database) GetTableInsensitive(ctx *sql.Context, name string) (sql.Table, bool, error) {
	found := slices.ContainsFunc(d.objects(ctx), func(object Object) bool { return strings.EqualFold(object.Name, name) })
	return namedTable(name), found, nil
}

func (d database) AllViews(ctx *sql.Context) (views []sql.ViewDefinition, err error) {
	for _, object := range d.objects(ctx) {
		if object.IsView {
			views = append(views, sql.ViewDefinition{Name: object.Name})
		}
	}
	return views, nil
}

var errNotHere = sqlerr.New(sqlerr.NotSupported, "this kind of statement cannot use lake tables or views")

func (database) GetViewDefinition(*sql.Context, string) (sql.ViewDefinition, bool, error) {
	return sql.ViewDefinition{}, false, nil
}

func (database) CreateView(*sql.Context, string, string, string) error { return errNotHere }

func (database) DropView(*sql.Context, string) error { return errNotHere }

// namedTable is a lake table or view without columns, keys or rows.
type namedTable string

func (t namedTable) Name() string                 { return string(t) }
func (t namedTable) String() string               { return string(t) }
func (namedTable) Schema(*sql.Context) sql.Schema { return nil }
func (namedTable) Collation() sql.CollationID     { return sql.Collation_utf8mb4_0900_bin }

func (namedTable) Partitions(*sql.Context) (sql.PartitionIter, error) { return nil, errNotHere }

func (namedTable) PartitionRows(*sql.Context, sql.Partition) (sql.RowIter, error) {
	return nil, errNotHere
}
