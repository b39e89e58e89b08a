//go:build unix

package storage_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/storage"
)

func TestLocalGuardHidesWhatItForbids(t *testing.T) {
	f := localFixture(t)
	f.put("open/a", []byte("a"))
	f.put("closed/secret", []byte("s"))
	for link, target := range map[string]string{
		"open/file": "../closed/secret", "open/dangling": "../closed/missing", "open/folder": "../closed",
		"open/loop": "loop", "closed/in": "../open/a",
	} {
		require.NoError(t, os.Symlink(target, f.root+link))
	}
	forbidden := errors.New("forbidden")
	ctx := storage.WithLocalGuard(t.Context(), func(path string) error {
		if !strings.HasPrefix(path+"/", f.root+"open/") {
			return forbidden
		}
		return nil
	})
	for _, name := range []string{
		"closed/secret", "closed/missing", "open/../closed/secret", "open/file", "open/dangling",
		"open/folder/secret", "open/folder/missing/deeper",
	} {
		url := f.root + name
		_, statErr := f.Stat(ctx, url)
		_, readErr := f.ReadAll(ctx, "file://"+url)
		_, rangeErr := f.ReadRange(ctx, storage.Object{URL: url, SizeBytes: 1}, 0, 1)
		stream := f.NewStream(ctx, storage.StreamOptions{Prepare: blocksOf(storage.Object{URL: url, SizeBytes: 1}, 1, nil)})
		_, streamErr := stream.Next(ctx)
		stream.Close()
		for _, err := range []error{statErr, readErr, rangeErr, streamErr, firstError(f.List(ctx, url)), firstError(f.Glob(ctx, url+"/*"))} {
			require.Equal(t, forbidden, err, name)
		}
	}
	require.Equal(t, forbidden, firstError(f.List(ctx, f.root+"open")), "a link out of the folder is not skipped silently")
	require.Equal(t, []string{"open/a"}, f.names(f.Glob(ctx, f.root+"open/a*")))
	_, err := f.Stat(ctx, f.root+"open/missing")
	require.ErrorIs(t, err, storage.ErrNotFound)
	_, err = f.Stat(ctx, f.root+"open/loop")
	require.ErrorContains(t, err, "too many levels")
	_, err = f.ReadAll(storage.WithLocalGuard(ctx, nil), f.root+"closed/secret")
	require.NoError(t, err)
}

func TestLocalOddities(t *testing.T) {
	f := localFixture(t)
	f.put("d/a", nil)
	require.NoError(t, os.Symlink("..", f.root+"d/up"))
	require.NoError(t, os.Symlink("d", f.root+"e"))
	require.NoError(t, syscall.Mkfifo(f.root+"pipe", 0o600))
	require.Equal(t, []string{"d/a", "e/a"}, f.names(f.List(t.Context(), f.root)))
	_, err := f.ReadAll(t.Context(), f.root+"pipe")
	require.ErrorContains(t, err, "not a regular file")
	require.NotErrorIs(t, f.PutIfAbsent(t.Context(), f.root+"d/a/b", nil), storage.ErrExists)

	t.Chdir(f.root + "d")
	require.Equal(t, []string{"a"}, f.names(f.Glob(t.Context(), "*")))
}
