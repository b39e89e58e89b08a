package s3uring

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"lakesql/storage/s3uring/internal/transport"
)

const (
	maxDoublings = 7
	// A server that isn't there seldom comes back soon, and somebody is waiting.
	maxSilentAttempts = 4
)

// download carries one Request through its attempts. One goroutine at a time works on it.
type download struct {
	downloader *Downloader
	request    Request
	ctx        context.Context
	cancel     context.CancelCauseFunc
	done       func(Result, error)
	target     *url.URL
	transport  transport.Transport
	hasSlot    bool
	requests   int
	failures   int // since the last new byte
	refreshed  bool

	body
	sentAt       time.Time
	filledBefore int // when the attempt began
}

func (d *download) start() {
	if err := d.route(); err != nil {
		d.finish(d.describe(err))
		return
	}
	slots := d.downloader.slots
	switch {
	case d.complete():
		d.finish(nil)
	case slots.TryAcquire(1):
		d.hasSlot = true
		d.attempt()
	default:
		go func() {
			d.hasSlot = slots.Acquire(d.ctx, 1) == nil
			d.attempt()
		}()
	}
}

func (d *download) route() (err error) {
	if d.request.Bucket == nil || d.request.Key == "" || d.request.Offset < 0 {
		return errors.New("a request needs a bucket, a key, and an offset that isn't negative")
	}
	if d.target, err = d.request.Bucket.urlOf(d.request.Key); err != nil {
		return err
	}
	proxy, err := d.downloader.options.Proxy(d.target)
	if d.transport = d.downloader.direct; proxy != nil {
		d.transport = d.downloader.portable
	}
	return err
}

func (d *download) attempt() {
	if d.ctx.Err() != nil {
		d.finish(d.ctx.Err())
		return
	}
	request, err := d.request.Bucket.newRequest(d.ctx, d.target, d.body.begin())
	if err != nil {
		d.finish(d.describe(err))
		return
	}
	d.requests++
	d.sentAt, d.filledBefore = time.Now(), d.filled
	d.transport.Send(request, d)
}

// Done ends an attempt.
func (d *download) Done(transportErr error) {
	err := d.body.end(transportErr)
	if err == nil {
		d.finish(nil)
		return
	}
	if d.failures++; d.filled > d.filledBefore && d.etag != "" {
		d.failures = 0 // the next attempt resumes, so this one was not in vain
	}
	failure := d.describe(err)
	if d.ctx.Err() != nil || !d.mayRetry(failure) {
		d.finish(failure)
		return
	}
	ceiling := d.downloader.options.Backoff << min(max(d.failures-1, 0), maxDoublings)
	go func() {
		select {
		case <-time.After(rand.N(ceiling)):
		case <-d.ctx.Done():
		}
		d.attempt()
	}()
}

func (d *download) mayRetry(failure *Error) bool {
	limit := d.downloader.options.MaxAttempts
	if _, unreachable := errors.AsType[*transport.ConnectError](failure.Err); unreachable || errors.Is(failure.Err, transport.ErrStalled) {
		limit = min(limit, maxSilentAttempts)
	}
	if cache, ok := d.request.Bucket.Credentials.(interface{ Invalidate() }); ok && failure.Code == "ExpiredToken" && !d.refreshed {
		d.refreshed = true
		cache.Invalidate()
		return true
	}
	return d.failures < limit && failure.transient()
}

// describe adds what the download knows to the cause of a failure.
func (d *download) describe(cause error) *Error {
	failure, ok := cause.(*Error)
	if !ok {
		failure = &Error{Err: cause}
	}
	failure.Key, failure.Requests = d.request.Key, d.requests
	if bucket := d.request.Bucket; bucket != nil {
		failure.Bucket, failure.Region = bucket.Name, bucket.region()
	}
	if d.target != nil {
		failure.Endpoint = d.target.Scheme + "://" + d.target.Host
	}
	return failure
}

func (d *download) finish(err error) {
	defer d.downloader.forget(d)
	result := Result{Requests: d.requests}
	if err == nil {
		result.Data, result.ETag = d.data[:d.filled], d.etag
		result.FirstByte, result.Elapsed = d.headAt.Sub(d.sentAt), time.Since(d.sentAt)
	} else if d.ctx.Err() != nil {
		err = context.Cause(d.ctx)
	}
	d.cancel(nil)
	if d.hasSlot {
		d.downloader.slots.Release(1)
	}
	d.done(result, err)
}

// transient reports whether the same request may fare better later.
func (e *Error) transient() bool {
	switch e.Status {
	case 0:
		return !isPermanent(e.Err)
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return e.Status >= 500 || e.Code == "RequestTimeout" || e.Code == "SlowDown"
}
