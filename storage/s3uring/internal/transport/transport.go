// Package transport carries single HTTP/1.1 exchanges, over io_uring or net/http.
// It knows nothing of S3, and retries only what a stale idle connection lost.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"lakesql/storage/s3uring/internal/wire"
)

// Middleboxes often forget a silent connection after a minute.
const idleTimeout = 50 * time.Second

// ErrStalled means that the peer was silent for Config.StallTimeout.
var ErrStalled = errors.New("timed out waiting for the server")

// ConnectError is a failure to resolve, connect or shake hands.
type ConnectError struct{ Err error }

func (e *ConnectError) Error() string { return e.Err.Error() }
func (e *ConnectError) Unwrap() error { return e.Err }

// Config is what both transports need.
type Config struct {
	TLS          *tls.Config
	StallTimeout time.Duration
	// MaxIdle bounds the idle connections to each endpoint.
	MaxIdle int
	// Proxy is honoured by the portable transport alone.
	Proxy func(*url.URL) (*url.URL, error)
	// Lookup finds a host's addresses. Nil means the system's resolver.
	Lookup func(ctx context.Context, host, port string) ([]netip.AddrPort, error)
}

// origin is where a connection leads. The port is a number or a scheme's name.
type origin struct {
	host, port string
	secure     bool
}

func originOf(target *url.URL) origin {
	return origin{host: target.Hostname(), port: cmp.Or(target.Port(), target.Scheme), secure: target.Scheme == "https"}
}

// meter times a body on its way to a Receiver.
type meter struct {
	Receiver
	headAt    time.Time
	bodyBytes int
}

func (m *meter) Head(response *http.Response) error {
	m.headAt = time.Now()
	return m.Receiver.Head(response)
}

func (m *meter) Advance(n int) {
	m.bodyBytes += n
	m.Receiver.Advance(n)
}

func (m *meter) report(to *resolver, of origin, peer netip.AddrPort) {
	to.observeBody(of, peer, m.bodyBytes, time.Since(m.headAt))
}

// Receiver takes a response. Its methods are called one at a time, and must not block.
type Receiver interface {
	wire.Sink
	// Done comes last and once, when nothing writes to the sink's buffers any more.
	Done(err error)
}

// Transport is safe for concurrent use.
type Transport interface {
	// Send starts a request that has no body. Its context cancels it.
	Send(request *http.Request, receiver Receiver)
	// Poll does on the caller's goroutine whatever work is ready.
	Poll()
	// Close frees the connections. Every exchange must be done.
	Close()
}
