package catalog

import (
	"context"
	"errors"

	"lakesql/internal/lake"
)

var errPending = errors.New("Iceberg tables are not built yet")

// Purge says whether dropping a table deletes its files.
type Purge uint8

// The choices.
const (
	KeepFiles Purge = iota
	PurgeOwn
	PurgeAll
)

// Table is one version of a table.
type Table struct{}

// Transaction stages changes to one table.
type Transaction struct{}

// MetadataTables returns the names that Table.Inspect takes.
func MetadataTables() []string {
	return []string{"files", "history", "manifests", "partitions", "properties", "refs", "snapshots"}
}

func (c *Catalog) LoadTable(ctx context.Context, name Name) (*Table, error) {
	db, err := c.findDatabase(ctx, name.Database)
	if err == nil {
		_, _, err = db.loadTable(ctx, name.Table)
	}
	return nil, err
}
func (c *Catalog) OpenIceberg(ctx context.Context, path string) (*Table, error) {
	return nil, errPending
}
func (c *Catalog) CreateTable(ctx context.Context, name Name, definition Definition, replace bool) (*Transaction, error) {
	return nil, errPending
}
func (c *Catalog) DropTable(ctx context.Context, name Name, purge Purge) error { return errPending }
func (c *Catalog) RenameTable(ctx context.Context, from, to Name) error        { return errPending }
func (t *Table) Name() Name                                                    { return Name{} }
func (t *Table) Definition() (Definition, error)                               { return Definition{}, errPending }
func (t *Table) Read(version Version) (lake.Table, error)                      { return nil, errPending }
func (t *Table) Inspect(ctx context.Context, name string, version Version) (Rows, error) {
	return Rows{}, errPending
}
func (t *Table) InspectColumns(name string) ([]lake.Column, error)  { return nil, errPending }
func (t *Table) Begin() (*Transaction, error)                       { return nil, errPending }
func (t *Transaction) Table() *Table                                { return nil }
func (t *Transaction) WriteSpec() (lake.WriteSpec, error)           { return lake.WriteSpec{}, errPending }
func (t *Transaction) Write(ctx context.Context, write Write) error { return errPending }
func (t *Transaction) DeleteWholeFiles(ctx context.Context, branch string, filter lake.Predicate) (rows int64, ok bool, err error) {
	return 0, false, errPending
}
func (t *Transaction) Alter(ctx context.Context, alterations ...Alteration) error { return errPending }
func (t *Transaction) Commit(ctx context.Context) error                           { return errPending }
func (t *Transaction) Rollback(ctx context.Context)                               {}
