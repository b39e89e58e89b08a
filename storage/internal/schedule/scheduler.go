// Package schedule decides which bytes to fetch, when, and in what requests.
//
// It follows Durner, Leis and Neumann (VLDB 2023), with three kinds of job:
//
//   - Prepare: each stream's goroutine asks its scan for the next block, waits
//     until the block is admitted, and starts the block's requests.
//   - Retrieve: the download manager drives its rings. A worker that comes for
//     a block drives them too, so retrieval goes on while every core is busy.
//   - Process: a worker takes whichever block has arrived.
//
// Two measured rates balance them. A stream runs ahead by twice what its
// readers process during one long request, and all streams together keep in
// flight twice what the network has delivered in that time. A request is as
// large as it can be and still arrive before the readers run dry.
//
// Invariants:
//
//  1. A waiting reader gets a block started, whatever the limits say.
//  2. Read-ahead is charged to no account, so it can't fail a query. It takes
//     at most a quarter of a budget, and half of what the budget has free.
//  3. Streams that nobody reads yet stay within half of each shared limit.
//  4. A buffer is recycled only after all of its requests have ended.
package schedule

import (
	"context"
	"runtime"
	"sync"
	"time"

	"lakesql/storage/internal/blob"
)

const (
	overpreparation = 2
	// About 250 requests fill 100 Gbit/s.
	maxRequestsInFlight = 256
	// What may be in flight before the network has shown its bandwidth.
	minFlightBytes = 96 * mebibyte
	minWindowBytes = 32 * mebibyte
	maxAheadBlocks = 1024
	// The allowance of streams that have no budget.
	defaultAheadBytes = 256 * mebibyte
	// One worker's speed, until it is measured.
	priorProcessBytesPerSecond = 256 * mebibyte
	bandwidthInterval          = 100 * time.Millisecond
	// Skipping fewer local bytes isn't worth another system call.
	localGapBytes = 4096
)

// Remote is an object behind a network.
type Remote interface {
	// Model is shared by the objects of an endpoint.
	Model() *Model
	// Fetch starts one request. It calls done once, on any goroutine, when
	// nothing writes to the piece any more.
	Fetch(ctx context.Context, piece blob.Piece, done func(error))
}

// Backend is the scheduler's view of the stores.
type Backend interface {
	// Remote returns nil for an object that is near enough to Read on demand.
	Remote(ctx context.Context, object blob.Object) (Remote, error)
	Read(ctx context.Context, object blob.Object, pieces []blob.Piece) error
	// Retrieve advances downloads on the caller's goroutine, without waiting.
	Retrieve()
}

// Scheduler shares the network and the read-ahead memory among streams.
type Scheduler struct {
	backend Backend
	workers int

	mu          sync.Mutex // also guards the streams
	stalled     []*Stream  // wait for their next block's admission, oldest first
	aheadBytes  int64      // started, and not yet handed to a reader
	flightBytes int64
	requests    int
	bandwidth   peakRate
}

// New returns a scheduler with no streams.
func New(backend Backend) *Scheduler {
	return &Scheduler{backend: backend, workers: runtime.GOMAXPROCS(0)}
}

// peakRate tracks the best recent throughput. An average would measure the
// demand, and not the network.
type peakRate struct {
	bytesPerSecond float64
	since          time.Time
	bytes          int64
}

func (p *peakRate) add(bytes int64, now time.Time) {
	p.bytes += bytes
	if elapsed := now.Sub(p.since); elapsed >= bandwidthInterval {
		p.bytesPerSecond = max(0.95*p.bytesPerSecond, float64(p.bytes)/elapsed.Seconds())
		p.since, p.bytes = now, 0
	}
}

// admits reports whether the stream's pending block may start.
func (c *Scheduler) admits(s *Stream) bool {
	b := s.pending
	if len(s.ahead) < s.waiters {
		return true
	}
	share := int64(1)
	if !s.wanted {
		share = 2
	}
	horizonSeconds := overpreparation * b.remote.Model().latency().seconds(cheapRequestBytes)
	windowBytes := max(minWindowBytes, int64(horizonSeconds*s.processBytesPerSecond()))
	flightBytes := max(minFlightBytes, int64(horizonSeconds*c.bandwidth.bytesPerSecond))
	return s.aheadBytes < windowBytes &&
		c.aheadBytes+b.sizeBytes <= s.allowanceBytes()/share &&
		c.flightBytes < flightBytes/share &&
		int64(c.requests) < maxRequestsInFlight/share
}

// rebalance wakes the stalled streams that can now go on.
func (c *Scheduler) rebalance() {
	for _, s := range c.stalled {
		if c.admits(s) {
			s.roomMade.Signal()
		}
	}
}

// Read fills one piece now, in concurrent requests that end as soon as possible.
func Read(ctx context.Context, remote Remote, whole blob.Piece) error {
	const maxRequests = 32
	pieceBytes := max(remote.Model().latency().requestBytes(0), int64(len(whole.Into)/maxRequests+1))
	pieces := split(nil, whole, pieceBytes)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(pieces))
	for _, piece := range pieces {
		remote.Fetch(ctx, piece, func(err error) { results <- err })
	}
	var first error
	for range pieces {
		if err := <-results; err != nil && first == nil {
			first = err
			cancel()
		}
	}
	return first
}
