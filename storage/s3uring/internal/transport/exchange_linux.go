package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"lakesql/internal/sqlerr"
)

// state is the operation that an exchange waits for.
type state uint8

const (
	connecting state = iota
	sending
	receiving
)

// exchange is the state machine of one request:
//
//	resolve -> connect -> TLS handshake -> send -> receive -> done
//	                an idle connection ----^
//
// It has at most one operation in the ring, and never ends while it has one.
// So its socket and the receiver's buffer are free once Done is called.
type exchange struct {
	loop     *loop
	ctx      context.Context
	unwatch  func() bool
	receiver meter
	origin   origin
	message  []byte

	conn      *conn
	reused    bool
	addresses []netip.AddrPort // yet to be tried
	handshake chan error       // answers the handshake's goroutine while that runs

	state     state
	operation uint64 // 0 when none is in the ring
	queuedAt  time.Time
	pinner    runtime.Pinner
	aborted   error
	done      bool
}

// post runs a step from any goroutine.
func (x *exchange) post(step func()) { x.loop.post(func() { x.step(step) }) }

// step lets a panic fail this exchange alone.
func (x *exchange) step(run func()) {
	var err error
	defer func() {
		if err != nil && !x.done {
			if x.abort(err); x.operation == 0 && x.handshake == nil {
				x.finish(err)
			}
		}
	}()
	defer sqlerr.Catch(&err)
	run()
}

func (x *exchange) begin() {
	u := x.loop.uring
	for x.conn = u.pool.take(x.origin); x.conn != nil && u.resolver.isRetired(x.origin, x.conn.peer); {
		x.conn.close()
		x.conn = u.pool.take(x.origin)
	}
	if x.reused = x.conn != nil; x.reused {
		x.sendRequest()
	} else {
		x.resolve()
	}
}

func (x *exchange) resolve() {
	u := x.loop.uring
	if x.addresses = u.resolver.cached(x.origin); x.addresses != nil {
		x.connect()
		return
	}
	u.running.Go(func() {
		addresses, err := u.resolver.lookup(x.ctx, x.origin)
		x.post(func() {
			if x.addresses = addresses; err != nil {
				x.finish(&ConnectError{err})
			} else {
				x.connect()
			}
		})
	})
}

func (x *exchange) connect() {
	address := x.addresses[0]
	x.addresses, x.state = x.addresses[1:], connecting
	var err error
	if x.conn, err = newConn(address); err != nil {
		x.fail(err)
	} else if raw := rawAddress(address); x.prepare(connecting, raw) {
		x.loop.ring.Connect(x.operation, x.conn.fd, raw)
	}
}

// prepare readies an operation on memory, unless the exchange was aborted.
func (x *exchange) prepare(next state, memory []byte) bool {
	if x.aborted != nil {
		x.fail(x.aborted)
		return false
	}
	x.pinner.Pin(&memory[0])
	x.loop.lastID++
	x.state, x.operation, x.queuedAt = next, x.loop.lastID, time.Now()
	x.loop.waiting[x.operation] = x
	return true
}

func (x *exchange) sendRequest() {
	x.conn.parser.Reset(&x.receiver)
	if x.conn.tls == nil {
		x.conn.output = x.message
	} else if _, err := x.conn.tls.Write(x.message); err != nil {
		x.fail(err)
		return
	}
	x.transfer()
}

// transfer sends whatever is unsent, and after that receives.
func (x *exchange) transfer() {
	c := x.conn
	if len(c.output) > 0 {
		if x.prepare(sending, c.output) {
			x.loop.ring.Send(x.operation, c.fd, c.output)
		}
		return
	}
	buffer, owed := c.parser.Space()
	if c.tls != nil {
		buffer, owed = c.ciphertextSpace(), false
	}
	if x.prepare(receiving, buffer) {
		x.loop.ring.Receive(x.operation, c.fd, buffer, owed)
	}
}

func (x *exchange) complete(result int) {
	x.operation = 0
	x.pinner.Unpin()
	switch {
	case x.aborted != nil:
		if x.state == receiving && result > 0 && x.conn.tls == nil {
			_ = x.conn.parser.Advance(result) // a resumed body keeps what came before the stall
		}
		x.fail(x.aborted)
	case result < 0:
		x.fail(unix.Errno(-result))
	case x.state == connecting:
		x.connected()
	case x.state == sending:
		x.conn.output = x.conn.output[result:]
		x.transfer()
	default:
		x.received(result)
	}
}

func (x *exchange) connected() {
	x.state = sending
	x.loop.uring.resolver.observeMTU(x.origin, x.conn.peer, x.conn.pathMTU())
	if x.origin.secure {
		x.startHandshake()
	} else {
		x.sendRequest()
	}
}

func (x *exchange) received(n int) {
	c := x.conn
	var err error
	switch {
	case n == 0 && x.handshake != nil:
		err = io.ErrUnexpectedEOF
	case n == 0:
		err = c.parser.End()
	case c.tls == nil:
		err = c.parser.Advance(n)
	case x.handshake != nil:
		c.input = c.ciphertext[:len(c.input)+n]
		x.handshake <- nil
		return
	default:
		c.input = c.ciphertext[:len(c.input)+n]
		err = c.decrypt()
	}
	switch {
	case err != nil:
		x.fail(err)
	case c.parser.Finished():
		x.finish(nil)
	default:
		x.transfer()
	}
}

// abort makes the exchange fail at its next step, and hurries that step.
func (x *exchange) abort(cause error) {
	if x.aborted != nil || x.done {
		return
	}
	x.aborted = cause
	if x.operation != 0 {
		// A cancel can miss a receive that is between two parts. A shutdown can't.
		_ = unix.Shutdown(x.conn.fd, unix.SHUT_RDWR)
		x.loop.ring.Cancel(x.operation)
	}
}

// fail gives up the connection, and tries another where this one alone was at fault.
func (x *exchange) fail(err error) {
	if x.handshake != nil {
		x.handshake <- err // its goroutine comes back with the failure
		return
	}
	stale := x.reused && !x.conn.parser.Began()
	if x.conn != nil && x.ctx.Err() == nil && (x.state == connecting || errors.Is(err, ErrStalled) && !stale) {
		x.loop.uring.resolver.observeFailure(x.origin, x.conn.peer)
	}
	x.dropConn()
	switch {
	case stale && x.aborted == nil:
		x.reused = false
		x.resolve()
	case stale && errors.Is(x.aborted, ErrStalled):
		x.loop.uring.pool.closeIdle(0) // a middlebox that forgot this one has forgotten the older ones
		x.finish(err)
	case x.state != connecting:
		x.finish(err)
	case len(x.addresses) > 0 && (x.aborted == nil || errors.Is(x.aborted, ErrStalled) && x.ctx.Err() == nil):
		x.aborted = nil
		x.connect()
	default:
		x.finish(&ConnectError{fmt.Errorf("connect: %w", err)})
	}
}

func (x *exchange) dropConn() {
	if x.conn != nil {
		x.conn.close()
		x.conn = nil
	}
}

func (x *exchange) finish(err error) {
	x.done = true
	x.unwatch()
	if err == nil {
		x.receiver.report(&x.loop.uring.resolver, x.origin, x.conn.peer)
	}
	if c := x.conn; err == nil && c.parser.Reusable() && len(c.input) == 0 && (c.records == nil || !c.records.rekeyed) {
		c.parser.Reset(nil)
		c.recycle()
		x.loop.uring.pool.put(x.origin, c)
		x.conn = nil
	}
	x.dropConn()
	x.loop.exchanges.Add(-1)
	x.receiver.Done(err)
}
