package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"lakesql/catalog/internal/alter"
	"lakesql/catalog/internal/commit"
	"lakesql/catalog/internal/metastore"
)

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
			var fileset *Table
			if fileset, err = c.loadFileset(ctx, db, name.Table); err == nil {
				err = fileset.drop(ctx, purge)
			}
		} else if errors.Is(err, metastore.ErrUnreadable) && purge != PurgeAll {
			err = db.store.Drop(ctx, stored, metastore.Version{})
		}
		if !errors.Is(err, metastore.ErrStale) {
			return about("table", name, err)
		}
	}
}

func (t *Table) drop(ctx context.Context, purge Purge) error {
	if t.IsFileset() {
		return t.dropFileset(ctx, purge)
	}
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
