package paimon

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
	"lakesql/internal/sqlerr"
	"lakesql/storage"
)

// ErrReadOnly refuses a change. Paimon's writers rename files to commit, which no writer in another program can safely race on S3.
var ErrReadOnly = sqlerr.New(sqlerr.NotSupported, "lakesql only reads Paimon tables: change them with Flink or Spark")

const databaseSuffix = ".db"

// Warehouse is Paimon's catalog in a file system: DATABASE.db/TABLE. It implements metastore.Store.
type Warehouse struct {
	Folder string
	Cache  *Cache
}

// tables returns the paths DATABASE.db/TABLE of the tables in the databases that match a pattern.
func (w *Warehouse) tables(ctx context.Context, databases string) (paths []string, err error) {
	for object, err := range w.Cache.io.Glob(ctx, fileio.Literal(w.Folder)+"/"+databases+databaseSuffix+"/*/schema/schema-*") {
		if errors.Is(err, storage.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		segments := strings.Split(object.URL, "/")
		paths = append(paths, strings.Join(segments[len(segments)-4:len(segments)-2], "/"))
	}
	return slices.Compact(paths), nil
}

// Namespaces implements metastore.Store. A database without tables doesn't show.
func (w *Warehouse) Namespaces(ctx context.Context) (all [][]string, err error) {
	paths, err := w.tables(ctx, "*")
	for _, path := range paths {
		database, _, _ := strings.Cut(path, databaseSuffix+"/")
		all = append(all, []string{database})
	}
	return slices.CompactFunc(all, slices.Equal), err
}

// Tables implements metastore.Store.
func (w *Warehouse) Tables(ctx context.Context, namespace []string) ([]string, error) {
	paths, err := w.tables(ctx, fileio.Literal(namespace[0]))
	for i, path := range paths {
		_, paths[i], _ = strings.Cut(path, "/")
	}
	return paths, err
}

// Load implements metastore.Store.
func (w *Warehouse) Load(ctx context.Context, name metastore.Name) (metastore.Version, error) {
	if strings.ContainsAny(name.Table, `/\`) || strings.Trim(name.Table, ".") == "" {
		return metastore.Version{}, metastore.ErrNoTable
	}
	table, err := Open(ctx, w.Cache, w.Folder+"/"+name.Namespace[0]+databaseSuffix+"/"+name.Table)
	if err != nil {
		return metastore.Version{}, err
	}
	return table.Version(), nil
}

// CreateNamespace implements metastore.Store.
func (*Warehouse) CreateNamespace(context.Context, []string) error { return ErrReadOnly }

// DropNamespace implements metastore.Store.
func (*Warehouse) DropNamespace(context.Context, []string) error { return ErrReadOnly }

// Prepare implements metastore.Store.
func (*Warehouse) Prepare(context.Context, metastore.Name, *metadata.Table) (*metadata.Table, error) {
	return nil, ErrReadOnly
}

// Commit implements metastore.Store.
func (*Warehouse) Commit(context.Context, metastore.Name, metastore.Version, *metadata.Table) (metastore.Version, error) {
	return metastore.Version{}, ErrReadOnly
}

// Register implements metastore.Store.
func (*Warehouse) Register(context.Context, metastore.Name, metastore.Version) error {
	return ErrReadOnly
}

// Rename implements metastore.Store.
func (*Warehouse) Rename(context.Context, metastore.Name, metastore.Name) error { return ErrReadOnly }

// Drop implements metastore.Store.
func (*Warehouse) Drop(context.Context, metastore.Name, metastore.Version) error { return ErrReadOnly }

// Close implements metastore.Store.
func (*Warehouse) Close() error { return nil }
