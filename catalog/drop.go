package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/alter"
	"lakesql/catalog/internal/commit"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/metastore/sqlstore"
)

const concurrentLoads = 16

// Purge says whether dropping a table deletes its files. Files outside the
// table's folders, and those that another table in the same folder needs, always stay.
type Purge uint8

// The choices.
const (
	KeepFiles Purge = iota
	// PurgeOwn deletes them if lakesql created the table and chose its folder.
	PurgeOwn
	// PurgeAll deletes them whoever created the table, or fails if gc.enabled is false.
	PurgeAll
)

// DropTable removes a table's name, and then perhaps its files.
func (c *Catalog) DropTable(ctx context.Context, name Name, purge Purge) error {
	db, err := c.findDatabase(ctx, name.Database)
	if err != nil {
		return err
	}
	for {
		stored, version, err := db.loadTable(ctx, name.Table)
		if err == nil {
			err = c.newTable(db, stored.Table, version).drop(ctx, purge)
		} else if errors.Is(err, ErrNoTable) {
			err = c.dropFileset(ctx, db, name.Table, purge)
		} else if errors.Is(err, metastore.ErrUnreadable) && purge != PurgeAll {
			err = db.store.Drop(ctx, stored, metastore.Version{})
		}
		if !errors.Is(err, metastore.ErrStale) {
			return about("table", name, err)
		}
	}
}

func (t *Table) drop(ctx context.Context, purge Purge) error {
	mayDelete := t.version.Metadata.Properties.Bool("gc.enabled", true)
	if purge == PurgeAll && !mayDelete {
		return commit.ErrNoGarbageCollection
	}
	if purge == KeepFiles || purge == PurgeOwn && (!mayDelete || !alter.IsManaged(t.version.Metadata)) {
		return t.store.Drop(ctx, t.stored, t.version)
	}
	if purger, ok := t.store.(metastore.Purger); ok {
		err := purger.DropAndPurge(ctx, t.stored)
		if err != nil && purge == PurgeOwn && !errors.Is(err, ErrNoTable) && !errors.Is(err, metastore.ErrUncertain) {
			return t.store.Drop(ctx, t.stored, t.version) // some catalogs forbid purging
		}
		return err
	}
	if err := t.store.Drop(ctx, t.stored, t.version); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	files, err := t.filesToPurge(ctx)
	if err == nil {
		err = t.catalog.io.Delete(ctx, files...)
	}
	if err != nil && purge == PurgeAll {
		return fmt.Errorf("it was dropped, but its files are left: %w", err)
	} else if err != nil {
		slog.Warn("a dropped table's files are left", "table", t.name, "cause", err)
	}
	return nil
}

func (t *Table) filesToPurge(ctx context.Context) (urls []string, err error) {
	files, err := t.Reachable(ctx)
	if err != nil {
		return nil, err
	}
	neighbours, err := t.catalog.neighbours(ctx, t, t.Folders(), true)
	if err != nil {
		return nil, err
	}
	for _, neighbour := range neighbours {
		needed, err := neighbour.Reachable(ctx)
		if err != nil {
			return nil, err
		}
		for key := range needed {
			delete(files, key)
		}
	}
	if alter.IsManaged(t.version.Metadata) && len(neighbours) == 0 {
		// The folder was made for this table, so what is left in its two parts is the table's orphans.
		for _, part := range []string{"/data", "/metadata"} {
			for object, err := range t.catalog.io.List(ctx, t.Location()+part) {
				if err != nil {
					return nil, err
				}
				files[NormalizeURL(object.URL)] = StoredFile{URL: object.URL}
			}
		}
	}
	folders := t.Folders()
	for _, file := range files {
		if slices.ContainsFunc(folders, func(folder string) bool { return IsInside(file.URL, folder) }) {
			urls = append(urls, file.URL)
		}
	}
	return urls, nil
}

// Neighbours returns the other tables that have files in a folder that equals, holds or lies
// in one of a table's folders, or in one of extra. It loads every table of every
// catalog, and fails if it can't.
func (c *Catalog) Neighbours(ctx context.Context, table *Table, extra ...string) ([]*Table, error) {
	return c.neighbours(ctx, table, append(table.Folders(), extra...), false)
}

func overlaps(folder string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return IsInside(folder+"/file", other) || IsInside(other, folder) })
}

// neighbours returns the other tables that have files in some folders. A quick
// search covers only the table's own catalog, and passes over damaged tables.
func (c *Catalog) neighbours(ctx context.Context, table *Table, folders []string, isQuick bool) (found []*Table, err error) {
	isNear := func(used []string) bool {
		return slices.ContainsFunc(used, func(folder string) bool { return overlaps(folder, folders) })
	}
	for _, source := range c.sources {
		if isQuick && source != c.sourceOf(table.name.Database) {
			continue
		}
		others, err := c.tablesOf(ctx, source, table, isQuick, func(metadataFile string) bool {
			used, isKnown := c.usedFolders.Get(metadataFile)
			return !isKnown || isNear(used)
		})
		if err != nil {
			return nil, fmt.Errorf("looking for tables that share its folder: %w", err)
		}
		for _, other := range others {
			used := other.version.Metadata.UsedFolders()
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
