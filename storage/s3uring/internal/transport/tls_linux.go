package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// Four TLS records for each receive.
const ciphertextBytes = 64 << 10

// errDrained stops a TLS read when the received bytes are used up. crypto/tls
// takes a timeout for temporary, and keeps the part of a record that it has.
var errDrained = os.ErrDeadlineExceeded

// startHandshake runs crypto/tls's handshake, which can't be suspended, on a
// goroutine. That also keeps its arithmetic off the loop. Its I/O stays on the ring.
func (x *exchange) startHandshake() {
	c, u := x.conn, x.loop.uring
	config := u.config.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName = x.origin.host
	}
	answers := make(chan error, 1)
	socket := &memorySocket{conn: c, refill: func() error {
		x.post(x.transfer)
		return <-answers
	}}
	x.handshake = answers
	c.ciphertext = make([]byte, ciphertextBytes)
	c.tls = tls.Client(socket, config)
	u.running.Go(func() {
		err := c.tls.Handshake()
		socket.refill = nil
		x.post(func() {
			if x.handshake = nil; err != nil {
				x.finish(&ConnectError{err})
			} else {
				x.sendRequest()
			}
		})
	})
}

// decrypt feeds the parser with all that the received records hold.
func (c *conn) decrypt() error {
	for !c.parser.Finished() {
		buffer, _ := c.parser.Space()
		n, readErr := c.tls.Read(buffer)
		if err := c.parser.Advance(n); err != nil {
			return err
		}
		switch {
		case readErr == nil:
		case errors.Is(readErr, errDrained):
			return nil
		case errors.Is(readErr, io.EOF):
			return c.parser.End()
		default:
			return readErr
		}
	}
	return nil
}

// memorySocket is the network as crypto/tls sees it: a connection's two buffers.
type memorySocket struct {
	conn *conn
	// refill, during the handshake, sends the output and waits for input.
	refill func() error
}

func (s *memorySocket) Read(buffer []byte) (int, error) {
	if len(s.conn.input) == 0 {
		if s.refill == nil {
			return 0, errDrained
		}
		if err := s.refill(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, s.conn.input)
	s.conn.input = s.conn.input[n:]
	return n, nil
}

func (s *memorySocket) Write(data []byte) (int, error) {
	s.conn.output = append(s.conn.output, data...)
	return len(data), nil
}

func (s *memorySocket) Close() error                     { return nil }
func (s *memorySocket) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (s *memorySocket) RemoteAddr() net.Addr             { return net.TCPAddrFromAddrPort(s.conn.peer) }
func (s *memorySocket) SetDeadline(time.Time) error      { return nil }
func (s *memorySocket) SetReadDeadline(time.Time) error  { return nil }
func (s *memorySocket) SetWriteDeadline(time.Time) error { return nil }
