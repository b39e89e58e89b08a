package storage_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"lakesql/internal/s3test"
	"lakesql/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*testing.T
	*storage.Client
	root   string         // an empty folder, with its slash
	server *s3test.Server // nil for other stores
}

func newClient(t *testing.T, options storage.Options) *storage.Client {
	options.Disabled = []string{"hedging"} // a twin on a busy machine would upset the counts
	client, err := storage.New(options)
	if err != nil && options.IO == "uring" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

var ioModes = []string{"uring", "portable"}

func eachS3(t *testing.T, options s3test.Options, test func(fixture)) {
	options.CheckSignatures = true
	for _, mode := range ioModes {
		t.Run(mode, func(t *testing.T) {
			server := s3test.New(t, options, "lake")
			server.Setenv(t)
			test(fixture{t, newClient(t, storage.Options{IO: mode}), "s3://lake/", server})
		})
	}
}

func localFixture(t *testing.T) fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return fixture{t, newClient(t, storage.Options{}), filepath.ToSlash(root) + "/", nil}
}

// eachStore runs a test on local files and on S3. With LAKESQL_TEST_STORE_URL it
// also runs on that folder of a real store, which its own variables describe.
func eachStore(t *testing.T, test func(fixture)) {
	t.Run("local", func(t *testing.T) {
		f := localFixture(t)
		f.root = "file://" + f.root
		test(f)
	})
	eachS3(t, s3test.Options{TLS: true}, test)
	if root := os.Getenv("LAKESQL_TEST_STORE_URL"); root != "" {
		for _, mode := range ioModes {
			t.Run("real-"+mode, func(t *testing.T) {
				f := fixture{t, newClient(t, storage.Options{IO: mode}), fmt.Sprintf("%s/%x/", root, rand.Uint64()), nil}
				test(f)
				for object, err := range f.List(t.Context(), f.root) {
					require.NoError(t, errors.Join(err, f.Delete(t.Context(), object.URL)))
				}
			})
		}
	}
}

func randomBytes(sizeBytes int) []byte {
	data := make([]byte, sizeBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(sizeBytes)}).Read(data)
	return data
}

func (f fixture) put(name string, data []byte) storage.Object {
	f.Helper()
	require.NoError(f, f.Put(f.Context(), f.root+name, data))
	object, err := f.Stat(f.Context(), f.root+name)
	require.NoError(f, err)
	return object
}

func (f fixture) requireContent(name string, want []byte) {
	f.Helper()
	got, err := f.ReadAll(f.Context(), f.root+name)
	require.NoError(f, err)
	require.True(f, string(want) == string(got), "%s has the wrong content", name)
}

// names returns a listing's paths under the root.
func (f fixture) names(listing iter.Seq2[storage.Object, error]) (names []string) {
	f.Helper()
	for object, err := range listing {
		require.NoError(f, err)
		names = append(names, strings.TrimPrefix(object.URL, f.root))
	}
	return names
}

func firstError(listing iter.Seq2[storage.Object, error]) error {
	for _, err := range listing {
		if err != nil {
			return err
		}
	}
	return nil
}
