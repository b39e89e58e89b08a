package cache

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/storage/internal/blob"
)

const mebibyte = 1 << 20

// store has one object, and counts what is asked of it.
type store struct {
	name, version   string
	data            []byte
	latency         time.Duration
	requests, bytes atomic.Int64
}

func newStore(name, version string, sizeBytes int) *store {
	s := &store{name: name, version: version, data: make([]byte, sizeBytes)}
	var seed [32]byte
	copy(seed[:], name+version)
	_, _ = rand.NewChaCha8(seed).Read(s.data)
	return s
}

func (s *store) Name() string { return s.name }

func (s *store) Fetch(ctx context.Context, piece blob.Piece, version string, done func(string, error)) {
	s.requests.Add(1)
	go func() {
		select {
		case <-time.After(s.latency):
		case <-ctx.Done():
			done("", ctx.Err())
			return
		}
		if version != "" && version != s.version {
			done("", blob.ErrChanged)
			return
		}
		s.bytes.Add(int64(copy(piece.Into, s.data[piece.Offset:])))
		done(s.version, nil)
	}()
}

func (s *store) readAs(ctx context.Context, t *testing.T, c *Cache, version string, offset, length int) error {
	into, ended := make([]byte, length), make(chan error, 1)
	c.Reader(s, blob.Object{SizeBytes: int64(len(s.data)), Version: version}).
		Fetch(ctx, blob.Piece{Offset: int64(offset), Into: into}, func(err error) { ended <- err })
	err := <-ended
	assert.True(t, err != nil || string(into) == string(s.data[offset:][:length]), "wrong bytes at %d+%d", offset, length)
	return err
}

// read returns how many bytes had to be downloaded.
func (s *store) read(t *testing.T, c *Cache, offset, length int) int {
	before := s.bytes.Load()
	assert.NoError(t, s.readAs(t.Context(), t, c, s.version, offset, length))
	c.writing.Wait()
	return int(s.bytes.Load() - before)
}

func open(t *testing.T, dir string, memoryBytes, diskBytes int64) *Cache {
	c := New(Options{MemoryBytes: memoryBytes, DiskBytes: diskBytes, Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func filesIn(t *testing.T, dir string) (paths []string, sizeBytes int64) {
	paths, err := filepath.Glob(filepath.Join(dir, formatFolder, "*-*"))
	require.NoError(t, err)
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		sizeBytes += info.Size()
	}
	return paths, sizeBytes
}

func TestOnlyWhatIsMissingIsFetched(t *testing.T) {
	c, s := open(t, "", 16*mebibyte, 0), newStore("a", "v1", 4*mebibyte)
	require.Equal(t, 1000, s.read(t, c, 5000, 1000))
	require.Zero(t, s.read(t, c, 5100, 200))
	require.Equal(t, 500, s.read(t, c, 5500, 1000))
	require.Equal(t, 10_000, s.read(t, c, 0, 10_000), "a small cached gap isn't worth a second request")
	require.Equal(t, mebibyte, s.read(t, c, mebibyte, mebibyte))
	require.Equal(t, 3*mebibyte-10_000, s.read(t, c, 0, 4*mebibyte))
	require.EqualValues(t, 6, s.requests.Load())

	require.Equal(t, 10, newStore("a", "v2", 4*mebibyte).read(t, c, 0, 10), "another version")
	require.Equal(t, 10, newStore("b", "v1", 4*mebibyte).read(t, c, 0, 10), "another object")
}

func TestRandomReadsUnderPressure(t *testing.T) {
	dir := t.TempDir()
	stores := []*store{newStore("a", "v", mebibyte), newStore("b", "v", mebibyte), newStore("c", "v", 50_001)}
	for round := range uint64(2) {
		c := open(t, dir, 300_000, mebibyte)
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(round, seed))
				for range 300 {
					s := stores[random.IntN(len(stores))]
					offset := random.IntN(len(s.data))
					assert.NoError(t, s.readAs(t.Context(), t, c, "v", offset, 1+random.IntN(min(len(s.data)-offset, 100_000))))
				}
			})
		}
		readers.Wait()
		require.NoError(t, c.Close())
		_, sizeBytes := filesIn(t, dir)
		require.Positive(t, sizeBytes)
		require.LessOrEqual(t, sizeBytes, int64(mebibyte))
		require.LessOrEqual(t, c.memory.usedBytes, int64(300_000))
	}
}

