// Package bridge reaches AWS Glue and the Hive metastore through iceberg-go,
// which knows their tables, locks and versions.
//
// The library does the swap of the metadata location and no more. Its files go
// through lakesql's storage, and its checks are replaced by a plain
// compare-and-swap, so that the commit layer decides about conflicts.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/metastore/update"
)

// library is what both of iceberg-go's catalogs do.
type library interface {
	catalog.Catalog
	RegisterTable(ctx context.Context, identifier table.Identifier, metadataLocation string) (*table.Table, error)
	Close() error
}

// backEnd is where Glue and Hive differ.
type backEnd interface {
	// use lends a catalog to one piece of work.
	use(ctx context.Context, work func(library) error) error
	// isRefusal reports whether a change that failed so has surely not happened.
	isRefusal(err error) bool
	close() error
}

// Store implements metastore.Store.
type Store struct {
	options metastore.Options
	backEnd backEnd
	cache   *metastore.Cache
}

func newStore(options metastore.Options, backEnd backEnd) *Store {
	return &Store{options, backEnd, metastore.NewCache(options.IO)}
}

// Close implements metastore.Store.
func (s *Store) Close() error { return s.backEnd.close() }

var meanings = [][2]error{
	{catalog.ErrNoSuchTable, metastore.ErrNoTable},
	{catalog.ErrNoSuchNamespace, metastore.ErrNoNamespace},
	{catalog.ErrTableAlreadyExists, metastore.ErrTableExists},
	{catalog.ErrViewAlreadyExists, metastore.ErrTableExists},
	{catalog.ErrNamespaceAlreadyExists, metastore.ErrNamespaceExists},
	{catalog.ErrNamespaceNotEmpty, metastore.ErrNamespaceNotEmpty},
}

// call runs work with the library's files going through f.
func (s *Store) call(ctx context.Context, f *files, work func(context.Context, library) error) error {
	f.ctx, f.io = ctx, s.options.IO
	err := s.backEnd.use(ctx, func(l library) error { return work(f.attach(ctx), l) })
	for _, meaning := range meanings {
		if errors.Is(err, meaning[0]) {
			return meaning[1]
		}
	}
	return err
}

func identifier(name metastore.Name) table.Identifier {
	return append(append(table.Identifier{}, name.Namespace...), name.Table)
}

// Namespaces implements metastore.Store.
func (s *Store) Namespaces(ctx context.Context) (all [][]string, err error) {
	err = s.call(ctx, &files{}, func(ctx context.Context, l library) error {
		all, err = l.ListNamespaces(ctx, nil)
		return err
	})
	return all, err
}

// CreateNamespace implements metastore.Store.
func (s *Store) CreateNamespace(ctx context.Context, namespace []string) error {
	return s.call(ctx, &files{}, func(ctx context.Context, l library) error { return l.CreateNamespace(ctx, namespace, nil) })
}

// DropNamespace implements metastore.Store.
func (s *Store) DropNamespace(ctx context.Context, namespace []string) error {
	return s.call(ctx, &files{}, func(ctx context.Context, l library) error { return l.DropNamespace(ctx, namespace) })
}

// Tables implements metastore.Store. It lists only Iceberg tables.
func (s *Store) Tables(ctx context.Context, namespace []string) (names []string, err error) {
	err = s.call(ctx, &files{}, func(ctx context.Context, l library) error {
		for found, err := range l.ListTables(ctx, namespace) {
			if err != nil {
				return err
			}
			names = append(names, found[len(found)-1])
		}
		return nil
	})
	return names, err
}

// Load implements metastore.Store.
func (s *Store) Load(ctx context.Context, name metastore.Name) (metastore.Version, error) {
	// Both keep names in lower case, and one table must have one name.
	if name.Table != strings.ToLower(name.Table) {
		return metastore.Version{}, metastore.ErrNoTable
	}
	return s.cache.Load(ctx, name, s.currentFile)
}

func (s *Store) currentFile(ctx context.Context, name metastore.Name) (string, error) {
	f := &files{onlyLocates: true}
	err := s.call(ctx, f, func(ctx context.Context, l library) error {
		if _, err := l.LoadTable(ctx, identifier(name)); f.opened == "" {
			return err
		}
		return nil
	})
	return f.opened, err
}

var validName = regexp.MustCompile(`^[a-z0-9_]+$`)

