package console

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections keeps idle HTTP clients from taking the descriptors that queries need.
	maxConnections = 256
	// tlsHandshake is the first byte of TLS, and of no HTTP request.
	tlsHandshake = 0x16
)

// optionalTLS takes both HTTP and HTTPS on one port, as the MySQL port takes clients with and without TLS.
type optionalTLS struct {
	net.Listener
	config   *tls.Config
	accepted chan net.Conn
	closing  context.Context
	close    context.CancelFunc
	running  sync.WaitGroup
}

func withOptionalTLS(socket net.Listener, config *tls.Config) net.Listener {
	l := &optionalTLS{Listener: netutil.LimitListener(socket, maxConnections), config: config, accepted: make(chan net.Conn)}
	l.closing, l.close = context.WithCancel(context.Background())
	l.running.Go(func() {
		for {
			if connection, err := l.Listener.Accept(); err == nil {
				l.running.Go(func() { l.classify(connection) })
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				slog.Warn("cannot accept a connection to the console", "error", err)
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
	return l
}

// classify waits for a connection's first byte, without holding up others.
func (l *optionalTLS) classify(raw net.Conn) {
	waiting, cancel := context.WithTimeout(l.closing, headerTimeout)
	defer cancel()
	keep := context.AfterFunc(waiting, func() { _ = raw.Close() })
	reader := bufio.NewReader(raw)
	first, err := reader.Peek(1)
	if err != nil || !keep() {
		return
	}
	var connection net.Conn = peeked{raw, reader}
	if first[0] == tlsHandshake {
		connection = tls.Server(connection, l.config)
	}
	select {
	case l.accepted <- connection:
	case <-l.closing.Done():
		_ = raw.Close()
	}
}

func (l *optionalTLS) Accept() (net.Conn, error) {
	select {
	case connection := <-l.accepted:
		return connection, nil
	case <-l.closing.Done():
		return nil, net.ErrClosed
	}
}

func (l *optionalTLS) Close() error {
	l.close()
	defer l.running.Wait()
	return l.Listener.Close()
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(into []byte) (int, error) { return p.reader.Read(into) }
