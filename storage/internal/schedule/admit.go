package schedule

import (
	"math"
	"slices"
	"time"
)

const (
	overpreparation = 2
	// What may be in flight before the network has shown its bandwidth. Machines
	// with many cores start higher, as their links are faster.
	minFlightBytes = 96 * mebibyte
	minWindowBytes = 32 * mebibyte
	// On a full link more requests only slow each other, and a longer horizon would ask for more still.
	maxHorizonSeconds = 1.0
	// The allowance of streams that have no budget.
	defaultAheadBytes = 256 * mebibyte
	// The part of each limit that maintenance gets while a query runs.
	backgroundShare = 16

	longScanRequests = 64

	// One worker's speed, until it is measured.
	priorProcessBytesPerSecond = 256 * mebibyte
	peakLifeSeconds            = 2
)

// load is what one query, or all together, have under way.
type load struct {
	aheadBytes  int64 // started, and not yet handed to a reader
	flightBytes int64
	requests    int64
}

// query is the streams that share an account.
type query struct {
	load
	streams    int
	background bool
}

// peakRate tracks the best recent throughput. An average would measure the
// demand, and not the network.
type peakRate struct {
	bytesPerSecond float64
	latest         mark
	lifeSeconds    float64 // of the recent requests, weighted by their size
}

// mark is how much had been delivered at some time.
type mark struct {
	at    time.Time
	bytes int64
}

func (p *peakRate) mark() mark { return mark{time.Now(), p.latest.bytes} }

// add takes a delivery that began at since. Bytes are counted when their request
// ends, so measuring over less than a usual request's life would flatter the link.
func (p *peakRate) add(bytes int64, since mark) {
	now := mark{time.Now(), p.latest.bytes + bytes}
	// Idle time says nothing about the link, so it fades the peak but little.
	fade := 1 - min(now.at.Sub(p.latest.at).Seconds(), 0.1)/peakLifeSeconds
	seconds, delivered := now.at.Sub(since.at).Seconds(), float64(now.bytes-since.bytes)
	p.lifeSeconds += (seconds - p.lifeSeconds) * float64(bytes) / delivered
	sample := delivered / max(seconds, p.lifeSeconds, 0.001)
	p.bytesPerSecond, p.latest = max(fade*p.bytesPerSecond, sample), now
}

func (s *Stream) queryKey() any {
	if s.options.Memory == nil {
		return s
	}
	return s.options.Memory
}

// join counts the stream among those that share the network.
func (s *Stream) join() {
	c := s.scheduler
	if s.query = c.queries[s.queryKey()]; s.query == nil {
		s.query = &query{background: s.background}
		c.queries[s.queryKey()] = s.query
		if !s.background {
			c.foreground++
		}
	}
	s.query.streams++
}

func (s *Stream) leave() {
	c, q := s.scheduler, s.query
	s.query = nil
	if q.streams--; q.streams == 0 {
		delete(c.queries, s.queryKey())
		if !q.background {
			c.foreground--
		}
	}
}

// charge adds to the load of the stream, its query and the scheduler.
func (s *Stream) charge(more load) {
	s.aheadBytes += more.aheadBytes
	for _, l := range []*load{&s.query.load, &s.scheduler.load} {
		l.aheadBytes += more.aheadBytes
		l.flightBytes += more.flightBytes
		l.requests += more.requests
	}
}

// admits reports whether the stream's pending bundle may start.
func (c *Scheduler) admits(s *Stream) bool {
	if len(s.ahead) < s.waiters {
		return true
	}
	if c.settings.NoOverpreparation && len(s.ahead) >= c.workers {
		return false
	}
	windowBytes, flightBytes := int64(minWindowBytes), max(minFlightBytes, int64(c.workers)*maxRequestBytes)
	if !c.settings.NoAdaptivity {
		horizonSeconds := min(overpreparation*s.pending.remote.Model().latency().seconds(maxRequestBytes), maxHorizonSeconds)
		flightBytes = max(flightBytes, int64(horizonSeconds*c.bandwidth.bytesPerSecond))
		windowBytes = max(windowBytes, min(int64(horizonSeconds*s.processBytesPerSecond()), flightBytes))
	}
	return s.aheadBytes < windowBytes && s.pending.sizeBytes <= s.roomBytes() &&
		s.mayUse(s.query.flightBytes, c.flightBytes, flightBytes) &&
		s.mayUse(s.query.requests, c.requests, int64(c.settings.MaxRequests))
}

