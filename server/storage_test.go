package server_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/server"
	"lakesql/storage"
)

func (c client) requireRows(query string, want ...string) {
	c.t.Helper()
	got, err := c.try(query)
	require.NoError(c.t, err, query)
	require.Equal(c.t, want, got, query)
}

func filesUnder(t *testing.T, folder string) (paths []string) {
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRememberedListingsAndCachedBytesAreNeverStale(t *testing.T) {
	store := s3test.New(t, s3test.Options{}, "lake")
	store.Setenv(t)
	c := serve(t, server.Config{Warehouse: "s3://lake", StateDir: t.TempDir(), Storage: storage.Tuning{CacheBytes: 1 << 20}}).
		root("CREATE DATABASE d", "CREATE TABLE d.t (n INT)")
	const query = "SELECT SUM(n) FROM read_parquet('s3://lake/**/*.parquet')"
	_, err := c.try(query)
	require.ErrorContains(t, err, "no file matches")
	for n := 1; n <= 3; n++ {
		c.run(fmt.Sprintf("INSERT INTO d.t VALUES (%d)", n))
		c.requireRows(query, fmt.Sprint(n*(n+1)/2))
	}
	store.ResetCounts()
	c.requireRows(query, "6")
	require.Zero(t, store.Counts().BytesSent)

	require.NoError(t, os.RemoveAll(filepath.Join(store.Dir, "lake")))
	_, err = c.try(query)
	require.ErrorContains(t, err, "no such bucket")
}

func TestEncryptedTables(t *testing.T) {
	warehouse, key := t.TempDir(), bytes.Repeat([]byte{7}, 32)
	with := func(key []byte, test func(client)) {
		s := serve(t, server.Config{Warehouse: warehouse, AllowPaths: []string{warehouse}, EncryptionKey: key})
		test(s.root())
		require.NoError(t, s.engine.Close())
	}
	const query = "SELECT SUM(n), MAX(word) FROM d.t"
	with(key, func(c client) {
		c.run("CREATE DATABASE d", "CREATE TABLE d.t (n INT, word VARCHAR(20))",
			"INSERT INTO d.t VALUES (1, 'secret'), (2, 'secret'), (3, NULL), (4, 'secret')", "DELETE FROM d.t WHERE n = 2")
		c.requireRows(query, "8|secret")
	})
	var dataFile string
	for _, path := range filesUnder(t, warehouse) {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NotContains(t, string(content), "secret", path)
		if strings.HasSuffix(path, ".parquet") && !strings.Contains(filepath.Base(path), "delete") {
			dataFile = path
		}
	}
	for cause, wrong := range map[string][]byte{"the key is wrong": key[:16], "--encryption-key-file": nil} {
		with(wrong, func(c client) {
			_, err := c.try(query)
			require.ErrorContains(t, err, cause)
		})
	}
	with(key, func(c client) {
		c.requireRows("SELECT COUNT(*) FROM d.t WHERE word = 'secret' AND n > 1", "1")
		c.requireRows("SELECT COUNT(*) FROM `d`.`t$files` WHERE CAST(upper_bounds AS CHAR) LIKE '%secret%'", "0")
		content, err := os.ReadFile(dataFile)
		require.NoError(t, err)
		// The format leaves the hint for key tools in the clear, and we don't read it.
		hint, hintEnd := bytes.Index(content, []byte(`{"keyMaterialType"`)), bytes.Index(content, []byte(`:false}`))+len(`:false}`)
		for at := len("PARE"); at < len(content); at++ {
			if at >= hint && at < hintEnd {
				continue
			}
			changed, path := bytes.Clone(content), filepath.Join(warehouse, fmt.Sprint(at, ".parquet"))
			changed[at] ^= 1
			require.NoError(t, os.WriteFile(path, changed, 0o666))
			_, err := c.try("SELECT * FROM read_parquet('" + path + "')")
			require.ErrorContains(t, err, path, "byte %d of %d", at, len(content))
		}
	})
}
