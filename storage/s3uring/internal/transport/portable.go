package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"lakesql/internal/sqlerr"
	"lakesql/storage/s3uring/internal/wire"
)

type portable struct {
	http         *http.Transport
	stallTimeout time.Duration
	exchanges    sync.WaitGroup
}

// NewPortable returns a transport on net/http, with a goroutine for each exchange.
func NewPortable(config Config) Transport {
	dialer := net.Dialer{Timeout: config.StallTimeout}
	return &portable{stallTimeout: config.StallTimeout, http: &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return config.Proxy(r.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, &ConnectError{err}
			}
			return conn, nil
		},
		TLSClientConfig:     config.TLS,
		TLSHandshakeTimeout: config.StallTimeout,
		MaxIdleConnsPerHost: config.MaxIdle,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}}
}

func (p *portable) Send(request *http.Request, receiver Receiver) {
	p.exchanges.Go(func() {
		ctx, cancel := context.WithCancelCause(request.Context())
		watchdog := time.AfterFunc(p.stallTimeout, func() { cancel(ErrStalled) })
		err := p.exchange(request.WithContext(ctx), receiver, watchdog)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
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
