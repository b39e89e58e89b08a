// Package wire serves sessions over the MySQL protocol.
//
// The connection phase (handshake, authentication) is that of go-mysql-server's
// protocol library. The command phase is ours, because that library's drops the
// connection on an error after the first row, parses prepared statements in its
// own dialect, misreads the microseconds of a parameter, and builds binary rows
// from text. Here rows go from vectors straight into the send buffer.
package wire

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"

	"github.com/dolthub/vitess/go/mysql"
	vitesslog "github.com/dolthub/vitess/go/vt/log"

	"lakesql/server/internal/session"
)

func init() {
	// The library reports each client that hangs up on the standard logger.
	printf := func(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }
	print := func(args ...any) { slog.Debug(fmt.Sprint(args...)) }
	vitesslog.Infof, vitesslog.Warningf, vitesslog.Errorf = printf, printf, printf
	vitesslog.Info, vitesslog.Warning, vitesslog.Error = print, print, print
}

// Listener accepts connections until it is closed.
type Listener struct {
	host   *session.Host
	socket net.Listener
	// closing ends when Close begins, and every connection ends with it.
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// Listen serves host on a loopback address.
func Listen(host *session.Host, address string) (*Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("cannot listen on %q: root has no password, so only loopback addresses such as 127.0.0.1:3306 are allowed", address)
	}
	socket, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	l := &Listener{host: host, socket: socket}
	l.closing, l.close = context.WithCancel(context.Background())
	greeter, err := mysql.NewListenerWithConfig(mysql.ListenerConfig{
		Listener: countingListener{socket, &l.running}, AuthServer: rootOnly{}, Handler: &greetings{listener: l},
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	greeter.ServerVersion = session.ServerVersion
	l.running.Go(greeter.Accept)
	return l, nil
}

// Addr returns the address that clients connect to.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Close stops accepting, drops every connection, and waits for their statements to end.
func (l *Listener) Close() {
	l.close()
	_ = l.socket.Close() // fails only when it is closed already
	l.running.Wait()
}

// countingListener counts a connection from the moment it is accepted, so that Close misses none.
type countingListener struct {
	net.Listener
	running *sync.WaitGroup
}

func (l countingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err == nil {
		l.running.Add(1)
	}
	return socket, err
}

// greetings follows connections through the connection phase.
type greetings struct {
	mysql.Handler // the commands, which never reach the library
	listener      *Listener
}

// greeting is the state of one connection in the connection phase.
type greeting struct {
	stopClosing func() bool
	connection  *connection
}

func (g *greetings) NewConnection(c *mysql.Conn) {
	socket := c.Conn
	c.ConnectionID = g.listener.host.NewSessionID()
	c.StatusFlags = mysql.ServerStatusAutocommit
	c.ClientData = &greeting{stopClosing: context.AfterFunc(g.listener.closing, func() { _ = socket.Close() })}
}

func (g *greetings) ConnectionAuthenticated(c *mysql.Conn) error {
	connection := newConnection(g.listener.closing, g.listener.host, c)
	c.ClientData.(*greeting).connection = connection
	c.Conn = handover{c.Conn, connection}
	return nil
}

func (g *greetings) ComInitDB(c *mysql.Conn, database string) error {
	err := c.ClientData.(*greeting).connection.session.Use(g.listener.closing, database)
	if err == nil {
		return nil
	}
	failure := session.Classify(err)
	return mysql.NewSQLError(failure.Code, failure.State, "%s", failure.Message)
}

func (g *greetings) ConnectionAborted(*mysql.Conn, string) error { return nil }

func (g *greetings) ConnectionClosed(c *mysql.Conn) {
	defer g.listener.running.Done()
	state := c.ClientData.(*greeting)
	state.stopClosing()
	if state.connection != nil {
		state.connection.session.Close()
	}
}

// handover begins our command phase when the library reads for its first command.
type handover struct {
	net.Conn
	connection *connection
}

func (h handover) Read([]byte) (int, error) {
	h.connection.serve()
	return 0, io.EOF
}
