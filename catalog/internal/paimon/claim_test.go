package paimon

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/catalog/internal/fileio"
	"lakesql/storage"
)

// racedIO lets another writer act just after our file has appeared.
type racedIO struct {
	fileio.IO
	rival func()
}

func (r racedIO) PutIfAbsent(ctx context.Context, url string, data []byte) error {
	defer r.rival()
	return r.IO.PutIfAbsent(ctx, url, data)
}

// A Java writer has found the name free, and renames its temporary file at some moment after ours took it.
func TestOnlyOneOfTwoLocalWritersIsToldThatItWon(t *testing.T) {
	store, err := storage.New(storage.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	for _, isQuick := range []bool{true, false} {
		folder := t.TempDir()
		target, temporary := filepath.Join(folder, "snapshot-2"), filepath.Join(folder, ".snapshot-2.0a1b.tmp")
		require.NoError(t, os.WriteFile(temporary, []byte("theirs"), 0o600))
		table := &Table{Cache: NewCache(racedIO{store, func() {
			if isQuick {
				require.NoError(t, os.Rename(temporary, target))
			}
		}}, 0)}
		err := table.claim(t.Context(), target, []byte("ours"))
		if isQuick {
			require.ErrorIs(t, err, errOvertaken)
			continue
		}
		require.NoError(t, err)
		require.ErrorIs(t, os.Rename(temporary, target), os.ErrNotExist)
		require.ErrorIs(t, table.claim(t.Context(), target, []byte("later")), errOvertaken)
	}
}
