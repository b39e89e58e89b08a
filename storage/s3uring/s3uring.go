// Package s3uring downloads from S3, Google Cloud Storage and Azure Blob Storage
// with hundreds of requests in flight, on io_uring.
//
// Each request is a state machine on a ring: connect, TLS, send, receive. A
// plain HTTP body is received straight into the caller's buffer. Connections
// are kept alive, failures are retried with jittered back-off, and a broken
// body resumes where it stopped. A request that is later than 95% of its
// endpoint's gets a twin, and the first to finish wins. Connections go to the
// host's fastest addresses. Where there is no io_uring, and through a proxy, the
// same requests run on net/http.
//
// A download returns bytes of one version of an object, or an error. When it
// has ended, for whatever reason, the kernel no longer holds its buffer.
package s3uring

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"lakesql/storage/internal/hedge"
	"lakesql/storage/s3uring/internal/transport"
)

// Mode is how a Downloader does its I/O.
type Mode string

// The modes.
const (
	Auto     Mode = "auto"     // Uring where the system allows it, otherwise Portable
	Uring    Mode = "uring"    // io_uring
	Portable Mode = "portable" // net/http
)

// Options configure a Downloader. The zero value suits S3.
type Options struct {
	// Mode defaults to Auto.
	Mode Mode
	// Logger is told why Auto fell back. Nil means slog's default.
	Logger *slog.Logger
	// TLS defaults to checking certificates against the system's roots.
	TLS *tls.Config
	// Proxy returns the proxy for a URL, or nil. It defaults to HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
	Proxy func(*url.URL) (*url.URL, error)
	// MaxInFlight bounds the downloads from one endpoint; others queue. It
	// defaults to 512. Fewer run while the endpoint throttles.
	MaxInFlight int
	// MaxAttempts bounds the failures in a row that bring no new byte. It
	// defaults to 10. A silent or unreachable server gets at most 4.
	MaxAttempts int
	// Backoff is the longest first pause, which then doubles 7 times. It defaults to 25 ms.
	Backoff time.Duration
	// StallTimeout fails an attempt whose server is silent so long. It defaults to 15 s.
	StallTimeout time.Duration
	// NoHedging gives late requests no twins, which cost about 5% more requests.
	NoHedging bool
}

// Request names the bytes to download.
type Request struct {
	Bucket *Bucket
	// Key is literal, and not percent-encoded.
	Key    string
	Offset int64
	// Into is filled from Offset on, and must be left alone until the download
	// ends. If it is nil, the rest of the object goes to a new buffer.
	Into []byte
	// ETag, unless empty, is the version that must be read.
	ETag string
}

// Result describes a download. After an error only Requests and Twins are set.
type Result struct {
	// Data is Request.Into, or the new buffer.
	Data []byte
	ETag string
	// Requests counts the attempts, and Twins those that were sent because another was late.
	Requests, Twins int
	// FirstByte and Elapsed are the times from the last attempt's start to its head and its end.
	FirstByte, Elapsed time.Duration
}

// Downloader is safe for concurrent use.
type Downloader struct {
	options   Options
	direct    transport.Transport
	portable  transport.Transport
	twinBytes atomic.Int64
	closing   sync.Once

	mu        sync.Mutex
	live      map[*race]struct{}   // nil once closed
	endpoints map[string]*endpoint // by host
	active    sync.WaitGroup
}

// endpoint is what has been learnt about one host.
type endpoint struct {
	hedging hedge.Policy
	gate    gate
}

func (d *Downloader) endpointOf(host string) *endpoint {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.endpoints[host] == nil {
		d.endpoints[host] = &endpoint{gate: gate{limit: d.options.MaxInFlight, maxLimit: d.options.MaxInFlight}}
	}
	return d.endpoints[host]
}

// ErrClosed ends the downloads of a Downloader that is closed.
var ErrClosed = errors.New("the downloader is closed")

