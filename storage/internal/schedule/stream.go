package schedule

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"lakesql/internal/memory"
	"lakesql/internal/sqlerr"
)

var errClosed = errors.New("the stream is closed")

// Options describe a stream.
type Options struct {
	// Memory is charged for each block from Next until Release. It may be nil.
	Memory *memory.Account
	// Ordered makes blocks come in the order in which they were prepared.
	Ordered bool
	// MayStopEarly makes read-ahead start small, and grow with what is read.
	MayStopEarly bool
	// Prepare returns the next block, or nil at the end. Calls come one at a
	// time on the stream's own goroutine. It may wait, until ctx ends.
	Prepare func(ctx context.Context) (*Block, error)
}

// Stream fetches the blocks of one scan. It is safe for concurrent use.
type Stream struct {
	scheduler *Scheduler
	options   Options
	ctx       context.Context
	cancel    context.CancelFunc
	unwatch   func() bool
	work      sync.WaitGroup // the preparing goroutine and every request

	// The scheduler's lock guards the rest.
	arrived     sync.Cond // readers wait here
	roomMade    sync.Cond // the preparing goroutine waits here
	pending     *Block    // prepared, and not admitted
	ahead       []*Block  // admitted, and not taken, oldest first
	aheadBytes  int64
	localBlocks int // in ahead, to be read by whoever takes them
	taken       int
	waiters     int
	wanted      bool // a reader has come
	exhausted   bool // no block will join ahead
	err         error

	processedBytes, processedSeconds float64 // decaying sums
}

// NewStream starts fetching at once. The caller must Close the stream.
func (c *Scheduler) NewStream(ctx context.Context, options Options) *Stream {
	s := &Stream{scheduler: c, options: options}
	s.arrived.L, s.roomMade.L = &c.mu, &c.mu
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.unwatch = context.AfterFunc(ctx, func() { s.fail(context.Cause(ctx)) })
	s.work.Go(func() {
		if err := s.prepareAll(); err != nil {
			s.fail(err)
		}
	})
	return s
}

// fail ends the stream with its first error.
func (s *Stream) fail(err error) {
	s.scheduler.mu.Lock()
	if s.err == nil {
		s.err = err
	}
	s.arrived.Broadcast()
	s.roomMade.Signal()
	s.scheduler.mu.Unlock()
	s.cancel()
}

func (s *Stream) prepareAll() (err error) {
	defer sqlerr.Catch(&err)
	for s.awaitDemand() {
		b, err := s.options.Prepare(s.ctx)
		if err != nil {
			return err
		}
		if b == nil {
			break
		}
		if err := s.start(b); err != nil {
			return err
		}
	}
	s.scheduler.mu.Lock()
	defer s.scheduler.mu.Unlock()
	s.exhausted = true
	s.arrived.Broadcast()
	return nil
}

// awaitDemand waits until another block is worth preparing, or the stream has failed.
func (s *Stream) awaitDemand() bool {
	s.scheduler.mu.Lock()
	defer s.scheduler.mu.Unlock()
	for s.err == nil && !s.wantsMore() {
		s.roomMade.Wait()
	}
	return s.err == nil
}

func (s *Stream) wantsMore() bool {
	if len(s.ahead) < s.waiters {
		return true
	}
	if s.options.MayStopEarly && len(s.ahead) > 2*s.taken {
		return false
	}
	// Local blocks hold no data. A few for each worker hide the time to prepare them.
	return len(s.ahead) < maxAheadBlocks && s.localBlocks < 16*s.scheduler.workers
}

// start waits for the block's admission, and sends its requests.
func (s *Stream) start(b *Block) (err error) {
	for _, r := range b.Ranges {
		if err := r.Check(b.Object); err != nil {
			return err
		}
	}
	b.stream = s
	if b.merge(localGapBytes); len(b.spans) > 0 {
		if b.remote, err = s.scheduler.backend.Remote(s.ctx, b.Object); err != nil {
			return err
		}
	}
	if b.remote == nil {
		s.enqueueLocal(b)
		return nil
	}
	if account := s.options.Memory; account != nil && b.sizeBytes > account.Budget().Limit() {
		return account.Grow(b.sizeBytes) // fails, before the block is allocated
	}
	requestBytes, err := s.awaitAdmission(b)
	if err != nil {
		return err
	}
	s.fetch(b, requestBytes)
	return nil
}

