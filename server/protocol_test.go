package server_test

import (
	"database/sql"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"lakesql/server"
)

func TestPreparedStatementsKeepTypesAndValues(t *testing.T) {
	root := serve(t, server.Config{}).connect("root", "?parseTime=true&maxAllowedPacket=4096")
	root.run("CREATE DATABASE d", "CREATE TABLE d.t (i BIGINT NOT NULL, f DOUBLE, b BOOLEAN, s TEXT, raw BLOB, at DATETIME, n DECIMAL(30,2), none INT)")
	long, at := strings.Repeat("é'\\", 5000), time.Date(1969, 12, 31, 23, 59, 59, 123456000, time.UTC) // the driver sends long apart
	_, err := root.ExecContext(t.Context(), "INSERT INTO d.t VALUES (?, ?, ?, ?, ?, ?, ?, ?)", int64(-1<<63), 0.1, true, long, []byte{0, 0xff}, at, "1.5", nil)
	require.NoError(t, err)

	rows, err := root.QueryContext(t.Context(), "SELECT * FROM d.t WHERE at = ? LIMIT ?", at, 1)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	require.NoError(t, err)
	var names []string
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names, targets[i] = append(names, column.DatabaseTypeName()), &values[i]
	}
	require.Equal(t, "BIGINT DOUBLE TINYINT VARCHAR BLOB DATETIME DECIMAL INT", strings.Join(names, " "))
	require.True(t, rows.Next())
	require.NoError(t, rows.Scan(targets...))
	require.Equal(t, []any{int64(-1 << 63), 0.1, int64(1), []byte(long), []byte{0, 0xff}, at, []byte("1.50"), nil}, values)
	require.False(t, rows.Next())

	require.Equal(t, []string{"0|0"}, root.query("CALL system.rewrite_manifests(table => ?)", "d.t"))
	require.Equal(t, []string{"t"}, root.query("SHOW TABLES FROM d LIKE ?", "t%"))
}

func TestErrorAfterTheFirstRowsKeepsTheConnection(t *testing.T) {
	root := serve(t, server.Config{BatchRows: 10, Workers: 1}).root(numbers...)
	lines, err := root.try("SELECT 9223372036854775000 + i FROM d.n")
	require.NotEmpty(t, lines)
	require.Equal(t, 1690, numberOf(err))
	require.Equal(t, []string{"1"}, root.query("SELECT 1"))
}

func TestScriptStopsAtItsFirstError(t *testing.T) {
	s := serve(t, server.Config{})
	s.root().refuses(1064, "SELECT 1; SELECT 2")
	script := s.connect("root", "?multiStatements=true")
	_, err := script.ExecContext(t.Context(), "SET @a = ';'; SELECT 1; SELECT absent; SET @a = 2")
	require.Equal(t, 1054, numberOf(err))
	require.Equal(t, []string{";"}, script.query("SELECT @a"))
}

func TestFailedLoadStoresNothing(t *testing.T) {
	s := serve(t, server.Config{})
	root := s.root(numbers...)
	mysql.RegisterReaderHandler("rows", func() io.Reader { return strings.NewReader(strings.Repeat(strings.Repeat("1\n", 300_000)+"2\t3\n", 2)) })
	s.root().refuses(1262, "LOAD DATA LOCAL INFILE 'Reader::rows' INTO TABLE d.n")
	require.Equal(t, []string{"1000"}, root.query("SELECT count(*) FROM d.n"))
}

// The SQL test files can't show this, since they start with SET NAMES.
func TestConstantsIgnoreCaseInANewSession(t *testing.T) {
	root := serve(t, server.Config{}).root("CREATE DATABASE d", "CREATE TABLE d.t AS SELECT 'a' AS s")
	require.Equal(t, []string{"utf8mb4_0900_ai_ci"}, root.query("SELECT @@collation_connection"))
	require.Equal(t, []string{"1"}, root.query("SELECT 'a' = 'A'"))
	require.Equal(t, []string{"0"}, root.query("SELECT s = 'A' FROM d.t"))
}

func TestResultsInAnotherCharacterSet(t *testing.T) {
	var text sql.RawBytes
	root := serve(t, server.Config{}).root("SET NAMES latin1")
	rows, err := root.QueryContext(t.Context(), "SELECT concat('\xe9', hex('\xe9'))")
	require.NoError(t, err)
	defer rows.Close()
	require.True(t, rows.Next())
	require.NoError(t, rows.Scan(&text))
	require.Equal(t, "\xe9C3A9", string(text))
}

func TestReplacingATableWithItselfLosesNoRow(t *testing.T) {
	s := serve(t, server.Config{})
	other := s.root("CREATE DATABASE d", "CREATE TABLE d.t AS SELECT 1 AS i", "SELECT GET_LOCK('gate', 0)")
	done := s.root().start("CREATE OR REPLACE TABLE d.t AS SELECT * FROM d.t WHERE GET_LOCK('begun', i * 60) + GET_LOCK('gate', i * 60) > 0")
	other.await("SELECT 1 WHERE IS_FREE_LOCK('begun') = 0")
	other.run("INSERT INTO d.t VALUES (2)", "SELECT RELEASE_LOCK('gate')")
	require.NoError(t, <-done)
	require.Equal(t, []string{"1", "2"}, other.query("SELECT i FROM d.t ORDER BY i"))
}
