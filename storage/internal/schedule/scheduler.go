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
//  4. Each query may have an equal part of every limit, and more only while
//     the others leave it unused. Maintenance gets what queries leave.
//  5. A buffer is recycled only after all of its requests have ended.
package schedule

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"lakesql/internal/memory"
	"lakesql/storage/internal/blob"
)

const (
	// About 250 requests fill 100 Gbit/s.
	defaultMaxRequests = 256
	// Bounds the bookkeeping for tiny blocks.
	minAheadBlocks, aheadBlocksPerWorker = 1024, 128
	// One block or read is cut into no more requests than this, unless they would be oversized.
	maxPiecesAtOnce = 32
	// An object up to this size takes one request: a second would save less than it costs.
	smallObjectBytes = 2 * mebibyte
	// Skipping fewer local bytes isn't worth another system call.
	localGapBytes = 4096
)

// Settings tune a scheduler. The zero value is the fastest.
type Settings struct {
	// MinRequestBytes is the least that a request asks for, where there is so much to read.
	MinRequestBytes int64
	// MaxRequests is how many requests the streams keep in flight.
	MaxRequests int
	// NoOverpreparation lets a stream run ahead by just one block for each worker.
	NoOverpreparation bool
	// NoAdaptivity fixes the requests at their largest, and the read-ahead at its smallest.
	NoAdaptivity bool
}

// Remote is an object behind a network.
type Remote interface {
	// Model is shared by the objects of an endpoint.
	Model() *Model
	// Holds reports that the bytes are in a cache, from which Fetch takes them at once.
	Holds(offset, length int64) bool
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
	backend  Backend
	settings Settings
	workers  int
	buffers  buffers

	mu sync.Mutex // also guards the streams
	load
	stalled    []*Stream // wait for their next bundle's admission, oldest first
	queries    map[any]*query
	foreground int // queries that aren't maintenance
	bandwidth  peakRate
}

// buffers is where blocks get their memory. A simulation of 100 Gbit/s has its own.
type buffers struct {
	get func(sizeBytes int) []byte
	put func([]byte)
}

// New returns a scheduler with no streams.
func New(backend Backend, settings Settings) *Scheduler {
	settings.MaxRequests = cmp.Or(settings.MaxRequests, defaultMaxRequests)
	return &Scheduler{
		backend: backend, settings: settings, workers: runtime.GOMAXPROCS(0),
		buffers: buffers{memory.Get, memory.Put}, queries: map[any]*query{},
	}
}

func isSmall(object blob.Object) bool {
	return object.SizeBytes > 0 && object.SizeBytes <= smallObjectBytes
}

// settle applies the settings and the bounds to the size that timing asks for.
func (c *Scheduler) settle(object blob.Object, requestBytes int64) int64 {
	if c.settings.NoAdaptivity {
		requestBytes = maxRequestBytes
	}
	if isSmall(object) {
		requestBytes = max(requestBytes, smallObjectBytes)
	}
	// Cutting into equal parts can halve a request, so the floor is doubled.
	return max(min(requestBytes, maxRequestBytes), 2*c.settings.MinRequestBytes)
}

// Read fills one piece now, in concurrent requests that end as soon as possible.
func (c *Scheduler) Read(ctx context.Context, object blob.Object, remote Remote, whole blob.Piece) error {
	length := int64(len(whole.Into))
	if remote.Holds(whole.Offset, length) {
		return fetchAll(ctx, remote, []blob.Piece{whole})
	}
	pieceBytes := max(remote.Model().latency().requestBytes(0), length/maxPiecesAtOnce+1)
	return fetchAll(ctx, remote, split(nil, whole, c.settle(object, pieceBytes)))
}

func fetchAll(ctx context.Context, remote Remote, pieces []blob.Piece) error {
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