func TestRestartKeepsWhatIsSound(t *testing.T) {
	dir, s := t.TempDir(), newStore("a", "v1", 400_000)
	first := open(t, dir, mebibyte, mebibyte)
	for offset := 0; offset < len(s.data); offset += 100_000 {
		s.read(t, first, offset, 100_000)
	}
	rival := open(t, dir, mebibyte, mebibyte)
	require.Equal(t, 10, s.read(t, rival, 0, 10), "the folder is the first process's")
	require.NoError(t, first.Close())

	paths, _ := filesIn(t, dir)
	changed, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	changed[70_000] ^= 1
	require.NoError(t, os.WriteFile(paths[0], changed, 0o600))
	require.NoError(t, os.Truncate(paths[1], 500))

	second := open(t, dir, mebibyte, mebibyte)
	require.Zero(t, s.read(t, second, 7, 50_000), "the pages before the damage are sound")
	require.Zero(t, s.read(t, second, 200_001, 199_999))
	require.Equal(t, 200_000, s.read(t, second, 0, 400_000))
	require.NoError(t, second.Close())

	s.read(t, open(t, dir, mebibyte, 250_000), 0, 1)
	_, sizeBytes := filesIn(t, dir)
	require.LessOrEqual(t, sizeBytes, int64(250_000), "a smaller limit holds at once")
}

func TestOneBigScanKeepsTheHotRanges(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		c, hot, big := open(t, dir, mebibyte, 2*mebibyte), newStore("hot", "v", 500_000), newStore("big", "v", 8*mebibyte)
		hot.read(t, c, 0, 500_000)
		hot.read(t, c, 0, 500_000)
		for offset := 0; offset < len(big.data); offset += 128 << 10 {
			big.read(t, c, offset, 128<<10)
		}
		require.Zero(t, hot.read(t, c, 0, 500_000))
	}
}

func TestMaintenanceAddsNothing(t *testing.T) {
	c, s := open(t, "", mebibyte, 0), newStore("a", "v", 1000)
	require.NoError(t, s.readAs(blob.WithBackground(t.Context()), t, c, "v", 0, 1000))
	require.Equal(t, 1000, s.read(t, c, 0, 1000))
}

func TestReadersShareADownload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := open(t, "", 100, 0), newStore("a", "v", 1000) // too small to keep anything
		s.latency = time.Second
		for _, firstLeaves := range []bool{false, true} {
			s.requests.Store(0)
			ctx, leave := context.WithCancel(t.Context())
			var readers sync.WaitGroup
			readers.Go(func() { assert.Equal(t, firstLeaves, s.readAs(ctx, t, c, "v", 0, 1000) != nil) })
			synctest.Wait()
			for range 10 {
				readers.Go(func() { assert.NoError(t, s.readAs(t.Context(), t, c, "v", 100, 500)) })
			}
			synctest.Wait()
			want := 1
			if firstLeaves {
				leave()
				want++
			}
			readers.Wait()
			leave()
			require.EqualValues(t, want, s.requests.Load())
		}
	})
}

func TestVersionIsLearntWhereNoneIsGiven(t *testing.T) {
	dir, s := t.TempDir(), newStore("a", "v1", 1000)
	first := open(t, dir, mebibyte, mebibyte)
	for range 3 {
		require.NoError(t, s.readAs(t.Context(), t, first, "", 0, 500))
	}
	require.EqualValues(t, 1, s.requests.Load())

	replaced := newStore("a", "v2", 1000)
	require.ErrorIs(t, replaced.readAs(t.Context(), t, first, "", 0, 1000), blob.ErrChanged)
	require.NoError(t, replaced.readAs(t.Context(), t, first, "", 0, 1000))
	require.NoError(t, first.Close())
	require.NoError(t, newStore("a", "v3", 1000).readAs(t.Context(), t, open(t, dir, mebibyte, mebibyte), "", 0, 500))
}
