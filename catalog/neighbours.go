package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/metastore/sqlstore"
)

const concurrentLoads = 16

// Neighbours returns the other tables that have files in a folder that equals, holds or lies in
// one of a table's folders, or in one of extra, and the filesets whose folders equal or lie in those.
// It loads every table of every catalog, and fails if it can't.
func (c *Catalog) Neighbours(ctx context.Context, table *Table, extra ...string) ([]*Table, error) {
	return c.neighbours(ctx, table, append(table.Folders(), extra...), false)
}

// neighbours returns the other tables that have files in some folders. A quick
// search covers only the table's own catalog, and passes over damaged tables.
func (c *Catalog) neighbours(ctx context.Context, table *Table, folders []string, isQuick bool) (found []*Table, err error) {
	places := fileio.PlacesOf(folders...)
	isNear := func(used []string) bool { return fileio.Overlap(fileio.PlacesOf(used...), places) }
	sources := []*source{c.sourceOf(table.name.Database)}
	if !isQuick {
		if sources, err = c.currentSources(ctx); err != nil {
			return nil, fmt.Errorf("looking for tables that share its folder: %w", err)
		}
	}
	for _, source := range sources {
		others, err := c.tablesOf(ctx, source, table, isQuick, func(metadataFile string) bool {
			used, isKnown := c.usedFolders.Get(metadataFile)
			return !isKnown || isNear(used)
		})
		if err == nil {
			var filesets []*Table
			filesets, err = c.embeddedFilesets(ctx, source, table)
			others = append(others, filesets...)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for tables that share its folder: %w", err)
		}
		for _, other := range others {
			if other.IsFileset() {
				if other.fileset().LiesIn(places) {
					found = append(found, other)
				}
				continue
			}
			used := other.version.Metadata.UsedFolders()
			if other.IsPaimon() {
				outside, err := other.paimon().OutsideFolders(ctx)
				if used = append(used, outside...); err != nil {
					return nil, fmt.Errorf("looking for tables that share its folder: %w", other.describe(err))
				}
			}
			if c.usedFolders.Put(other.MetadataFile(), used, int64((1+len(used))*len(other.MetadataFile()))); isNear(used) {
				found = append(found, other)
			}
		}
	}
	return found, nil
}

// tablesOf loads a source's tables but for one. Where it knows their metadata files beforehand, it asks isWanted.
func (c *Catalog) tablesOf(ctx context.Context, source *source, except *Table, skipsDamaged bool, isWanted func(metadataFile string) bool) ([]*Table, error) {
	store, err := source.connect(ctx)
	if err != nil {
		return nil, err
	}
	var names []metastore.Name
	if sql, ok := store.(*sqlstore.Store); ok {
		names, err = sql.TablesWhere(ctx, isWanted)
	} else {
		names, err = metastore.AllTables(ctx, store)
	}
	if err != nil {
		return nil, source.describe(err)
	}
	tables := make([]*Table, len(names))
	loaders, ctx := errgroup.WithContext(ctx)
	loaders.SetLimit(concurrentLoads)
	for i, name := range names {
		if store == except.store && name.String() == except.stored.String() {
			continue
		}
		loaders.Go(func() error {
			version, err := store.Load(ctx, name)
			if err == nil {
				tables[i] = c.newTable(database{source.databaseName(name.Namespace), name.Namespace, store}, name.Table, version)
			} else if !errors.Is(err, ErrNoTable) && (!skipsDamaged || !errors.Is(err, metastore.ErrUnreadable)) {
				return about("table", name, err)
			}
			return nil
		})
	}
	err = loaders.Wait()
	return slices.DeleteFunc(tables, func(t *Table) bool { return t == nil }), err
}
