package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metastore"
	"lakesql/catalog/internal/metastore/sqlstore"
)

// listingLifetime is how long a remote catalog's databases are remembered. A
// name that isn't among them is always asked for again.
const listingLifetime = 10 * time.Second

// source is one catalog. The default one has no name.
type source struct {
	Attachment
	io fileio.IO

	mu       sync.Mutex
	store    metastore.Store
	listing  map[string][]string
	listedAt time.Time
}

// prefix starts the names of the source's databases.
func (s *source) prefix() string {
	if s.Name == "" {
		return ""
	}
	return s.Name + levelSeparator
}

func (s *source) databaseName(namespace []string) string {
	return s.prefix() + strings.Join(namespace, levelSeparator)
}

func (s *source) describe(err error) error {
	if s.Name == "" {
		return err
	}
	return about("catalog", s.Name, err)
}

func (s *source) connect(ctx context.Context) (metastore.Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil {
		open, err := s.backEnd()
		if err != nil {
			return nil, s.describe(err)
		}
		store, err := open(ctx, metastore.Options{URI: s.URI, Warehouse: s.Warehouse, Properties: s.Properties, IO: s.io})
		if err != nil {
			return nil, s.describe(err)
		}
		s.store = store
	}
	return s.store, nil
}

func (s *source) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// databases returns the namespaces by their names as databases.
func (s *source) databases(ctx context.Context, fresh bool) (map[string][]string, error) {
	store, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	listing, age := s.listing, time.Since(s.listedAt)
	s.mu.Unlock()
	if listing != nil && !fresh && age < listingLifetime {
		return listing, nil
	}
	namespaces, err := store.Namespaces(ctx)
	if err != nil {
		return nil, s.describe(err)
	}
	listing = make(map[string][]string, len(namespaces))
	for _, namespace := range namespaces {
		// Where a.b and a__b both exist, the one that is really spelled so wins.
		name := s.databaseName(namespace)
		if other, taken := listing[name]; !taken || len(namespace) < len(other) {
			listing[name] = namespace
		}
	}
	if _, isCheap := store.(*sqlstore.Store); !isCheap {
		s.mu.Lock()
		s.listing, s.listedAt = listing, time.Now()
		s.mu.Unlock()
	}
	return listing, nil
}

func (s *source) forgetDatabases() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listing = nil
}

func (s *source) findDatabase(ctx context.Context, name string) (database, error) {
	store, err := s.connect(ctx)
	if err != nil {
		return database{}, err
	}
	// The usual name is spelled exactly and has one level, which spares a listing.
	if sql, ok := store.(*sqlstore.Store); ok && checkName("database", name) == nil && strings.HasPrefix(name, s.prefix()) && !strings.Contains(name, ".") {
		namespace := []string{name[len(s.prefix()):]}
		if found, err := sql.HasNamespace(ctx, namespace); found || err != nil {
			return database{name, namespace, store}, s.describe(err)
		}
	}
	for fresh := false; ; fresh = true {
		listing, err := s.databases(ctx, fresh)
		if err != nil {
			return database{}, err
		}
		found, err := matchName(slices.Collect(maps.Keys(listing)), name, ErrNoDatabase)
		if fresh || !errors.Is(err, ErrNoDatabase) {
			return database{found, listing[found], store}, about("database", name, err)
		}
	}
}
