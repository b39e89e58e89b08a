// Package spark runs SQL on Apache Spark through Spark Connect, and spells
// names, values and conditions in Spark's SQL.
//
// It takes only the protocol's messages from spark-connect-go, whose sessions
// can neither interrupt a statement nor tell how far it has come.
//
// Invariants:
//   - A statement is interrupted when its context ends. Spark doesn't notice a
//     killed client, so that one's statement runs on until Interrupt names it.
//   - Text enters a statement only through Literal or Identifier.
package spark

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// ErrUnavailable means that Spark couldn't be reached, or went away.
var ErrUnavailable = errors.New("unavailable")

const (
	connectTimeout = 5 * time.Second
	// The first session of a Spark that has just started takes several seconds.
	sessionTimeout    = time.Minute
	interruptTimeout  = 10 * time.Second
	interruptAttempts = 20
	// A gRPC server drops a client that pings more often than every five minutes.
	pingInterval    = 6 * time.Minute
	maxMessageBytes = 600
)

// Client is one Spark session, which all statements share, since each would
// keep connections to the catalogs open in Spark. It is safe for concurrent use.
type Client struct {
	address    address
	connection *grpc.ClientConn

	mu      sync.Mutex
	session string
}

// New returns a client for sc://host:port. It connects when it is first used.
func New(connectionString string) (*Client, error) {
	a, err := parseAddress(connectionString)
	if err != nil {
		return nil, fmt.Errorf("the address of Spark: %w", err)
	}
	security := insecure.NewCredentials()
	if a.useTLS {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	// Until its next attempt to connect, gRPC fails each call at once.
	pauses := backoff.DefaultConfig
	pauses.MaxDelay = 2 * time.Second
	connection, err := grpc.NewClient("passthrough:///"+a.hostPort, grpc.WithTransportCredentials(security), grpc.WithIdleTimeout(time.Minute),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval}))
	if err != nil {
		return nil, fmt.Errorf("the address of Spark: %w", err)
	}
	return &Client{address: a, connection: connection, session: uuid.NewString()}, nil
}

// Close ends the connection. Spark forgets the session by itself.
func (c *Client) Close() error { return c.connection.Close() }

// Operation names one run of a statement, in a way that another process can use too.
type Operation struct{ session, id string }

// String gives letters, digits and hyphens.
func (o Operation) String() string { return o.session + "-" + o.id }

// ParseOperation reads what String gave.
func ParseOperation(text string) (o Operation, ok bool) {
	const uuidLength = 36
	if len(text) != 2*uuidLength+1 {
		return Operation{}, false
	}
	return Operation{text[:uuidLength], text[uuidLength+1:]}, true
}

// Interrupt stops an operation. One that has ended is no error.
func (c *Client) Interrupt(ctx context.Context, o Operation) error {
	ctx, cancel := context.WithTimeout(ctx, interruptTimeout)
	defer cancel()
	return c.invoke(ctx, o.session, "Interrupt", object{"interruptType": "INTERRUPT_TYPE_OPERATION_ID", "operationId": o.id}, nil)
}

// Run runs a statement as an operation from Prepare. progress is told how many of Spark's tasks have ended.
func (c *Client) Run(ctx context.Context, o Operation, statement string, progress func(done, total int64)) (rows Rows, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// The stream stays open until Spark has been told, so that the operation is still there to be found.
	streaming, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		defer hangUp()
		for attempt := 0; attempt < interruptAttempts && c.Interrupt(streaming, o) == nil; attempt++ {
			// An interrupt that has overtaken its statement finds nothing, so it is sent until the stream ends.
			select {
			case <-streaming.Done():
				return
			case <-time.After(interruptTimeout / interruptAttempts):
			}
		}
	})()
	request := object{"operationId": o.id, "plan": object{"root": object{"sql": object{"query": statement}}}}
	err = c.invoke(streaming, o.session, "ExecutePlan", request, func(r response) error {
		var done, total int64
		for _, stage := range r.ExecutionProgress.Stages {
			done, total = done+stage.NumCompletedTasks, total+stage.NumTasks
		}
		if total > 0 {
			progress(done, total)
		}
		return rows.addBatch(r.ArrowBatch.Data)
	})
	if err != nil {
		return nil, c.describe(ctx, err)
	}
	return rows, nil
}

// Prepare returns an operation for one statement on a catalog's tables. It sends the settings
// that our statements rely on each time, since Spark may have restarted or closed an idle session.
func (c *Client) Prepare(ctx context.Context, catalog string) (Operation, error) {
	limited, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	settings := []object{
		{"key": "spark.sql.parser.escapedStringLiterals", "value": "false"},
		{"key": "spark.sql.variable.substitute", "value": "false"},
		{"key": "spark.sql.session.timeZone", "value": "UTC"},
		// With this on, Spark would work on an old version of a table.
		{"key": "spark.sql.catalog." + catalog + ".cache-enabled", "value": "false"},
	}
	session := c.sessionOtherThan("")
	err := c.invoke(limited, session, "Config", object{"operation": object{"set": object{"pairs": settings}}}, nil)
	if err != nil && strings.Contains(err.Error(), "INVALID_HANDLE.SESSION") {
		session = c.sessionOtherThan(session)
		err = c.invoke(limited, session, "Config", object{"operation": object{"set": object{"pairs": settings}}}, nil)
	}
	if err != nil {
		return Operation{}, c.describe(ctx, err)
	}
	return Operation{session, uuid.NewString()}, nil
}

func (c *Client) sessionOtherThan(closed string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == closed {
		c.session = uuid.NewString()
	}
	return c.session
}

func (c *Client) describe(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := status.Convert(err)
	message, _, _ := strings.Cut(failure.Message(), "\n") // a plan or a stack trace follows
	message = strings.ToValidUTF8(strings.TrimSpace(message[:min(len(message), maxMessageBytes)]), "")
	switch failure.Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return fmt.Errorf("the Spark server at %s is %w: %s", c.address.hostPort, ErrUnavailable, message)
	case codes.Unauthenticated:
		return fmt.Errorf("the Spark server at %s refused the token: %s", c.address.hostPort, message)
	}
	return fmt.Errorf("the Spark server at %s failed: %s", c.address.hostPort, message)
}
