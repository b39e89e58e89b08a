package storage_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"lakesql/internal/memory"
	"lakesql/internal/s3test"
	"lakesql/storage"
)

// blocksOf prepares count blocks, tagged with their numbers. Without rangesOf each is the whole object.
func blocksOf(object storage.Object, count int, rangesOf func() []storage.Range) func(context.Context) (*storage.Block, error) {
	next := -1
	return func(context.Context) (*storage.Block, error) {
		if next++; next >= count {
			return nil, nil
		}
		block := &storage.Block{Object: object, Tag: next, Ranges: []storage.Range{{Length: object.SizeBytes}}}
		if rangesOf != nil {
			block.Ranges = rangesOf()
		}
		return block, nil
	}
}

func checkBlock(block *storage.Block, data []byte) error {
	defer block.Release()
	for i, r := range block.Ranges {
		if got := block.Data[i]; !bytes.Equal(data[r.Offset:][:r.Length], got) || cap(got)-len(got) < 32 {
			return errors.New("a range has the wrong bytes, or no spare capacity")
		}
	}
	return nil
}

func TestStreamDeliversEveryRangeOnce(t *testing.T) {
	eachStore(t, func(f fixture) {
		data, random := randomBytes(2<<20), rand.New(rand.NewPCG(5, 6))
		object, budget := f.put("x", data), memory.NewBudget(32<<20)
		var seen [60]atomic.Int32
		stream := f.NewStream(f.Context(), storage.StreamOptions{
			Memory: budget.NewAccount(),
			Prepare: blocksOf(object, len(seen), func() (ranges []storage.Range) {
				for range random.IntN(6) {
					ranges = append(ranges, storage.Range{Offset: random.Int64N(1 << 20), Length: random.Int64N(1 << random.IntN(21))})
				}
				return ranges
			}),
		})
		defer stream.Close()
		var workers errgroup.Group
		for range 4 {
			workers.Go(func() error {
				for {
					block, ready, err := stream.TryNext()
					if !ready {
						block, err = stream.Next(f.Context())
					}
					if block == nil {
						return err
					}
					seen[block.Tag.(int)].Add(1)
					if err := checkBlock(block, data); err != nil {
						return err
					}
				}
			})
		}
		require.NoError(f, workers.Wait())
		for i := range seen {
			require.EqualValues(f, 1, seen[i].Load())
		}
		require.Zero(f, budget.Used())
	})
}

func TestStreamFailsWhenItsObjectChanges(t *testing.T) {
	eachStore(t, func(f fixture) {
		object := f.put("x", randomBytes(1000))
		f.put("x", randomBytes(1001))
		stream := f.NewStream(f.Context(), storage.StreamOptions{Prepare: blocksOf(object, 3, nil)})
		defer stream.Close()
		for range 2 {
			_, err := stream.Next(f.Context())
			require.ErrorIs(f, err, storage.ErrChanged)
		}
	})
}

func TestCancelStopsAStalledStream(t *testing.T) {
	eachS3(t, s3test.Options{}, func(f fixture) {
		object := f.put("x", randomBytes(100_000))
		f.server.SetFaults(func(s3test.Request) s3test.Fault { return s3test.Fault{StallBody: time.Hour} })
		ctx, kill := context.WithCancelCause(f.Context())
		stream := f.NewStream(ctx, storage.StreamOptions{Prepare: blocksOf(object, 20, nil)})
		require.Eventually(f, func() bool { return f.server.Counts().Gets == 20 }, time.Minute, time.Millisecond,
			"a stream fetches before its reader comes, and a small file takes one request")
		killed := errors.New("killed")
		kill(killed)
		_, err := stream.Next(f.Context())
		require.ErrorIs(f, err, killed)
		stream.Close()
	})
}
