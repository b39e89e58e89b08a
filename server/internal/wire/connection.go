package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dolthub/vitess/go/mysql"

	"lakesql/internal/sqlerr"
	"lakesql/server/internal/dialect"
	"lakesql/server/internal/session"
)

const comStatistics = 0x09

// watchDelay spares short statements the goroutine that notices a dropped connection.
const watchDelay = 10 * time.Millisecond

// connection is the command phase of one client.
type connection struct {
	packets
	ctx             context.Context
	hangUp          context.CancelFunc
	session         *session.Session
	multiStatements bool
	deprecateEOF    bool
	statements      map[uint32]*preparedStatement
	lastStatementID uint32
	stopWatching    func()
}

func newConnection(ctx context.Context, host *session.Host, greeted *mysql.Conn) *connection {
	c := &connection{
		packets:         packets{socket: greeted.Conn, reader: bufio.NewReaderSize(greeted.Conn, 16<<10)},
		multiStatements: greeted.Capabilities&mysql.CapabilityClientMultiStatements != 0,
		deprecateEOF:    greeted.Capabilities&mysql.CapabilityClientDeprecateEOF != 0,
		statements:      map[uint32]*preparedStatement{},
	}
	c.ctx, c.hangUp = context.WithCancel(ctx)
	c.session = host.NewSession(session.Client{
		ID: greeted.ConnectionID, User: greeted.User, Address: greeted.RemoteAddr().String(), Remote: true,
		FoundRows:  greeted.Capabilities&mysql.CapabilityClientFoundRows != 0,
		OpenFile:   c.openClientFile,
		Disconnect: func() { c.hangUp(); _ = c.socket.Close() },
	})
	return c
}

// serve answers commands until the client leaves.
func (c *connection) serve() {
	defer c.hangUp()
	for c.broken == nil {
		payload, err := c.read()
		if errors.Is(err, errPacketTooLarge) {
			c.sendError(err)
			c.flush()
		}
		if err != nil || len(payload) == 0 || payload[0] == mysql.ComQuit {
			return
		}
		c.watch()
		if err := c.answer(payload[0], payload[1:]); err != nil {
			c.sendError(err)
		}
		c.stopWatching()
		c.flush()
	}
}

// watch cancels the running statement if the client hangs up, until stopWatching.
func (c *connection) watch() {
	done := make(chan struct{})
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
			_ = c.socket.SetReadDeadline(time.Time{})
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
		if err := c.sendResult(result, appendTextRow, more); err != nil {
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
	if c.deprecateEOF {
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
		f.pending, f.err = f.connection.read()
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
