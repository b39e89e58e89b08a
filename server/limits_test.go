package server_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/server"
)

const (
	// endless runs until it is stopped, on the table that numbers makes.
	endless = "SELECT count(*) FROM d.n a, d.n b, d.n c, d.n e WHERE a.i + b.i + c.i + e.i < 0"
	running = "SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT count%'"
)

var numbers = []string{"CREATE DATABASE d", "CREATE TABLE d.n AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT * FROM n"}

func TestStatementsCanBeStopped(t *testing.T) {
	s := serve(t, server.Config{})
	root, worker := s.root(numbers...), s.root()

	done := worker.start(endless)
	root.run("KILL QUERY " + root.await(running))
	require.Equal(t, 1317, numberOf(<-done))

	worker.refuses(3024, strings.Replace(endless, "SELECT", "SELECT /*+ MAX_EXECUTION_TIME(5) */", 1))
	worker.run("SET max_execution_time = 5")
	worker.refuses(3024, endless)
	worker.run("SET max_execution_time = 0")

	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = worker.ExecContext(ctx, endless) }()
	id := root.await(running)
	hangUp()
	root.await("SELECT 1 FROM information_schema.processlist HAVING sum(id = " + id + ") = 0")
	require.Equal(t, []string{"1317", "3024", "3024", "1317"}, root.query("SELECT error_code FROM system.queries WHERE error_code > 0 ORDER BY id"))
}

func TestQueryLogCountsWork(t *testing.T) {
	root := serve(t, server.Config{}).root(numbers...)
	root.query("SELECT i FROM d.n WHERE i % 100 = 0")
	require.Equal(t, []string{"CREATE|0|0|0", "CREATE|1000|0|1", "SELECT|10|1|0"},
		root.query("SELECT left(query, 6), row_count, bytes_read > 0 AND query LIKE 'S%', bytes_written > 0 FROM system.queries WHERE elapsed_ms > 0 ORDER BY id"))
}

func TestLongStatementIsRefused(t *testing.T) {
	root := serve(t, server.Config{}).connect("root", "?maxAllowedPacket=100000000")
	_, err := root.try("SELECT '" + strings.Repeat("x", 64<<20) + "'")
	require.Equal(t, 1153, numberOf(err))
}

func TestConnectionLimitKeepsOneForRoot(t *testing.T) {
	s := serve(t, server.Config{MaxConnections: 2})
	s.root("CREATE USER ann")
	s.connect("ann", "")
	s.root()
	s.refusesLogin(1040, "root", "")

	s = serve(t, server.Config{MaxConnections: 1})
	s.root("CREATE USER ann")
	s.refusesLogin(1040, "ann", "")
}

func TestShutdownLetsWorkFinish(t *testing.T) {
	s := serve(t, server.Config{})
	idle, worker := s.root(numbers...), s.root()
	writer := s.root("BEGIN", "INSERT INTO d.n VALUES (0)")
	done := worker.start(endless)
	id := idle.await(running)

	drained := make(chan struct{})
	go func() {
		defer close(drained)
		s.listener.Shutdown(t.Context())
	}()
	writer.await("SELECT 1 FROM information_schema.processlist HAVING count(*) = 2")
	require.Error(t, idle.PingContext(t.Context()))
	writer.run("KILL QUERY "+id, "COMMIT")
	require.Equal(t, 1317, numberOf(<-done))
	<-drained

	session := s.engine.NewSession()
	defer session.Close()
	deleted, err := session.Exec(t.Context(), "DELETE FROM d.n WHERE i = 0")
	require.NoError(t, err)
	require.EqualValues(t, 1, deleted)
}

func TestShutdownGivesUpAtItsDeadline(t *testing.T) {
	s := serve(t, server.Config{})
	root := s.root(numbers...)
	done := s.root().start(endless)
	root.await(running)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s.listener.Shutdown(ctx)
	require.Error(t, <-done)
}
