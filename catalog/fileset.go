package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/fileset"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
	"lakesql/internal/sqlerr"
)

// FilesetFile is a file of a fileset, wherever it now is.
type FilesetFile = fileset.File

// FilesetScheme starts the paths that stand for a fileset's files: fileset://DATABASE/NAME/FOLDER.
const FilesetScheme = "fileset://"

var errIsFileset = sqlerr.New(sqlerr.NotSupported, "it is a fileset, whose rows only list its files")

// filesetsVersion counts the incompatible changes to filesets.
const filesetsVersion = 1

// filesets is the document that holds those of one database.
type filesets struct {
	Version int                         `json:"version"`
	ByName  map[string]*fileset.Fileset `json:"filesets"`
}

func (c *Catalog) filesetsOf(ctx context.Context, db database) (all filesets, revision int64, err error) {
	all = filesets{filesetsVersion, map[string]*fileset.Fileset{}}
	document, revision, err := c.State(ctx, "filesets/"+db.name)
	if err == nil && revision > 0 {
		err = json.Unmarshal([]byte(document), &all)
	}
	if err == nil && all.Version > filesetsVersion {
		err = errors.New("a newer lakesql wrote them")
	}
	return all, revision, about("the filesets of database", db.name, err)
}

// editFilesets runs edit again for as long as others change the document first.
func (c *Catalog) editFilesets(ctx context.Context, db database, edit func(map[string]*fileset.Fileset) error) error {
	for {
		all, revision, err := c.filesetsOf(ctx, db)
		if err != nil {
			return err
		} else if err := edit(all.ByName); err != nil {
			return err
		}
		document, err := json.Marshal(all)
		if err != nil {
			return err
		} else if swapped, err := c.SwapState(ctx, "filesets/"+db.name, string(document), revision); swapped || err != nil {
			return err
		}
	}
}

// loadFileset returns ErrNoTable if there is none.
func (c *Catalog) loadFileset(ctx context.Context, db database, name string) (*Table, error) {
	all, _, err := c.filesetsOf(ctx, db)
	if err == nil {
		name, err = matchName(slices.Collect(maps.Keys(all.ByName)), name, ErrNoTable)
	}
	if err != nil {
		return nil, err
	}
	return c.filesetTable(db, name, all.ByName[name]), nil
}

func (c *Catalog) filesetTable(db database, name string, set *fileset.Fileset) *Table {
	outline := metadata.New(set.ID, set.Location, 0)
	maps.Copy(outline.Properties, set.Properties)
	return c.newTable(db, name, metastore.Version{Metadata: outline, Foreign: set})
}

// CreateFileset gives a name to a folder of files of any kind, which is then a
// table that lists them. With replace it changes the properties of one that exists.
// check sees the fileset before it is stored, and may refuse it.
func (c *Catalog) CreateFileset(ctx context.Context, name Name, location string, properties map[string]string, replace bool, check func(*Table) error) error {
	db, err := c.findDatabase(ctx, name.Database)
	if err != nil {
		return err
	} else if location, err = absoluteLocation(location); location == "" {
		return cmp.Or(err, errors.New("a fileset needs a location"))
	}
	set := &fileset.Fileset{ID: uuid.NewString(), Location: location, Properties: properties}
	if old, err := c.loadFileset(ctx, db, name.Table); err == nil && replace {
		if name.Table, set.ID, set.ColdFolders = old.name.Table, old.UUID(), old.fileset().ColdFolders; old.Location() != location {
			return old.describe(fmt.Errorf("its location is %s, which can't be changed", old.Location()))
		}
	} else if _, err := c.vacancy(ctx, name); err != nil {
		return err
	}
	table := c.filesetTable(db, name.Table, set)
	// The place is recorded before any file moves there.
	if cold := table.ColdFolder(); cold != "" && overlaps(cold, []string{location}) {
		return table.describe(errors.New("its cold location must lie outside its location"))
	} else if cold != "" && !slices.Contains(set.ColdFolders, cold) {
		set.ColdFolders = append(set.ColdFolders, cold)
	}
	if err := check(table); err != nil {
		return err
	}
	return table.describe(c.editFilesets(ctx, db, func(all map[string]*fileset.Fileset) error {
		if other := all[name.Table]; other != nil && other.ID != set.ID {
			return ErrTableExists
		} else if other != nil {
			set.ColdFolders = slices.Compact(slices.Sorted(slices.Values(slices.Concat(other.ColdFolders, set.ColdFolders))))
		}
		all[name.Table] = set
		return nil
	}))
}

func (c *Catalog) dropFileset(ctx context.Context, db database, name string, purge Purge) error {
	table, err := c.loadFileset(ctx, db, name)
	if err != nil {
		return err
	} else if purge == PurgeAll {
		return errors.New("it is a fileset, whose files only its lifecycle deletes: drop it without PURGE")
	}
	return c.editFilesets(ctx, db, func(all map[string]*fileset.Fileset) error {
		delete(all, table.name.Table)
		return nil
	})
}

// IsFileset reports whether the table is a fileset. Its rows are its metadata table "files".
func (t *Table) IsFileset() bool { return t.fileset() != nil }

func (t *Table) fileset() *fileset.Fileset {
	set, _ := t.version.Foreign.(*fileset.Fileset)
	return set
}

// FilesetFiles lists a fileset, hot and cold, in the order of its paths.
func (t *Table) FilesetFiles(ctx context.Context) ([]FilesetFile, error) {
	if !t.IsFileset() {
		return nil, t.describe(errors.New("it isn't a fileset"))
	}
	files, err := t.fileset().List(ctx, t.catalog.io)
	return files, t.describe(err)
}

// FilesetColdURL returns where the cold copy of a fileset's file belongs.
func (t *Table) FilesetColdURL(file FilesetFile) string { return fileset.ColdURL(t.ColdFolder(), file) }

// FilesetParquet returns a glob for each Parquet file at or below a path that starts with FilesetScheme.
func (c *Catalog) FilesetParquet(ctx context.Context, path string) (urls []string, err error) {
	parts := append(strings.SplitN(strings.TrimRight(strings.TrimPrefix(path, FilesetScheme), "/"), "/", 3), "", "")
	table, err := c.LoadTable(ctx, Name{parts[0], parts[1]})
	if err != nil {
		return nil, err
	}
	files, err := table.FilesetFiles(ctx)
	for _, file := range files {
		if strings.HasSuffix(file.Path, ".parquet") && (parts[2] == "" || strings.HasPrefix(file.Path+"/", parts[2]+"/")) {
			urls = append(urls, fileio.Literal(file.URL))
		}
	}
	if err == nil && len(urls) == 0 {
		err = fmt.Errorf("%s holds no .parquet file", path)
	}
	return urls, err
}
