package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/dolthub/vitess/go/mysql"

	"lakesql/internal/sqlerr"
	"lakesql/server/internal/dialect"
	"lakesql/server/internal/session"
)

// The commands that the protocol library has no name for.
const (
	comStatistics = 0x09
	comChangeUser = 0x11
)

// watchDelay spares short statements the goroutine that notices a dropped connection.
const watchDelay = 10 * time.Millisecond

// connection is one client.
type connection struct {
	packets
	listener *Listener
	id       uint32
	address  netip.AddrPort
	ctx      context.Context
	hangUp   context.CancelFunc

	nonce    []byte
	isSecure bool
	// flags are the capabilities that both sides have.
	flags           uint32
	multiStatements bool
	// session is nil until the client has logged in.
	session *session.Session

	statements      map[uint32]*preparedStatement
	lastStatementID uint32
	stopWatching    func()
	// isEnding ends the connection after the current reply.
	isEnding bool
}

func newConnection(listener *Listener, socket net.Conn) *connection {
	address := socket.RemoteAddr().(*net.TCPAddr).AddrPort()
	c := &connection{
		packets:  packets{socket: socket, reader: bufio.NewReaderSize(socket, receiveBytes), writeTimeout: loginTimeout},
		listener: listener, id: listener.host.NewSessionID(), address: netip.AddrPortFrom(address.Addr().Unmap(), address.Port()),
		statements: map[uint32]*preparedStatement{},
	}
	c.ctx, c.hangUp = context.WithCancel(listener.closing)
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	return c
}

// run serves the client until it leaves. One that is surplus is only told so.
func (c *connection) run(isSurplus bool) {
	var err error
	defer func() {
		if err != nil {
			slog.Debug("a connection was refused", "client", c.address, "error", err)
			c.sendError(err)
			c.flush()
		}
		if c.session != nil {
			c.session.Close()
		}
		c.hangUp()
	}()
	defer sqlerr.Catch(&err)
	_ = c.socket.SetReadDeadline(time.Now().Add(loginTimeout)) // fails only on a closed socket
	if isSurplus {
		err = errTooManyConnections
	} else if err = c.greet(); err == nil {
		c.serve()
	}
}

func (c *connection) serve() {
	for c.flush(); c.broken == nil && !c.isEnding; c.flush() {
		payload, err := c.nextCommand()
		if errors.Is(err, errPacketTooLarge) {
			c.sendError(err)
			continue
		} else if err != nil || len(payload) == 0 || payload[0] == mysql.ComQuit {
			return
		}
		c.watch()
		if err := c.answer(payload[0], payload[1:]); err != nil {
			c.sendError(err)
		}
		c.stopWatching()
	}
}

// nextCommand waits for wait_timeout at most, and while the listener drains only if there is something to commit.
func (c *connection) nextCommand() ([]byte, error) {
	var idleTimeout time.Duration
	idleTimeout, c.writeTimeout = c.session.Timeouts()
	_ = c.socket.SetReadDeadline(time.Now().Add(idleTimeout)) // fails only on a closed socket
	if c.session.HasStagedWrites() {
		return c.read(session.MaxPacketBytes)
	}
	stop := context.AfterFunc(c.listener.draining, c.hangUp)
	payload, err := c.read(session.MaxPacketBytes)
	if !stop() {
		return nil, net.ErrClosed
	}
	return payload, err
}

// watch cancels the running statement if the client hangs up, until stopWatching.
func (c *connection) watch() {
	done := make(chan struct{})
	_ = c.socket.SetReadDeadline(time.Time{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		if _, err := c.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.hangUp()
		}
	})
	c.stopWatching = func() {
		c.stopWatching = func() {}
		if !timer.Stop() {
			// A deadline can't be set only on a closed socket, whose reads end by themselves.
			_ = c.socket.SetReadDeadline(time.Unix(1, 0))
			<-done
		}
	}
}

func (c *connection) answer(command byte, body []byte) (err error) {
	defer sqlerr.Catch(&err)
	switch command {
	case mysql.ComQuery:
		return c.query(body)
	case mysql.ComPrepare:
		return c.prepare(body)
	case mysql.ComStmtExecute:
		return c.execute(&fields{rest: body})
	case mysql.ComStmtSendLongData:
		c.addLongData(&fields{rest: body})
	case mysql.ComStmtClose:
		delete(c.statements, uint32((&fields{rest: body}).number(4)))
	case mysql.ComStmtReset:
		return c.resetStatement(&fields{rest: body})
	case mysql.ComInitDB:
		return c.acknowledge(c.session.Use(c.ctx, string(body)))
	case mysql.ComPing:
		return c.acknowledge(nil)
	case mysql.ComResetConnection:
		clear(c.statements)
		c.session.Reset()
		return c.acknowledge(nil)
	case comChangeUser:
		return c.changeUser(&fields{rest: body})
	case mysql.ComSetOption:
		c.multiStatements = (&fields{rest: body}).number(2) == 0
		c.sendEnd(false)
	case mysql.ComFieldList:
		return c.listFields(body)
	case comStatistics:
		uptime, sessions := c.session.Host().Load()
		c.end(fmt.Appendf(c.begin(), "Uptime: %d  Threads: %d", int(uptime.Seconds()), sessions))
	default:
		return &session.Error{Code: 1047, State: "08S01", Message: fmt.Sprintf("Unknown command %d", command)}
	}
	return nil
}

