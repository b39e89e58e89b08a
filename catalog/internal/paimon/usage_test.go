package paimon

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/catalog/internal/avrofile"
	"lakesql/catalog/internal/fileio"
	"lakesql/storage"
)

// slowListing lets something happen once a listing has reached the manifests, which come after the changelogs and before the snapshots.
type slowListing struct {
	fileio.IO
	meanwhile func()
}

func (s *slowListing) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for object, err := range s.IO.List(ctx, folder) {
			if s.meanwhile != nil && strings.Contains(object.URL, "/manifest/") {
				s.meanwhile()
				s.meanwhile = nil
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

func TestASnapshotThatBecomesAChangelogDuringTheListingKeepsItsFiles(t *testing.T) {
	store, err := storage.New(storage.Options{IO: "portable"})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	folder := filepath.ToSlash(t.TempDir())
	list, err := avrofile.Write(listSchema, []manifestRecord{})
	require.NoError(t, err)
	contents := map[string][]byte{"schema/schema-0": []byte("{}"), "manifest/manifest-list-lost": list}
	for id := 1; id <= 2; id++ {
		name := fmt.Sprint("manifest-list-", id)
		contents["manifest/"+name] = list
		contents[fmt.Sprint("snapshot/snapshot-", id)] = fmt.Appendf(nil, `{"id": %d, "baseManifestList": %q, "deltaManifestList": %[2]q}`, id, name)
	}
	for path, content := range contents {
		require.NoError(t, store.Put(t.Context(), folder+"/"+path, content))
	}
	table, err := Open(t.Context(), NewCache(&slowListing{store, func() {
		require.NoError(t, os.Mkdir(folder+"/changelog", 0o700))
		require.NoError(t, os.Rename(folder+"/snapshot/snapshot-1", folder+"/changelog/changelog-1"))
	}}, 1<<20), folder)
	require.NoError(t, err)
	kept, err := table.Reachable(t.Context())
	require.NoError(t, err)
	require.Contains(t, kept, folder+"/manifest/manifest-list-1")
	require.NotContains(t, kept, folder+"/manifest/manifest-list-lost")
}
