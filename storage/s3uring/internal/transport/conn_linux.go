package transport

import (
	"crypto/tls"
	"encoding/binary"
	"math"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lakesql/internal/memory"
	"lakesql/storage/s3uring/internal/wire"
)

// conn is a socket. It belongs to one exchange or to the pool, and to no ring.
type conn struct {
	fd        int
	peer      netip.AddrPort
	parser    wire.Parser
	output    []byte // yet to be sent
	idleSince time.Time

	tls        *tls.Conn
	lowWater   int
	records    *records // nil where crypto/tls decrypts
	ciphertext []byte   // where TLS records are received; nil while idle
	input      []byte   // the part of ciphertext that is yet to be decrypted
}

func familyOf(address netip.AddrPort) int {
	if address.Addr().Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// newConn makes a blocking socket: the ring never blocks on it, but older
// kernels would answer EAGAIN for a non-blocking one.
func newConn(peer netip.AddrPort) (*conn, error) {
	fd, err := unix.Socket(familyOf(peer), unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	return &conn{fd: fd, peer: peer}, nil
}

// rawAddress returns a sockaddr_in or a sockaddr_in6.
func rawAddress(address netip.AddrPort) []byte {
	raw := make([]byte, unix.SizeofSockaddrInet6)
	binary.NativeEndian.PutUint16(raw, uint16(familyOf(address)))
	binary.BigEndian.PutUint16(raw[2:], address.Port())
	if address.Addr().Is4() {
		copy(raw[4:], address.Addr().AsSlice())
		return raw[:unix.SizeofSockaddrInet4]
	}
	copy(raw[8:], address.Addr().AsSlice())
	return raw
}

func (c *conn) close() {
	_ = unix.Close(c.fd)
	c.recycle()
}

// recycle gives up the buffer that only a running exchange needs.
func (c *conn) recycle() {
	if c.ciphertext != nil {
		memory.Put(c.ciphertext)
		c.ciphertext, c.input = nil, nil
	}
}

// pathMTU returns 0 if the kernel doesn't say.
func (c *conn) pathMTU() int {
	info, err := unix.GetsockoptTCPInfo(c.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0
	}
	return int(info.Pmtu)
}

// silence returns the time since data last arrived. Only the kernel knows it
// while one receive fills a large buffer.
func (c *conn) silence() time.Duration {
	info, err := unix.GetsockoptTCPInfo(c.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return math.MaxInt64
	}
	return time.Duration(info.Last_data_recv) * time.Millisecond
}

// pool keeps idle connections, oldest first.
type pool struct {
	maxIdle int
	mu      sync.Mutex
	idle    map[origin][]*conn
}

// take returns the connection used last, whose congestion window is widest, or nil.
func (p *pool) take(to origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[to]
	if len(conns) == 0 {
		return nil
	}
	p.idle[to] = conns[:len(conns)-1]
	return conns[len(conns)-1]
}

func (p *pool) put(to origin, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[to]) >= p.maxIdle {
		c.close()
		return
	}
	if p.idle == nil {
		p.idle = map[origin][]*conn{}
	}
	c.idleSince = time.Now()
	p.idle[to] = append(p.idle[to], c)
}

func (p *pool) closeIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, conns := range p.idle {
		for ; len(conns) > 0 && time.Since(conns[0].idleSince) >= age; conns = conns[1:] {
			conns[0].close()
		}
		if p.idle[to] = conns; len(conns) == 0 {
			delete(p.idle, to)
		}
	}
}
