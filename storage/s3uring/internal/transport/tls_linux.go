package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"math/bits"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"lakesql/internal/memory"
)

// Sixteen TLS records for each receive, which still fit a core's own cache.
const ciphertextBytes = 256 << 10

// The kernel holds up to so much for each connection. Twice as much saved under 3% more.
const maxLowWaterBytes = 1 << 20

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
	secrets := &secretCatcher{next: config.KeyLogWriter}
	config.KeyLogWriter = secrets
	c.tls = tls.Client(socket, config)
	u.running.Go(func() {
		err := c.tls.Handshake()
		if socket.refill = nil; err == nil {
			c.records = newRecords(c.tls.ConnectionState(), secrets.server)
		}
		x.post(func() {
			if x.handshake = nil; err != nil {
				x.finish(&ConnectError{err})
			} else {
				x.sendRequest()
			}
		})
	})
}

// ciphertextSpace returns where the next bytes go, after those not yet decrypted.
func (c *conn) ciphertextSpace() []byte {
	if c.ciphertext == nil {
		c.ciphertext = memory.Get(ciphertextBytes)
	}
	c.input = c.ciphertext[:copy(c.ciphertext, c.input)]
	// Ciphertext is never shorter than its plaintext, and at most one record of it is here already.
	c.wakeAfter(c.parser.Owed() - maxRecordBytes)
	return c.ciphertext[len(c.input):]
}

// wakeAfter tells the kernel to gather bytes, of which so many are sure to come,
// before it wakes a receive. That saved an eighth of the CPU time over HTTPS.
func (c *conn) wakeAfter(owedBytes int64) {
	lowWater := 0
	if owedBytes >= maxRecordBytes {
		lowWater = 1 << (bits.Len64(uint64(min(owedBytes, maxLowWaterBytes))) - 1) // changes seldom
	}
	if lowWater != c.lowWater && unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, max(lowWater, 1)) == nil {
		c.lowWater = lowWater
	}
}

// decrypt feeds the parser with all that the received records hold.
func (c *conn) decrypt() error {
	if c.records != nil {
		return c.openRecords()
	}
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
	// header and left, the rest of the body, say where the present record ends.
	header []byte
	left   int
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
	if s.refill != nil {
		buffer = buffer[:s.untilRecordEnd(min(len(buffer), len(s.conn.input)))]
	}
	n := copy(buffer, s.conn.input)
	s.conn.input = s.conn.input[n:]
	return n, nil
}

// untilRecordEnd returns how many of the next n bytes to hand over. The
// handshake must not read past its own last record.
func (s *memorySocket) untilRecordEnd(n int) int {
	if s.left > 0 {
		n = min(n, s.left)
		s.left -= n
		return n
	}
	n = min(n, recordHeaderBytes-len(s.header))
	if s.header = append(s.header, s.conn.input[:n]...); len(s.header) == recordHeaderBytes {
		s.left, s.header = recordLength(s.header), s.header[:0]
	}
	return n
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
