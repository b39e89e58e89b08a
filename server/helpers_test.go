package server_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"lakesql/server"
)

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // tests break connections on purpose
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// served is an engine with a listener, for the length of a test.
type served struct {
	t        testing.TB
	engine   *server.Engine
	listener *server.Listener
}

func serve(t testing.TB, config server.Config) served {
	if config.Warehouse == "" {
		config.Warehouse = t.TempDir()
	}
	engine, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	listener, err := engine.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return served{t, engine, listener}
}

// client is one connection.
type client struct {
	t testing.TB
	*sql.Conn
}

// login takes the two ends of a DSN: "user:password", and "database?option=value".
func (s served) login(credentials, path string) (client, error) {
	pool, err := sql.Open("mysql", credentials+"@tcp("+s.listener.Addr().String()+")/"+path)
	require.NoError(s.t, err)
	pool.SetMaxIdleConns(0)
	s.t.Cleanup(func() { _ = pool.Close() })
	connection, err := pool.Conn(context.Background())
	if err == nil {
		s.t.Cleanup(func() { _ = connection.Close() })
	}
	return client{s.t, connection}, err
}

func (s served) connect(credentials, path string) client {
	c, err := s.login(credentials, path)
	require.NoError(s.t, err)
	return c
}

func (s served) root(statements ...string) client {
	c := s.connect("root", "")
	c.run(statements...)
	return c
}

func (c client) run(statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		_, err := c.ExecContext(c.t.Context(), statement)
		require.NoError(c.t, err, statement)
	}
}

// try returns a line for each row, with | between its values.
func (c client) try(query string, args ...any) (lines []string, err error) {
	rows, err := c.QueryContext(c.t.Context(), query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() {
		values, targets, texts := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, value := range values {
			if texts[i] = value.String; !value.Valid {
				texts[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines, rows.Err()
}

func (c client) query(query string, args ...any) []string {
	c.t.Helper()
	lines, err := c.try(query, args...)
	require.NoError(c.t, err, query)
	return lines
}

func (c client) refuses(number int, statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		_, err := c.try(statement)
		require.Equal(c.t, number, numberOf(err), "%s: %v", statement, err)
	}
}

// start runs a query in the background.
func (c client) start(query string) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.try(query)
		done <- err
	}()
	return done
}

// await returns the first row of a query, once it has one.
func (c client) await(query string) string {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if lines := c.query(query); len(lines) > 0 {
			return lines[0]
		}
	}
	require.FailNow(c.t, "no row came", query)
	return ""
}

func numberOf(err error) int {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return int(refusal.Number)
	}
	return 0
}
