package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/inspect"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/paimon"
	"lakesql/internal/sqlerr"
)

const paimonCacheBytes = 128 << 20

// OpenPaimon opens the Paimon table in a folder without a catalog, for reading.
func (c *Catalog) OpenPaimon(ctx context.Context, path string) (*Table, error) {
	folder, err := fileio.Absolute(path)
	if folder == "" {
		return nil, cmp.Or(err, errors.New("the path of a Paimon table can't be empty"))
	}
	table, err := paimon.Open(ctx, c.paimonFiles, folder)
	if errors.Is(err, ErrNoTable) {
		return nil, fmt.Errorf("%s isn't a Paimon table: it has no schema/schema-N", path)
	} else if err != nil {
		return nil, err
	}
	return &Table{catalog: c, name: Name{Table: path}, version: table.Version()}, nil
}

func openPaimonWarehouse(_ context.Context, options metastore.Options) (metastore.Store, error) {
	folder, err := fileio.Absolute(strings.TrimPrefix(options.URI, "paimon:"))
	if folder == "" || options.Warehouse != "" {
		return nil, cmp.Or(err, errors.New("a Paimon catalog's URI is paimon: and its warehouse, which isn't set apart"))
	}
	return paimon.NewWarehouse(folder, paimon.NewCache(options.IO, paimonCacheBytes)), metastore.CheckProperties(options.Properties, nil)
}

// IsPaimon reports whether the table is Paimon's. Such a table can be read and described,
// and has DataFiles, Partitions and Reachable. It has no transactions.
func (t *Table) IsPaimon() bool { return t.paimon() != nil }

func (t *Table) paimon() *paimon.Table {
	table, _ := t.version.Foreign.(*paimon.Table)
	return table
}

// CheckPaimonCommit returns why lakesql can't safely commit to a Paimon table, if it can't.
func (t *Table) CheckPaimonCommit() error {
	if !t.IsPaimon() {
		return t.describe(errors.New("it isn't a Paimon table"))
	} else if t.store == nil {
		return t.describe(errInNoCatalog)
	}
	return t.describe(t.paimon().CheckCommit())
}

// DropPaimonPartitions commits a snapshot without the partitions of some DataFiles. It deletes no file.
func (t *Table) DropPaimonPartitions(ctx context.Context, files []*File) error {
	if err := t.CheckPaimonCommit(); err != nil {
		return err
	}
	return t.describe(t.paimon().DropPartitions(ctx, files))
}

// MovePaimonFiles commits a snapshot in which copies stand for those of some
// DataFiles that are still live. It deletes the copies that it surely doesn't use.
func (t *Table) MovePaimonFiles(ctx context.Context, copies map[*File]string) error {
	if err := t.CheckPaimonCommit(); err != nil {
		return err
	}
	return t.describe(t.paimon().MoveFiles(ctx, copies))
}

func (t *Table) inspectPaimon(ctx context.Context, name string, version Version) (Rows, error) {
	switch strings.ToLower(name) {
	case "files":
		files, err := t.DataFiles(ctx, version, nil)
		if err != nil {
			return Rows{}, err
		}
		return inspect.ForeignFiles(t.paimon().PartitionFields(), files)
	case "partitions":
		totals, err := t.Partitions(ctx, version)
		if err != nil {
			return Rows{}, err
		}
		return inspect.ForeignPartitions(t.paimon().PartitionFields(), totals)
	case "history", "properties", "refs", "snapshots":
		history, err := t.paimon().History(ctx)
		if err != nil {
			return Rows{}, t.describe(err)
		}
		return inspect.Read(ctx, name, inspect.Source{Metadata: history})
	}
	return Rows{}, sqlerr.New(sqlerr.NotSupported, "a Paimon table has only the metadata tables files, history, partitions, properties, refs and snapshots")
}
