package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"lakesql/internal/sqlerr"
	"lakesql/storage/s3uring/internal/wire"
)

type portable struct {
	http         *http.Transport
	resolver     resolver
	stallTimeout time.Duration
	exchanges    sync.WaitGroup
}

// NewPortable returns a transport on net/http, with a goroutine for each exchange.
func NewPortable(config Config) Transport {
	p := &portable{stallTimeout: config.StallTimeout, resolver: resolver{find: config.Lookup}}
	p.http = &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return config.Proxy(r.URL) },
		DialContext:         p.dial,
		TLSClientConfig:     config.TLS,
		TLSHandshakeTimeout: config.StallTimeout,
		MaxIdleConnsPerHost: config.MaxIdle,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}
	return p
}

// dialedConn is a connection that remembers what it was made for.
type dialedConn struct {
	net.Conn
	origin origin
	peer   netip.AddrPort
}

func (p *portable) dial(ctx context.Context, _, address string) (net.Conn, error) {
	var to origin
	to.host, to.port, _ = net.SplitHostPort(address)
	addresses, err := p.resolver.lookup(ctx, to)
	dialer := net.Dialer{Timeout: p.stallTimeout}
	for _, peer := range addresses {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", peer.String()); err == nil {
			return dialedConn{conn, to, peer}, nil
		}
		if ctx.Err() != nil {
			break
		}
		p.resolver.observeFailure(to, peer)
	}
	return nil, &ConnectError{err}
}

// traced notes in used the connection that a request gets. One that leads to a
// retired address is closed, and net/http then takes another.
func (p *portable) traced(ctx context.Context, used *dialedConn) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		conn := got.Conn
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn()
		}
		if *used, _ = conn.(dialedConn); got.Reused && p.resolver.isRetired(used.origin, used.peer) {
			_ = conn.Close()
		}
	}})
}

func (p *portable) Send(request *http.Request, receiver Receiver) {
	p.exchanges.Go(func() {
		ctx, cancel := context.WithCancelCause(request.Context())
		watchdog := time.AfterFunc(p.stallTimeout, func() { cancel(ErrStalled) })
		var used dialedConn
		metered := meter{Receiver: receiver}
		err := p.exchange(request.WithContext(p.traced(ctx, &used)), &metered, watchdog)
		if err == nil {
			metered.report(&p.resolver, used.origin, used.peer)
		} else if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, ErrStalled) {
			p.resolver.observeFailure(used.origin, used.peer)
		}
		watchdog.Stop()
		cancel(nil)
		receiver.Done(err)
	})
}

func (p *portable) exchange(request *http.Request, sink wire.Sink, watchdog *time.Timer) (err error) {
	defer sqlerr.Catch(&err)
	response, err := p.http.RoundTrip(request)
	if err != nil {
		if strings.Contains(err.Error(), "malformed HTTP") { // net/http has no type for it
			return wire.ErrMalformed
		}
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := sink.Head(response); err != nil {
		return err
	}
	for err == nil {
		watchdog.Reset(p.stallTimeout)
		buffer := sink.Buffer()
		if len(buffer) == 0 {
			// Only a connection that has seen the end of its body is reused.
			_, _ = response.Body.Read(make([]byte, 1))
			return nil
		}
		var n int
		n, err = response.Body.Read(buffer)
		sink.Advance(n)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *portable) Poll() {}

func (p *portable) Close() {
	p.exchanges.Wait()
	p.http.CloseIdleConnections()
}
