package schedule

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/internal/memory"
	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/retriever"
)

const (
	gigabit = 1e9 / 8
	tick    = 2 * time.Millisecond
)

// link is a network of limited bandwidth in front of S3's latency, on synctest's
// clock. Its requests share it equally, and retrievers take them as rings do.
type link struct {
	*Scheduler
	t              *testing.T
	bytesPerSecond float64
	model          Model
	budget         *memory.Budget

	lock       sync.Mutex
	transfers  []*transfer
	retrievers []int // the requests of each
	seen       observation
}

type transfer struct {
	ctx       context.Context
	sizeBytes int
	left      float64
	since     time.Time
	retriever int
	done      func(error)
}

// observation sums over ticks.
type observation struct {
	ticks, inFlight, retrievers, requests, bytes float64
	bytesOf                                      map[*blob.Usage]float64
}

func onLink(t *testing.T, cores int, bytesPerSecond float64, settings Settings, test func(*link)) {
	unread := make([]byte, 64*mebibyte)
	synctest.Test(t, func(t *testing.T) {
		l := &link{t: t, bytesPerSecond: bytesPerSecond, budget: memory.NewBudget(int64(cores) << 31), retrievers: make([]int, retriever.Most(cores))}
		l.Scheduler, l.seen.bytesOf = New(l, settings), map[*blob.Usage]float64{}
		l.workers, l.buffers = cores, buffers{func(size int) []byte { return unread[:size] }, func([]byte) {}}
		ticker, stop := time.NewTicker(tick), make(chan struct{})
		t.Cleanup(func() { close(stop) })
		go func() {
			for {
				select {
				case <-ticker.C:
					l.advance()
				case <-stop:
					return
				}
			}
		}()
		test(l)
	})
}

func (l *link) Remote(context.Context, blob.Object) (Remote, error)   { return l, nil }
func (l *link) Read(context.Context, blob.Object, []blob.Piece) error { return nil }
func (l *link) Retrieve()                                             {}
func (l *link) Model() *Model                                         { return &l.model }
func (l *link) Holds(int64, int64) bool                               { return false }

func (l *link) Fetch(ctx context.Context, piece blob.Piece, done func(error)) {
	l.lock.Lock()
	defer l.lock.Unlock()
	chosen := retriever.Pick(len(l.retrievers), func(i int) int { return l.retrievers[i] })
	l.retrievers[chosen]++
	l.transfers = append(l.transfers, &transfer{ctx, len(piece.Into), float64(len(piece.Into)), time.Now(), chosen, done})
}

func (l *link) advance() {
	const firstByte = 30 * time.Millisecond
	l.lock.Lock()
	flowing := slices.DeleteFunc(slices.Clone(l.transfers), func(x *transfer) bool { return time.Since(x.since) <= firstByte })
	each := min(50*mebibyte, l.bytesPerSecond/float64(len(flowing))) * tick.Seconds()
	for _, x := range flowing {
		l.seen.bytes += min(each, x.left)
		blob.Count(x.ctx, func(usage *blob.Usage) { l.seen.bytesOf[usage] += min(each, x.left) })
		x.left -= each
	}
	l.seen.ticks++
	l.seen.inFlight += float64(len(l.transfers))
	l.seen.retrievers += float64(len(slices.DeleteFunc(slices.Clone(l.retrievers), func(load int) bool { return load == 0 })))
	var ended []*transfer
	l.transfers = slices.DeleteFunc(l.transfers, func(x *transfer) bool {
		if x.left > 0 && x.ctx.Err() == nil {
			return false
		}
		ended = append(ended, x)
		l.retrievers[x.retriever]--
		l.seen.requests++
		return true
	})
	l.lock.Unlock()
	for _, x := range ended {
		l.model.Observe(x.sizeBytes, firstByte, time.Since(x.since))
		x.done(x.ctx.Err())
	}
}

// scan reads an endless file of adjacent blocks on every core, each of which gets through bytesPerSecond.
func (l *link) scan(ctx context.Context, blockBytes int64, bytesPerSecond func() float64) *blob.Usage {
	usage, offset := &blob.Usage{}, int64(0)
	ctx, cancel := context.WithCancel(blob.WithUsage(ctx, usage))
	stream := l.NewStream(ctx, Options{Memory: l.budget.NewAccount(), Prepare: func(context.Context) (*Block, error) {
		offset += blockBytes
		return &Block{Object: blob.Object{URL: "x", SizeBytes: 1 << 60}, Ranges: []Range{{offset, blockBytes}}, More: true}, nil
	}})
	var workers sync.WaitGroup
	for range l.workers {
		workers.Go(func() {
			for b, _ := stream.Next(ctx); b != nil; b, _ = stream.Next(ctx) {
				time.Sleep(time.Duration(float64(blockBytes) / bytesPerSecond() * float64(time.Second)))
				b.Release()
			}
		})
	}
	l.t.Cleanup(func() {
		cancel()
		workers.Wait()
		stream.Close()
	})
	return usage
}

