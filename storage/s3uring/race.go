package s3uring

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"lakesql/internal/memory"
	"lakesql/storage/internal/hedge"
	"lakesql/storage/s3uring/internal/transport"
)

// maxTwinBytes bounds the buffers of all twins together, which no budget is charged for.
const maxTwinBytes = 128 << 20

// race serves one Request. Its first download writes to the caller's buffer.
// When that is late, a twin fetches the same bytes into a buffer of its own.
// The first to finish wins, and the race ends when all have stopped.
type race struct {
	downloader *Downloader
	request    Request
	ctx        context.Context
	cancel     context.CancelCauseFunc
	done       func(Result, error)
	target     *url.URL
	endpoint   *endpoint
	transport  transport.Transport
	hasSlot    bool

	mu        sync.Mutex
	downloads []*download
	running   int
	winner    *download
	failure   error
	watch     *time.Timer
}

var errRaceOver = errors.New("another download has finished")

func (r *race) start() {
	first := r.enter(r.request)
	if err := r.route(); err != nil {
		first.finish(first.describe(err))
		return
	}
	if first.complete() {
		first.finish(nil)
		return
	}
	r.endpoint.gate.enter(r.ctx, func(admitted bool) {
		r.hasSlot = admitted
		if admitted && !r.downloader.options.NoHedging {
			r.mu.Lock()
			r.watch = time.AfterFunc(r.endpoint.hedging.Patience(0), r.check)
			r.mu.Unlock()
		}
		first.attempt()
	})
}

func (r *race) route() (err error) {
	if r.request.Bucket == nil || r.request.Key == "" || r.request.Offset < 0 {
		return errors.New("a request needs a bucket, a key, and an offset that isn't negative")
	}
	if r.target, err = r.request.Bucket.urlOf(r.request.Key); err != nil {
		return err
	}
	r.endpoint = r.downloader.endpointOf(r.target.Host)
	proxy, err := r.downloader.options.Proxy(r.target)
	if r.transport = r.downloader.direct; proxy != nil {
		r.transport = r.downloader.portable
	}
	return err
}

func (r *race) enter(request Request) *download {
	d := &download{race: r, isTwin: len(r.downloads) > 0, body: newBody(request)}
	r.downloads = append(r.downloads, d)
	r.running++
	return d
}

// check runs when the downloads may all be late.
func (r *race) check() {
	r.transport.Poll() // on a busy machine the reply may only be waiting for its turn
	if twin := r.twinIfLate(time.Now()); twin != nil {
		twin.attempt()
	}
}

func (r *race) twinIfLate(now time.Time) *download {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil || len(r.downloads) > hedge.MaxTwins {
		return nil
	}
	policy := &r.endpoint.hedging
	pause := policy.Patience(0)
	since, patience := r.lastHope(policy)
	if waited := now.Sub(since); since.IsZero() || r.endpoint.gate.isThrottled() {
		r.watch.Reset(pause)
		return nil
	} else if waited < patience {
		r.watch.Reset(min(patience-waited, max(pause, patience/4)))
		return nil
	}
	r.watch.Reset(pause / 2)
	request, sizeBytes := r.request, int64(len(r.request.Into))
	if r.downloader.twinBytes.Add(sizeBytes) > maxTwinBytes || !policy.Allow(now.Sub(since) >= patience+pause) {
		r.downloader.twinBytes.Add(-sizeBytes)
		return nil
	}
	if request.Into != nil {
		request.Into = memory.Get(len(request.Into))
	}
	return r.enter(request)
}

// lastHope returns the wait that ends last among the downloads. It returns no
// time while the first is between attempts, since then the store is answering.
func (r *race) lastHope(policy *hedge.Policy) (since time.Time, patience time.Duration) {
	for _, d := range r.downloads {
		wait := d.waiting.Load()
		if wait == nil && !d.isTwin {
			return time.Time{}, 0
		}
		if wait == nil {
			continue
		}
		if its := policy.Patience(wait.forBytes); wait.since.Add(its).After(since.Add(patience)) {
			since, patience = wait.since, its
		}
	}
	return since, patience
}

// finished takes the outcome of one download. A twin's failure decides nothing.
func (r *race) finished(d *download, err error) {
	r.mu.Lock()
	if r.winner == nil && r.failure == nil {
		switch {
		case err == nil:
			r.winner = d
		case r.ctx.Err() != nil:
			r.failure = context.Cause(r.ctx)
		case !d.isTwin:
			r.failure = err
		}
	}
	if r.winner != nil || r.failure != nil {
		r.cancel(errRaceOver)
	}
	r.running--
	last := r.running == 0
	r.mu.Unlock()
	if last {
		r.end()
	}
}

func (r *race) end() {
	defer r.downloader.forget(r)
	if r.watch != nil {
		r.watch.Stop()
	}
	result := Result{Twins: len(r.downloads) - 1}
	if w := r.winner; w != nil {
		result.Data, result.ETag = w.data[:w.filled], w.etag
		result.FirstByte, result.Elapsed = w.headAt.Sub(w.sentAt), w.endedAt.Sub(w.sentAt)
		if w.requests > 0 {
			r.endpoint.hedging.Observe(w.filled-w.filledBefore, result.FirstByte, result.Elapsed)
		}
		if w.isTwin && r.request.Into != nil {
			result.Data = r.request.Into[:copy(r.request.Into, result.Data)]
		}
	}
	for _, d := range r.downloads {
		result.Requests += d.requests
		if d.isTwin && r.request.Into != nil {
			r.downloader.twinBytes.Add(-int64(len(d.data)))
			memory.Put(d.data)
		}
	}
	if r.hasSlot {
		r.endpoint.gate.leave()
	}
	r.done(result, r.failure)
}
