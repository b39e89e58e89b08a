package schedule

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/internal/memory"
	"lakesql/storage/internal/blob"
)

// simulation is S3's latency model on synctest's clock, so its times are exact.
type simulation struct {
	*Scheduler
	t     *testing.T
	model Model

	lock     sync.Mutex
	requests []int // their sizes
	bytes    int64
}

func simulate(t *testing.T, test func(*testing.T, *simulation)) {
	synctest.Test(t, func(t *testing.T) {
		sim := &simulation{t: t}
		sim.Scheduler = New(sim, Settings{})
		sim.workers = 2
		t.Cleanup(func() { require.Zero(t, sim.load) })
		test(t, sim)
	})
}

func (s *simulation) Remote(context.Context, blob.Object) (Remote, error)   { return s, nil }
func (s *simulation) Read(context.Context, blob.Object, []blob.Piece) error { return nil }
func (s *simulation) Retrieve()                                             {}
func (s *simulation) Holds(int64, int64) bool                               { return false }
func (s *simulation) Model() *Model                                         { return &s.model }

func (s *simulation) Fetch(ctx context.Context, piece blob.Piece, done func(error)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.requests = append(s.requests, len(piece.Into))
	s.bytes += int64(len(piece.Into))
	go func() {
		select {
		case <-time.After(30*time.Millisecond + 20*time.Millisecond*time.Duration(len(piece.Into))/mebibyte):
			done(nil)
		case <-ctx.Done():
			done(ctx.Err())
		}
	}()
}

// open starts a stream of count blocks. Block i has rangesOf(i), and the tag i.
func (s *simulation) open(options Options, count int, rangesOf func(int) []Range) *Stream {
	next := -1
	options.Prepare = func(context.Context) (*Block, error) {
		if next++; next >= count {
			return nil, nil
		}
		return &Block{Object: blob.Object{URL: "x", SizeBytes: 1 << 40}, Ranges: rangesOf(next), Tag: next}, nil
	}
	stream := s.NewStream(s.t.Context(), options)
	s.t.Cleanup(stream.Close)
	return stream
}

func sized(sizeBytes int64) func(int) []Range {
	return func(int) []Range { return []Range{{0, sizeBytes}} }
}

// drain reads a stream with workers that spend the given time on each block, and returns the tags.
func (s *simulation) drain(stream *Stream, workers int, work time.Duration) (tags []int) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for {
				b, err := stream.Next(s.t.Context())
				if assert.NoError(s.t, err); b == nil {
					return
				}
				s.lock.Lock()
				tags = append(tags, b.Tag.(int))
				s.lock.Unlock()
				time.Sleep(work)
				b.Release()
			}
		})
	}
	running.Wait()
	return tags
}

func TestScanHidesAllButOneLatency(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		start := time.Now()
		stream := sim.open(Options{Memory: memory.NewBudget(8 << 30).NewAccount()}, 60, sized(8*mebibyte))
		require.Len(t, sim.drain(stream, 2, 100*time.Millisecond), 60)
		require.Less(t, time.Since(start), 30*100*time.Millisecond+60*time.Millisecond)
		require.LessOrEqual(t, sim.requests[0], 512<<10, "the first requests are small")
		require.Equal(t, 8*mebibyte, sim.requests[len(sim.requests)-1], "a long scan uses cheap ones")
	})
}

func TestSlowReaderShrinksTheReadAhead(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		stream := sim.open(Options{Memory: memory.NewBudget(256 * mebibyte).NewAccount()}, 1000, sized(mebibyte))
		for range 50 {
			b, err := stream.Next(t.Context())
			require.NoError(t, err)
			time.Sleep(time.Second)
			b.Release()
		}
		synctest.Wait()
		require.EqualValues(t, minWindowBytes, stream.aheadBytes)
	})
}

func TestSmallFilesGoHundredsAtATime(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		start := time.Now()
		require.Len(t, sim.drain(sim.open(Options{}, 1000, sized(20_000)), 2, 0), 1000)
		require.Len(t, sim.requests, 1000)
		require.Less(t, time.Since(start), 5*31*time.Millisecond)
	})
}

func TestUnreadStreamsNeitherStarveNorFailTheRest(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		budget := memory.NewBudget(32 * mebibyte)
		account := budget.NewAccount()
		for range 5 {
			sim.open(Options{Memory: account}, 100, sized(mebibyte))
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		require.EqualValues(t, 4*mebibyte, sim.bytes)

		require.NoError(t, account.Grow(30*mebibyte))
		require.Len(t, sim.drain(sim.open(Options{Memory: account, Ordered: true}, 10, sized(2*mebibyte)), 1, 0), 10)
		require.EqualValues(t, 30*mebibyte, budget.Used())

		for _, sizeBytes := range []int64{3 * mebibyte, 1 << 39} {
			_, err := sim.open(Options{Memory: account}, 1, sized(sizeBytes)).Next(t.Context())
			require.ErrorContains(t, err, "--memory-limit")
		}
	})
}

func TestOrder(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		shrinking := func(i int) []Range { return []Range{{0, int64(3-i) * 50_000}} }
		require.Equal(t, []int{3, 2, 1, 0}, sim.drain(sim.open(Options{}, 4, shrinking), 1, 0))
		require.Equal(t, []int{0, 1, 2, 3}, sim.drain(sim.open(Options{Ordered: true}, 4, shrinking), 1, 0))
	})
}

func TestLimitDoesNotPrefetchTheTable(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		stream := sim.open(Options{MayStopEarly: true}, 500, sized(1000))
		b, err := stream.Next(t.Context())
		require.NoError(t, err)
		b.Release()
		time.Sleep(time.Minute)
		synctest.Wait()
		require.LessOrEqual(t, len(sim.requests), 4)

		start := time.Now()
		require.Len(t, sim.drain(stream, 1, 0), 499)
		require.Less(t, time.Since(start), 8*31*time.Millisecond, "the read-ahead grows with what is read")
	})
}

func TestNearRangesShareARequest(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		sim.drain(sim.open(Options{}, 1, func(int) []Range {
			return []Range{{20_000, 100}, {10 * mebibyte, 7}, {0, 100}, {50, 100}, {5 * mebibyte, 0}}
		}), 1, 0)
		require.Equal(t, []int{20_100, 7}, sim.requests)
	})
}

func TestPrepareFailureEndsTheStream(t *testing.T) {
	simulate(t, func(t *testing.T, sim *simulation) {
		for cause, prepare := range map[string]func(context.Context) (*Block, error){
			"bad footer":     func(context.Context) (*Block, error) { return nil, errors.New("bad footer") },
			"internal error": func(context.Context) (*Block, error) { panic("a bug") },
			"x: truncated": func(context.Context) (*Block, error) {
				return &Block{Object: blob.Object{URL: "x", SizeBytes: 9}, Ranges: []Range{{5, 5}}}, nil
			},
		} {
			stream := sim.NewStream(t.Context(), Options{Prepare: prepare})
			_, err := stream.Next(t.Context())
			require.ErrorContains(t, err, cause)
			stream.Close()
		}
	})
}

func TestModelLearnsItsEndpoint(t *testing.T) {
	var model Model
	for range 500 {
		model.Observe(2*mebibyte, 100*time.Millisecond, 110*time.Millisecond)
	}
	require.InDelta(t, 0.100, model.latency().baseSeconds, 0.001)
	require.InDelta(t, 0.005, model.latency().secondsPerMiB, 0.001)
	model.Observe(2*mebibyte, time.Minute, time.Minute)
	require.Less(t, model.latency().baseSeconds, 0.12, "one stall moves it little")
}
