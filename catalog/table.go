package catalog

import (
	"context"
	"errors"
	"maps"
	"time"

	"lakesql/catalog/internal/alter"
	"lakesql/catalog/internal/fileset"
	"lakesql/catalog/internal/inspect"
	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/paimon"
	"lakesql/catalog/internal/snapshot"
	"lakesql/internal/lake"
)

// Table is one version of a table. It never changes, and is safe for concurrent use.
type Table struct {
	catalog *Catalog
	name    Name
	// store is nil for a table that was opened by its path, and stored is its name there.
	store     metastore.Store
	stored    metastore.Name
	manifests manifest.Store
	version   metastore.Version
}

// LoadTable returns a table's current version, or ErrNoTable.
func (c *Catalog) LoadTable(ctx context.Context, name Name) (*Table, error) {
	db, err := c.findDatabase(ctx, name.Database)
	if err != nil {
		return nil, err
	}
	stored, version, err := db.loadTable(ctx, name.Table)
	if errors.Is(err, ErrNoTable) {
		table, err := c.loadFileset(ctx, db, name.Table)
		return table, about("table", name, err)
	} else if err != nil {
		return nil, about("table", name, err)
	}
	return c.newTable(db, stored.Table, version), nil
}

func (c *Catalog) newTable(db database, name string, version metastore.Version) *Table {
	return &Table{
		catalog: c, name: Name{db.name, name}, store: db.store, stored: metastore.Name{Namespace: db.namespace, Table: name},
		manifests: manifest.Store{IO: c.io, Cache: c.manifests}, version: version,
	}
}

// at returns another version of the same table.
func (t *Table) at(version metastore.Version) *Table {
	other := *t
	other.version = version
	return &other
}

func (t *Table) describe(err error) error { return about("table", t.name, err) }

// checkIceberg refuses what would change a table of another format, or take it for an empty Iceberg one.
func (t *Table) checkIceberg() error {
	if t.IsPaimon() {
		return t.describe(paimon.ErrReadOnly)
	} else if t.IsFileset() {
		return t.describe(errIsFileset)
	}
	return nil
}

// Name returns the name as it is stored.
func (t *Table) Name() Name { return t.name }

// UUID tells the table from others that have had its name.
func (t *Table) UUID() string { return t.version.Metadata.UUID }

// Location returns the table's folder.
func (t *Table) Location() string { return t.version.Metadata.Location }

// Folders returns the location, and the folders outside it to which properties send new files.
func (t *Table) Folders() []string { return t.version.Metadata.Folders() }

// MetadataFile returns the URL of this version. It is empty for one that isn't committed.
func (t *Table) MetadataFile() string { return t.version.File }

// FormatVersion returns the version of Iceberg's format.
func (t *Table) FormatVersion() int { return t.version.Metadata.FormatVersion }

// Properties returns a copy of all properties.
func (t *Table) Properties() map[string]string { return maps.Clone(t.version.Metadata.Properties) }

// Definition returns what would create a table like this one.
func (t *Table) Definition() (Definition, error) {
	if t.IsPaimon() {
		definition, err := t.paimon().Definition()
		return definition, t.describe(err)
	} else if t.IsFileset() {
		return t.fileset().Definition(), nil
	}
	definition, err := alter.Describe(t.version.Metadata)
	return definition, t.describe(err)
}

// Read returns the rows of one snapshot, for a scan.
func (t *Table) Read(version Version) (lake.Table, error) {
	if t.IsPaimon() {
		read, err := t.paimon().Read(t.name.String(), version)
		return read, t.describe(err)
	}
	read, err := t.open(version)
	if err != nil {
		return nil, err
	}
	return read, nil
}

func (t *Table) open(version Version) (*snapshot.Table, error) {
	if err := t.checkIceberg(); err != nil {
		return nil, err
	}
	read, err := snapshot.Open(t.name.String(), t.manifests, t.version.Metadata, version)
	return read, t.describe(err)
}

func (t *Table) find(version Version) (*metadata.Snapshot, error) {
	if err := t.checkIceberg(); err != nil {
		return nil, err
	}
	found, err := snapshot.Find(t.version.Metadata, version)
	return found, t.describe(err)
}

// Snapshot describes one commit.
type Snapshot struct {
	// ParentID is 0 for the first snapshot.
	ID, ParentID, SequenceNumber int64
	Time                         time.Time
	Operation                    string
	Summary                      map[string]string
}

func describeSnapshot(s *metadata.Snapshot) Snapshot {
	described := Snapshot{ID: s.ID, SequenceNumber: s.SequenceNumber, Time: time.UnixMilli(s.TimestampMillis), Operation: s.Operation(), Summary: maps.Clone(s.Summary)}
	if s.ParentID != nil {
		described.ParentID = *s.ParentID
	}
	return described
}

// Snapshots returns all that are retained.
func (t *Table) Snapshots() (all []Snapshot) {
	for _, s := range t.version.Metadata.Snapshots {
		all = append(all, describeSnapshot(s))
	}
	return all
}

// Snapshot returns the one that a version names, or nil for a table that was never written.
func (t *Table) Snapshot(version Version) (*Snapshot, error) {
	found, err := t.find(version)
	if found == nil {
		return nil, err
	}
	return new(describeSnapshot(found)), nil
}

// MetadataTables returns the names that Table.Inspect takes.
func MetadataTables() []string { return inspect.Names() }

// InspectColumns returns the columns of a metadata table.
func (t *Table) InspectColumns(name string) ([]lake.Column, error) {
	if t.IsFileset() && name == "files" {
		return fileset.Columns(), nil
	}
	return inspect.Columns(name)
}

// Inspect returns a metadata table.
func (t *Table) Inspect(ctx context.Context, name string, version Version) (Rows, error) {
	if t.IsPaimon() {
		return t.inspectPaimon(ctx, name, version)
	} else if t.IsFileset() && name == "files" && version == (Version{}) {
		rows, err := t.fileset().Rows(ctx, t.catalog.io)
		return rows, t.describe(err)
	} else if t.IsFileset() && name == "properties" {
		return inspect.Read(ctx, name, inspect.Source{Metadata: t.version.Metadata})
	}
	found, err := t.find(version)
	if err != nil {
		return Rows{}, err
	}
	rows, err := inspect.Read(ctx, name, inspect.Source{Store: t.manifests, Metadata: t.version.Metadata, Snapshot: found})
	return rows, t.describe(err)
}