// shares returns the stream's view of a limit, and the part of that which is due to its query.
func (s *Stream) shares(limit int64) (whole, due int64) {
	if !s.wanted {
		limit /= 2
	}
	if running := int64(s.scheduler.foreground); !s.query.background {
		return limit, limit / running
	} else if running > 0 {
		return limit / backgroundShare, 0
	}
	return limit, 0
}

// mayUse lets a query have its due at once, and more while the others leave it unused.
func (s *Stream) mayUse(own, all, limit int64) bool {
	whole, due := s.shares(limit)
	return own < due || all < whole
}

// roomBytes returns the memory that the stream may add to its read-ahead. A
// query gets no more than its due, since memory isn't given back as soon as a request ends.
func (s *Stream) roomBytes() int64 {
	whole, due := s.shares(s.allowanceBytes())
	if s.query.background {
		due = whole
	}
	return min(whole-s.scheduler.aheadBytes, due-s.query.aheadBytes)
}

// allowanceBytes bounds the read-ahead of all streams, by this stream's budget.
func (s *Stream) allowanceBytes() int64 {
	if s.options.Memory == nil {
		return defaultAheadBytes
	}
	budget := s.options.Memory.Budget()
	return min(budget.Limit()/4, (budget.Limit()-budget.Used())/2)
}

// rebalance wakes the stalled streams that can now go on.
func (c *Scheduler) rebalance() {
	for _, s := range c.stalled {
		if c.admits(s) {
			s.roomMade.Signal()
		}
	}
}

// plan is how an admitted bundle is to be fetched.
type plan struct {
	requestBytes, gapBytes int64
	// The bundle may grow to this size and this many blocks.
	bundleBytes  int64
	bundleBlocks int
}

// awaitAdmission waits until the bundle may start, and reserves its memory.
func (s *Stream) awaitAdmission(u *bundle) (plan, error) {
	c := s.scheduler
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.query == nil {
		s.join()
	}
	s.pending = u
	c.stalled = append(c.stalled, s)
	for s.err == nil && !c.admits(s) {
		s.roomMade.Wait()
	}
	c.stalled = slices.DeleteFunc(c.stalled, func(other *Stream) bool { return other == s })
	s.pending = nil
	if s.err != nil {
		return plan{}, s.err
	}
	p := s.planFor(u)
	u.merge(p.gapBytes)
	s.charge(load{aheadBytes: u.sizeBytes})
	return p, nil
}

func (s *Stream) planFor(u *bundle) (p plan) {
	c, model := s.scheduler, u.remote.Model().latency()
	// The bundle is needed once the readers are through all that is ahead of it.
	// Aiming at half of that time leaves room for a slow request.
	slackSeconds := float64(s.aheadBytes) / s.processBytesPerSecond() / overpreparation
	if len(s.ahead) > 0 && s.ahead[0].bundle.missing > 0 {
		// The readers have yet to begin. Here the first requests set the pace, and a slow one costs little.
		slackSeconds = overpreparation*slackSeconds + model.seconds(minRequestBytes)
	}
	p.requestBytes = max(model.requestBytes(slackSeconds), u.sizeBytes/maxPiecesAtOnce)
	// A scan that has run for long would hardly end sooner with small requests.
	p.requestBytes = max(p.requestBytes, min(s.startedBytes/longScanRequests, cheapRequestBytes))
	// Once requests are what is scarce, only larger ones bring more.
	if _, due := s.shares(int64(c.settings.MaxRequests)); s.query.requests > due/2 {
		p.requestBytes = max(p.requestBytes, 2*s.query.flightBytes/s.query.requests)
	}
	p.requestBytes = c.settle(u.object(), p.requestBytes)
	p.gapBytes = max(model.gapBytes(p.requestBytes), c.settings.MinRequestBytes/2)
	if isSmall(u.object()) {
		p.gapBytes = smallObjectBytes
	}
	if s.allowanceBytes() < 4*(u.sizeBytes+p.gapBytes)*int64(c.workers) {
		p.gapBytes = localGapBytes // memory is too short to carry gaps
	}
	p.bundleBytes, p.bundleBlocks = min(p.requestBytes, s.roomBytes()), math.MaxInt
	if s.options.MayStopEarly {
		p.bundleBlocks = 1 + s.taken
	}
	return p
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