func checkName(name metastore.Name) error {
	if !validName.MatchString(name.Table) {
		return errors.New("in Glue and Hive a table's name is lower-case letters, digits and underscores")
	}
	return nil
}

// Prepare implements metastore.Store.
func (s *Store) Prepare(ctx context.Context, name metastore.Name, draft *metadata.Table) (*metadata.Table, error) {
	if err := checkName(name); err != nil {
		return nil, err
	} else if draft.Location != "" {
		return draft, nil
	}
	var folder string
	err := s.call(ctx, &files{}, func(ctx context.Context, l library) error {
		properties, err := l.LoadNamespaceProperties(ctx, name.Namespace)
		folder = properties["location"]
		return err
	})
	if err == nil && folder == "" {
		folder, err = metastore.NamespaceFolder(s.options.Warehouse, name.Namespace)
	}
	return metastore.Place(draft, folder, name), err
}

// Register implements metastore.Store.
func (s *Store) Register(ctx context.Context, name metastore.Name, file string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.call(ctx, &files{}, func(ctx context.Context, l library) error {
		_, err := l.RegisterTable(ctx, identifier(name), file)
		return err
	})
}

// unchanged is the requirement that the table is still the version that a commit builds on.
type unchanged struct {
	files *files
	base  string
}

func (unchanged) GetType() string { return "assert-metadata-location" }

func (u unchanged) Validate(table.Metadata) error {
	if u.files.opened != u.base {
		return metastore.ErrStale
	}
	return nil
}

// Commit implements metastore.Store.
func (s *Store) Commit(ctx context.Context, name metastore.Name, base metastore.Version, next *metadata.Table) (metastore.Version, error) {
	if base.Metadata == nil {
		written, err := metastore.WriteMetadata(ctx, s.options.IO, base, next)
		if err != nil {
			return metastore.Version{}, err
		}
		return s.outcome(ctx, name, written, s.Register(ctx, name, written.File))
	}
	var updates table.Updates
	if text, err := json.Marshal(append([]update.Object{}, update.Between(base.Metadata, next)...)); err != nil {
		return metastore.Version{}, err
	} else if err := json.Unmarshal(text, &updates); err != nil {
		return metastore.Version{}, err
	}
	f := &files{}
	err := s.call(ctx, f, func(ctx context.Context, l library) error {
		_, _, err := l.CommitTable(ctx, identifier(name), []table.Requirement{unchanged{f, base.File}}, updates)
		return err
	})
	switch {
	case f.written.File != "":
		committed, err := s.outcome(ctx, name, f.written, err)
		if err == nil {
			metastore.DeleteUnlogged(ctx, s.options.IO, base, committed)
		}
		return committed, err
	case errors.Is(err, table.ErrCommitFailed):
		return metastore.Version{}, fmt.Errorf("%w: %w", metastore.ErrStale, err) // another writer holds the lock
	case err != nil:
		return metastore.Version{}, err
	}
	return base, nil
}

// outcome interprets the answer to making a file current. A lost race counts as
// unconfirmed, since the AWS client may have lost it to its own earlier try.
func (s *Store) outcome(ctx context.Context, name metastore.Name, written metastore.Version, err error) (metastore.Version, error) {
	switch {
	case err == nil:
		s.cache.Add(name, written)
		return written, nil
	case s.backEnd.isRefusal(err) || errors.Is(err, metastore.ErrNoNamespace):
		if file, loadErr := s.currentFile(ctx, name); file != written.File && (loadErr == nil || errors.Is(loadErr, metastore.ErrNoTable)) {
			metastore.Discard(ctx, s.options.IO, written.File)
			return metastore.Version{}, err
		}
	}
	return written, fmt.Errorf("%w: %w", metastore.ErrUncertain, err)
}

// Rename implements metastore.Store.
func (s *Store) Rename(ctx context.Context, from, to metastore.Name) error {
	if err := checkName(to); err != nil {
		return err
	}
	return s.call(ctx, &files{}, func(ctx context.Context, l library) error {
		_, err := l.RenameTable(ctx, identifier(from), identifier(to))
		return err
	})
}

// Drop implements metastore.Store. Neither catalog can make it depend on the version.
func (s *Store) Drop(ctx context.Context, name metastore.Name, _ metastore.Version) error {
	return s.call(ctx, &files{}, func(ctx context.Context, l library) error { return l.DropTable(ctx, identifier(name)) })
}
