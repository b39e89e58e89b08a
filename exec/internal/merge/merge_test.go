package merge

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/storage"
)

func TestCachedLosersBelongToTheirDeletedRows(t *testing.T) {
	type row struct {
		ID int64 `parquet:"id"`
	}
	store, err := storage.New(storage.Options{IO: "portable"})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	var older, newer lake.File
	for i, file := range []*lake.File{&older, &newer} {
		path := filepath.Join(t.TempDir(), fmt.Sprint(i))
		require.NoError(t, parquetgo.WriteFile(path, []row{{1}, {2}}))
		object, err := store.Stat(t.Context(), path)
		require.NoError(t, err)
		*file = lake.File{URL: object.URL, SizeBytes: object.SizeBytes}
	}
	keys := []lake.Column{{Name: "id", Type: types.Int64Type, Required: true}}
	merger := New(scan.Options{
		Store: store, Footers: scan.NewFooterCache(1 << 20), Memory: memory.NewBudget(1 << 30).NewAccount(), Table: oneFile{columns: keys}, Output: []int{0},
	})
	for deleted := range uint64(2) {
		newer.Deleted = roaring64.BitmapOf(deleted)
		files := merger.Expand(t.Context(), &lake.Merge{Runs: [][]lake.File{{older}, {newer}}, Keys: []int{0}, FileRanks: []int64{0, 1}, OnlyPuts: true})
		require.Equal(t, []uint64{1 - deleted}, files[0].Deleted.ToArray())
	}
}
