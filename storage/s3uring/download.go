package s3uring

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"lakesql/storage/s3uring/internal/transport"
)

const (
	maxDoublings = 7
	// A server that isn't there seldom comes back soon, and somebody is waiting.
	maxSilentAttempts = 4
	// Stores refuse a signature whose time is off by 15 minutes, and some by 5.
	toleratedSkew = 4 * time.Minute
)

// download fills one buffer, in as many attempts as it takes. One goroutine at a time works on it.
type download struct {
	race   *race
	isTwin bool
	// waiting is nil between attempts. The race reads it at any time.
	waiting atomic.Pointer[wait]

	requests            int
	failures            int // since the last new byte
	refreshed, adjusted bool

	body
	signedAt                time.Time // by the store's clock
	sentAt, headAt, endedAt time.Time
	filledBefore            int // when the attempt began
}

// wait is an attempt that waits for its head, or for a body of forBytes.
type wait struct {
	since    time.Time
	forBytes int64
}

func (d *download) attempt() {
	r := d.race
	if r.ctx.Err() != nil {
		d.finish(r.ctx.Err())
		return
	}
	bucket := r.request.Bucket
	d.signedAt = bucket.now()
	request, err := bucket.newRequest(r.ctx, r.target, d.begin(), d.etag, d.signedAt)
	if err != nil {
		d.finish(d.describe(err))
		return
	}
	d.requests++
	d.sentAt, d.filledBefore = time.Now(), d.filled
	d.waiting.Store(&wait{since: d.sentAt})
	r.transport.Send(request, d)
}

// Head begins a response.
func (d *download) Head(response *http.Response) error {
	d.headAt = time.Now()
	status := response.StatusCode
	d.race.endpoint.gate.observe(status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests)
	err := d.head(response, d.race.request.Bucket.versionOf(response))
	d.waiting.Store(&wait{since: d.headAt, forBytes: max(d.length-int64(d.filled), 0) + d.skip})
	return err
}

// Done ends an attempt.
func (d *download) Done(transportErr error) {
	d.waiting.Store(nil)
	d.endedAt = time.Now()
	err := d.end(transportErr)
	if err == nil {
		d.finish(nil)
		return
	}
	resumes := d.filled > d.filledBefore && d.etag != ""
	if d.failures++; resumes {
		d.failures = 0
	}
	failure := d.describe(err)
	if d.race.ctx.Err() != nil || d.isTwin || !d.mayRetry(failure) {
		d.finish(failure)
		return
	}
	var pause time.Duration
	if !resumes {
		pause = rand.N(d.race.downloader.options.Backoff << min(d.failures-1, maxDoublings))
	}
	go func() {
		select {
		case <-time.After(pause):
		case <-d.race.ctx.Done():
		}
		d.attempt()
	}()
}

func (d *download) mayRetry(failure *Error) bool {
	bucket := d.race.request.Bucket
	if cache, ok := bucket.Credentials.(interface{ Invalidate() }); ok && failure.Expired() && !d.refreshed {
		d.refreshed = true
		cache.Invalidate()
		return true
	}
	if failure.Status == http.StatusForbidden && !d.adjusted &&
		!failure.serverTime.IsZero() && failure.serverTime.Sub(d.signedAt).Abs() > toleratedSkew {
		d.adjusted = true
		bucket.skew.Store(int64(time.Until(failure.serverTime)))
		return true
	}
	limit := d.race.downloader.options.MaxAttempts
	if _, unreachable := errors.AsType[*transport.ConnectError](failure.Err); unreachable || errors.Is(failure.Err, transport.ErrStalled) {
		limit = min(limit, maxSilentAttempts)
	}
	return d.failures < limit && failure.Transient()
}

// describe adds what the download knows to the cause of a failure.
func (d *download) describe(cause error) *Error {
	failure, ok := cause.(*Error) //nolint:errorlint // One that is wrapped must keep its wrapper.
	if !ok {
		failure = &Error{Err: cause}
	}
	r := d.race
	failure.Key, failure.Requests = r.request.Key, d.requests
	if bucket := r.request.Bucket; bucket != nil {
		failure.Bucket, failure.Label, failure.Region = bucket.Name, bucket.Label, bucket.region()
	}
	if r.target != nil {
		failure.Endpoint = r.target.Scheme + "://" + r.target.Host
	}
	return failure
}

func (d *download) finish(err error) { d.race.finished(d, err) }