// query runs the statements of a script up to the first that fails.
func (c *connection) query(body []byte) error {
	script, err := c.session.Decode(body)
	if err != nil {
		return err
	}
	for more := true; more; {
		statement := script
		if more = false; c.multiStatements {
			statement, script = c.session.Split(script)
			more = script != ""
		}
		result, err := c.session.Run(c.ctx, statement, nil)
		if err != nil {
			return err
		}
		if err := c.sendResult(result, new(textRows).appendRow, more); err != nil {
			return err
		}
	}
	return nil
}

// listFields serves the name completion of the command-line clients.
func (c *connection) listFields(body []byte) error {
	table, _, _ := strings.Cut(string(body), "\x00")
	prepared, err := c.session.Prepare(c.ctx, "SELECT * FROM "+dialect.QuoteName(table))
	if err != nil {
		return err
	}
	for _, column := range prepared.Columns {
		c.end(append(appendColumn(c.begin(), column, c.session.ResultCharset()), nullMark))
	}
	c.sendEnd(false)
	return nil
}

func (c *connection) acknowledge(err error) error {
	if err == nil {
		c.sendOK(&session.Result{}, false)
	}
	return err
}

func (c *connection) status(more bool) (flags uint16) {
	if more {
		flags |= mysql.ServerMoreResultsExists
	}
	if c.session.Autocommit() {
		flags |= mysql.ServerStatusAutocommit
	}
	if c.session.InTransaction() {
		flags |= mysql.ServerInTransaction
	}
	// Clients that quote parameters themselves must know how.
	if c.session.Mode().NoBackslashEscapes {
		flags |= 0x0200
	}
	return flags
}

func (c *connection) sendOK(result *session.Result, more bool) {
	out := appendLength(append(c.begin(), mysql.OKPacket), uint64(result.RowsAffected))
	out = binary.LittleEndian.AppendUint16(append(out, 0), c.status(more))
	out = binary.LittleEndian.AppendUint16(out, c.session.WarningCount())
	if result.Info != "" {
		out = appendText(out, result.Info)
	}
	c.end(out)
}

// sendEnd ends a result's rows.
func (c *connection) sendEnd(more bool) {
	out := append(c.begin(), mysql.EOFPacket)
	first, second := c.session.WarningCount(), c.status(more)
	if c.flags&mysql.CapabilityClientDeprecateEOF != 0 {
		out, first, second = append(out, 0, 0), second, first
	}
	c.end(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(out, first), second))
}

func (c *connection) sendError(err error) {
	failure := session.Classify(err)
	out := binary.LittleEndian.AppendUint16(append(c.begin(), mysql.ErrPacket), uint16(failure.Code))
	c.end(append(append(append(out, '#'), failure.State...), failure.Message...))
}

// openClientFile asks the client for a file, for LOAD DATA LOCAL.
func (c *connection) openClientFile(name string) (io.ReadCloser, error) {
	if c.flags&mysql.CapabilityClientLocalFiles == 0 {
		return nil, sqlerr.New(3948, "Loading local data is disabled in the client: start mysql with --local-infile, or see the driver's options")
	}
	c.stopWatching()
	c.end(append(append(c.begin(), nullMark), name...))
	c.flush()
	return &clientFile{connection: c}, c.broken
}

// clientFile is a file that arrives in packets, of which an empty one is the last.
type clientFile struct {
	connection *connection
	pending    []byte
	err        error
}

func (f *clientFile) Read(buffer []byte) (int, error) {
	for len(f.pending) == 0 && f.err == nil {
		_ = f.connection.socket.SetReadDeadline(time.Now().Add(f.connection.writeTimeout))
		f.pending, f.err = f.connection.read(session.MaxPacketBytes)
		switch {
		case f.err != nil:
			// A client that hangs up between packets has not sent a whole file.
			f.err = fmt.Errorf("the connection broke before the end of the file: %v", f.err)
			f.connection.broken = f.err
		case len(f.pending) == 0:
			f.err = io.EOF
		}
	}
	if len(f.pending) == 0 {
		return 0, f.err
	}
	n := copy(buffer, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// Close reads to the end, since the client listens only after it has sent all.
func (f *clientFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