// observe lets the link settle, and then watches it for some seconds.
func (l *link) observe() (seen observation) {
	for _, period := range []time.Duration{5 * time.Second, 3 * time.Second} {
		time.Sleep(period)
		l.lock.Lock()
		seen, l.seen = l.seen, observation{bytesOf: map[*blob.Usage]float64{}}
		l.lock.Unlock()
	}
	l.t.Logf("%.0f requests in flight of %.1f MiB, on %.1f retrievers; %.1f%% of the link",
		seen.inFlight/seen.ticks, seen.bytes/seen.requests/mebibyte, seen.retrievers/seen.ticks, 100*l.share(seen, seen.bytes))
	return seen
}

func (l *link) share(seen observation, bytes float64) float64 {
	return bytes / (seen.ticks * tick.Seconds()) / l.bytesPerSecond
}

func speed(bytesPerSecond float64) func() float64 { return func() float64 { return bytesPerSecond } }

func TestHundredGigabits(t *testing.T) {
	for _, blockBytes := range []int64{3 * mebibyte, 24 * mebibyte} {
		onLink(t, 64, 100*gigabit, Settings{}, func(l *link) {
			slowFrom := time.Now().Add(8 * time.Second)
			l.scan(l.t.Context(), blockBytes, func() float64 {
				if time.Now().After(slowFrom) {
					return 24 * mebibyte
				}
				return 1 << 30
			})
			seen := l.observe()
			assert.InDelta(l.t, 250, seen.inFlight/seen.ticks, 15)
			assert.Greater(l.t, l.share(seen, seen.bytes), 0.9)
			assert.InDelta(l.t, 12*mebibyte, seen.bytes/seen.requests, 4*mebibyte)
			assert.GreaterOrEqual(l.t, seen.retrievers/seen.ticks, 7.5)

			time.Sleep(3 * time.Second)
			seen = l.observe()
			assert.InEpsilon(l.t, 64*24*mebibyte, l.share(seen, seen.bytes)*l.bytesPerSecond, 0.1, "no core waits")
			assert.Less(l.t, seen.retrievers/seen.ticks, 3.0, "a scan that is bound by the CPU gives its retrievers back")
		})
	}
}

func TestSlowLinkIsNotFlooded(t *testing.T) {
	onLink(t, 8, gigabit, Settings{}, func(l *link) {
		l.scan(l.t.Context(), 3*mebibyte, speed(1<<30))
		l.observe()
		seen := l.observe()
		require.Greater(l.t, l.share(seen, seen.bytes), 0.9)
		require.Greater(l.t, seen.bytes/seen.requests, 8.0*mebibyte, "a long scan uses cheap requests")
		l.mu.Lock()
		defer l.mu.Unlock()
		require.Less(l.t, float64(l.flightBytes), 2*gigabit, "measured: %.0f bytes/s", l.bandwidth.bytesPerSecond)
	})
}

func TestQueriesShareTheLinkAndMaintenanceWaits(t *testing.T) {
	onLink(t, 16, 25*gigabit, Settings{}, func(l *link) {
		maintenance := l.scan(blob.WithBackground(l.t.Context()), 8*mebibyte, speed(1<<30))
		seen := l.observe()
		require.Greater(l.t, l.share(seen, seen.bytesOf[maintenance]), 0.9, "alone, it has the link")

		first := l.scan(l.t.Context(), 8*mebibyte, speed(1<<30))
		time.Sleep(3 * time.Second)
		second := l.scan(l.t.Context(), 8*mebibyte, speed(1<<30))
		seen = l.observe()
		require.InEpsilon(l.t, seen.bytesOf[first], seen.bytesOf[second], 0.15)
		require.Less(l.t, seen.bytesOf[maintenance], seen.bytes/10)
		require.Positive(l.t, seen.bytesOf[maintenance])
	})
}

func TestSettingsBoundTheRequests(t *testing.T) {
	onLink(t, 4, 100*gigabit, Settings{MinRequestBytes: 8 * mebibyte, MaxRequests: 10}, func(l *link) {
		l.scan(l.t.Context(), mebibyte, speed(1<<30))
		seen := l.observe()
		require.InDelta(l.t, 10, seen.inFlight/seen.ticks, 1)
		require.GreaterOrEqual(l.t, seen.bytes/seen.requests, 8.0*mebibyte)
	})
}