func (s *Stream) enqueueLocal(b *Block) {
	s.scheduler.mu.Lock()
	defer s.scheduler.mu.Unlock()
	s.ahead = append(s.ahead, b)
	s.localBlocks++
	s.arrived.Signal()
}

// awaitAdmission reserves the block's memory, and returns the size for its requests.
func (s *Stream) awaitAdmission(b *Block) (requestBytes int64, err error) {
	c := s.scheduler
	c.mu.Lock()
	defer c.mu.Unlock()
	s.pending = b
	c.stalled = append(c.stalled, s)
	for s.err == nil && !c.admits(s) {
		s.roomMade.Wait()
	}
	c.stalled = slices.DeleteFunc(c.stalled, func(other *Stream) bool { return other == s })
	s.pending = nil
	if s.err != nil {
		return 0, s.err
	}
	// The block is needed once the readers are through all that is ahead of it.
	// Aiming at half of that time leaves room for a slow request.
	model := b.remote.Model().latency()
	slackSeconds := float64(s.aheadBytes) / s.processBytesPerSecond() / overpreparation
	if len(s.ahead) > 0 && s.ahead[0].missing > 0 {
		slackSeconds += model.baseSeconds // the readers have yet to begin
	}
	requestBytes = max(model.requestBytes(slackSeconds), min(b.sizeBytes/32, maxRequestBytes))
	if !s.shortOfMemory(b) {
		b.merge(max(model.gapBytes(requestBytes), localGapBytes))
	}
	b.missing = math.MaxInt
	s.ahead = append(s.ahead, b)
	s.aheadBytes += b.sizeBytes
	c.aheadBytes += b.sizeBytes
	return requestBytes, nil
}

// shortOfMemory reports that a block shouldn't carry the gaps between its ranges.
func (s *Stream) shortOfMemory(b *Block) bool {
	return s.allowanceBytes() < 4*b.sizeBytes*int64(s.scheduler.workers)
}

func (s *Stream) fetch(b *Block, requestBytes int64) {
	c := s.scheduler
	pieces := b.allocate(requestBytes)
	c.mu.Lock()
	b.missing = len(pieces)
	c.requests += len(pieces)
	c.flightBytes += b.sizeBytes
	c.mu.Unlock()
	s.work.Add(len(pieces))
	for _, piece := range pieces {
		b.remote.Fetch(s.ctx, piece, func(err error) {
			defer s.work.Done()
			if err != nil {
				s.fail(err) // first, so that no reader takes the block
			}
			s.landed(b, int64(len(piece.Into)), err == nil)
		})
	}
}

func (s *Stream) landed(b *Block, sizeBytes int64, delivered bool) {
	c := s.scheduler
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests--
	c.flightBytes -= sizeBytes
	if delivered {
		c.bandwidth.add(sizeBytes, time.Now())
	}
	if b.missing--; b.missing == 0 {
		s.arrived.Broadcast()
		c.rebalance()
	}
}

// allowanceBytes bounds the read-ahead of all streams, by this stream's budget.
func (s *Stream) allowanceBytes() int64 {
	if s.options.Memory == nil {
		return defaultAheadBytes
	}
	budget := s.options.Memory.Budget()
	return min(budget.Limit()/4, (budget.Limit()-budget.Used())/2)
}

// processBytesPerSecond is what all workers together get through when they don't wait.
func (s *Stream) processBytesPerSecond() float64 {
	const priorSeconds = 0.01
	perWorker := (s.processedBytes + priorProcessBytesPerSecond*priorSeconds) / (s.processedSeconds + priorSeconds)
	return perWorker * float64(s.scheduler.workers)
}

func (s *Stream) observeProcessed(sizeBytes int64, took time.Duration) {
	s.scheduler.mu.Lock()
	defer s.scheduler.mu.Unlock()
	s.processedBytes = s.processedBytes*(1-smoothing) + float64(sizeBytes)
	s.processedSeconds = s.processedSeconds*(1-smoothing) + took.Seconds()
}

// Close stops all downloads, and waits until nothing writes to their buffers.
// Blocks already handed out stay valid until Release. Further calls do nothing.
func (s *Stream) Close() {
	s.unwatch()
	s.fail(errClosed)
	s.work.Wait()
	c := s.scheduler
	c.mu.Lock()
	unread := s.ahead
	c.aheadBytes -= s.aheadBytes
	s.ahead, s.aheadBytes = nil, 0
	c.rebalance()
	c.mu.Unlock()
	for _, b := range unread {
		b.recycle()
	}
}
