package snapshot

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/storage"
)

const concurrentReads = 16

// FileKind says what a file is to its table.
type FileKind uint8

// The kinds. The first three equal their manifest.Content.
const (
	DataFile FileKind = iota
	PositionDeleteFile
	EqualityDeleteFile
	ManifestFile
	ManifestListFile
	StatisticsFile
	MetadataFile
)

// StoredFile is any file of a table. Its size is 0 where the metadata doesn't record one.
type StoredFile struct {
	URL       string
	Kind      FileKind
	SizeBytes int64
}

// FileSet holds files by their normalized URLs.
type FileSet map[string]StoredFile

// Add adds a file.
func (s FileSet) Add(url string, kind FileKind, sizeBytes int64) {
	s[fileio.Normalize(url)] = StoredFile{url, kind, sizeBytes}
}

// Sorted returns the files in the order of their URLs.
func (s FileSet) Sorted() []StoredFile {
	return slices.SortedFunc(maps.Values(s), func(a, b StoredFile) int { return strings.Compare(a.URL, b.URL) })
}

// Reachable returns the files that a table's snapshots and statistics need. It
// fails if any manifest can't be read, since a partial answer would cost data.
func Reachable(ctx context.Context, store manifest.Store, table *metadata.Table) (FileSet, error) {
	w := walker{store: store, found: FileSet{}}
	return w.found, w.walk(ctx, table, table.Snapshots)
}

// Unreachable returns the files that before needs and after doesn't. What is
// already deleted is passed over, since another cleaner may be at work.
func Unreachable(ctx context.Context, store manifest.Store, before, after *metadata.Table) ([]StoredFile, error) {
	retained := map[int64]bool{}
	for _, s := range after.Snapshots {
		retained[s.ID] = true
	}
	needed, err := Reachable(ctx, store, after)
	if err != nil {
		return nil, err
	}
	w := walker{store: store, found: FileSet{}, needed: needed}
	err = w.walk(ctx, before, slices.DeleteFunc(slices.Clone(before.Snapshots), func(s *metadata.Snapshot) bool { return retained[s.ID] }))
	return w.found.Sorted(), err
}

// walker collects files. If it is given those that are needed, it collects only others.
type walker struct {
	store  manifest.Store
	needed FileSet

	mu    sync.Mutex
	found FileSet
}

func (w *walker) add(url string, kind FileKind, sizeBytes int64) (isNew bool) {
	key := fileio.Normalize(url)
	w.mu.Lock()
	defer w.mu.Unlock()
	if url == "" || w.needed[key].URL != "" || w.found[key].URL != "" {
		return false
	}
	w.found[key] = StoredFile{url, kind, sizeBytes}
	return true
}

func (w *walker) unlessDeleted(err error) error {
	if w.needed != nil && errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	return err
}

func (w *walker) walk(ctx context.Context, table *metadata.Table, snapshots []*metadata.Snapshot) error {
	for _, file := range table.Statistics {
		w.add(file.Path, StatisticsFile, file.SizeBytes)
	}
	for _, file := range table.PartitionStatistics {
		w.add(file.Path, StatisticsFile, file.SizeBytes)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for _, s := range snapshots {
		group.Go(func() error { return w.unlessDeleted(w.walkSnapshot(ctx, s)) })
	}
	return group.Wait()
}

func (w *walker) walkSnapshot(ctx context.Context, s *metadata.Snapshot) error {
	list, err := w.store.List(ctx, s)
	if err != nil {
		return err
	}
	w.add(s.ManifestList, ManifestListFile, 0)
	unseen := slices.DeleteFunc(slices.Clone(list), func(m *manifest.Manifest) bool { return !w.add(m.Path, ManifestFile, m.SizeBytes) })
	for len(unseen) > 0 {
		err := w.store.Each(ctx, unseen, func(_ *manifest.Manifest, entries iter.Seq[manifest.Entry]) bool {
			for entry := range entries {
				w.add(entry.Path, FileKind(entry.Content), entry.SizeBytes)
			}
			unseen = unseen[1:]
			return true
		})
		if err == nil || w.unlessDeleted(err) != nil {
			return err
		}
		unseen = unseen[1:]
	}
	return nil
}