// New returns a Downloader, which the caller must Close. In mode Uring it fails
// where the system has no io_uring.
func New(options Options) (*Downloader, error) {
	if options.MaxInFlight < 0 || options.MaxAttempts < 0 || options.Backoff < 0 || options.StallTimeout < 0 {
		return nil, errors.New("an option of the downloader is negative")
	}
	options = options.withDefaults()
	config := transport.Config{
		TLS: options.TLS, StallTimeout: options.StallTimeout, MaxIdle: options.MaxInFlight, Proxy: options.Proxy,
	}
	portable := transport.NewPortable(config)
	d := &Downloader{
		options: options, direct: portable, portable: portable,
		live: map[*race]struct{}{}, endpoints: map[string]*endpoint{},
	}
	switch options.Mode {
	case Portable:
	case Auto, Uring:
		if rings, err := transport.NewUring(config); err == nil {
			d.direct = rings
		} else if options.Mode == Uring {
			return nil, fmt.Errorf("io_uring is not available, so use the I/O mode auto or portable: %w", err)
		} else {
			options.Logger.Info("io_uring is not available, so downloads use net/http", "reason", err)
		}
	default:
		return nil, fmt.Errorf("unknown I/O mode %q: use auto, uring or portable", options.Mode)
	}
	return d, nil
}

func (o Options) withDefaults() Options {
	o.Mode = cmp.Or(o.Mode, Auto)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MaxInFlight = cmp.Or(o.MaxInFlight, 512)
	o.MaxAttempts = cmp.Or(o.MaxAttempts, 10)
	o.Backoff = cmp.Or(o.Backoff, 25*time.Millisecond)
	o.StallTimeout = cmp.Or(o.StallTimeout, 15*time.Second)
	if o.Proxy == nil {
		o.Proxy = httpproxy.FromEnvironment().ProxyFunc()
	}
	o.TLS = cmp.Or(o.TLS, &tls.Config{}).Clone()
	o.TLS.NextProtos = nil
	if o.TLS.ClientSessionCache == nil {
		o.TLS.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	}
	return o
}

// Mode returns Uring or Portable.
func (d *Downloader) Mode() Mode {
	if d.direct == d.portable {
		return Portable
	}
	return Uring
}

// Get downloads and waits.
func (d *Downloader) Get(ctx context.Context, request Request) (result Result, err error) {
	done := make(chan struct{})
	d.Start(ctx, request, func(r Result, e error) {
		result, err = r, e
		close(done)
	})
	<-done
	return result, err
}

// Start begins a download, waiting for nothing but credentials. It calls done
// once, on any goroutine, and perhaps before it returns. Done must not block.
// Its error is the context's cause, ErrClosed, or an *Error.
func (d *Downloader) Start(ctx context.Context, request Request, done func(Result, error)) {
	job := &race{downloader: d, request: request, done: done}
	job.ctx, job.cancel = context.WithCancelCause(ctx)
	d.mu.Lock()
	open := d.live != nil
	if open {
		d.live[job] = struct{}{}
		d.active.Add(1)
	}
	d.mu.Unlock()
	if !open {
		job.cancel(nil)
		done(Result{}, ErrClosed)
		return
	}
	job.start()
}

func (d *Downloader) forget(job *race) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.live, job)
	d.active.Done()
}

// Poll lends the caller's goroutine to the rings for whatever is ready now. It
// is never needed, but keeps downloads moving in a program that keeps every
// core busy, where the runtime looks at the network only every 10 ms.
func (d *Downloader) Poll() { d.direct.Poll() }

// Close ends all downloads, waits for them, and closes the connections.
func (d *Downloader) Close() error {
	d.closing.Do(func() {
		d.mu.Lock()
		for job := range d.live {
			job.cancel(ErrClosed)
		}
		d.live = nil
		d.mu.Unlock()
		d.active.Wait()
		d.direct.Close()
		d.portable.Close()
	})
	return nil
}
