package govern_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"lakesql/server"
)

// query returns a line for each row, with spaces between its values.
func query(ctx context.Context, session *server.Session, statement string) (lines []string, err error) {
	result, err := session.Query(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		for row := range result.Len() {
			values := make([]string, len(result.Columns()))
			for column := range values {
				if values[column] = "NULL"; !result.IsNull(row, column) {
					values[column] = string(result.AppendText(nil, row, column))
				}
			}
			lines = append(lines, strings.Join(values, " "))
		}
	}
	return lines, result.Err()
}

// client is a session in the database d. What it runs must succeed, unless it says otherwise.
type client struct {
	*server.Session
	t      *testing.T
	engine *server.Engine
}

// newLake returns a client of a new warehouse in a local folder.
func newLake(t *testing.T) client { return connect(t, server.Config{Warehouse: t.TempDir()}) }

// connect starts an engine, which shares nothing with the others, as if it were another process.
func connect(t *testing.T, config server.Config) client {
	engine, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return client{t: t, engine: engine}.sibling()
}

func (c client) sibling() client {
	c.Session = c.engine.NewSession()
	c.t.Cleanup(c.Close)
	c.run("CREATE DATABASE IF NOT EXISTS d; USE d; SET time_zone = '+00:00'")
	return c
}

func (c client) otherProcess() client { return connect(c.t, c.engine.Config()) }

func (c client) run(script string, args ...any) {
	c.t.Helper()
	script = fmt.Sprintf(script, args...)
	_, err := c.Exec(c.t.Context(), script)
	require.NoError(c.t, err, script)
}

func (c client) rows(statement string, args ...any) []string {
	c.t.Helper()
	statement = fmt.Sprintf(statement, args...)
	lines, err := query(c.t.Context(), c.Session, statement)
	require.NoError(c.t, err, statement)
	return lines
}

// get returns all rows in one line.
func (c client) get(statement string, args ...any) string {
	c.t.Helper()
	return strings.Join(c.rows(statement, args...), ", ")
}

func (c client) fails(message, statement string, args ...any) {
	c.t.Helper()
	_, err := query(c.t.Context(), c.Session, fmt.Sprintf(statement, args...))
	require.ErrorContains(c.t, err, message)
}

// has checks a table's ids through an engine that has nothing cached.
func (c client) has(table, ids string) {
	c.t.Helper()
	require.Equal(c.t, ids, c.otherProcess().get("SELECT id FROM %s ORDER BY id", table))
}

// at runs something once, when a call of this client reaches a stage.
func (c client) at(stage string, interfere func()) {
	var once sync.Once
	c.OnProgress(func(progress server.Progress) {
		if progress.Stage == stage {
			once.Do(interfere)
		}
	})
}

// twoFiles makes a table with the ids 1 to 4.
func (c client) twoFiles(table, clauses string) {
	c.t.Helper()
	c.run("CREATE TABLE %s (id BIGINT NOT NULL, v INT) %s", table, clauses)
	c.run("INSERT INTO %s VALUES (1, 0), (2, 0); INSERT INTO %[1]s VALUES (3, 0), (4, 0)", table)
}

const (
	compactAll = "CALL rewrite_data_files(table => 't', options => map('rewrite-all', 'true'))"
	expireAll  = "CALL expire_snapshots('t', NOW(6) + INTERVAL 1 SECOND)"
)

// numbers is a table expression with the ids 0 to count-1.
func numbers(count int) string {
	return fmt.Sprintf("(WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) "+
		"SELECT id FROM (SELECT a.i * 10000 + b.i * 100 + c.i AS id FROM n a, n b, n c WHERE a.i <= %d) x WHERE id < %d) numbers", count/10000, count)
}

func (c client) catalogDB() *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(c.engine.Config().Warehouse, "catalog.db")+"?_pragma=busy_timeout(10000)")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { require.NoError(c.t, db.Close()) })
	return db
}

func (c client) metadataFile(table string) (url string) {
	require.NoError(c.t, c.catalogDB().QueryRow("SELECT metadata_location FROM iceberg_tables WHERE table_name = ?", table).Scan(&url))
	return url
}

func (c client) folder(table string) string {
	return filepath.Dir(filepath.Dir(strings.TrimPrefix(c.metadataFile(table), "file://")))
}

// filesIn lists all files below a folder.
func filesIn(t *testing.T, folder string) (paths []string) {
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	slices.Sort(paths)
	return paths
}

// age makes all files below a folder a week old.
func age(t *testing.T, folder string) {
	then := time.Now().AddDate(0, 0, -7)
	for _, path := range filesIn(t, folder) {
		require.NoError(t, os.Chtimes(path, then, then))
	}
}

func writeStray(t *testing.T, path string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte("stray"), 0o600))
	return path
}

// stream writes to the table t as Flink does, through iceberg-go and not through our commit layer.
type stream struct{ client }

func (s stream) LoadTable(ctx context.Context, name table.Identifier) (*table.Table, error) {
	return table.NewFromLocation(ctx, name, s.metadataFile("t"), icebergio.LoadFSFunc(nil, "file:///"), s)
}

func (s stream) CommitTable(ctx context.Context, name table.Identifier, _ []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	base, err := s.LoadTable(ctx, name)
	require.NoError(s.t, err)
	next, err := table.UpdateTableMetadata(base.Metadata(), updates, base.MetadataLocation())
	require.NoError(s.t, err)
	document, err := json.Marshal(next)
	require.NoError(s.t, err)
	path := filepath.Join(s.folder("t"), "metadata", "90000-"+uuid.NewString()+".metadata.json")
	require.NoError(s.t, os.WriteFile(path, document, 0o600))
	_, err = s.catalogDB().Exec("UPDATE iceberg_tables SET metadata_location = ? WHERE table_name = 't'", "file://"+path)
	return next, "file://" + path, err
}

// deleteKey commits an equality delete of an id.
func (s stream) deleteKey(id int64, summary iceberg.Properties) {
	ctx := s.t.Context()
	loaded, err := s.LoadTable(ctx, table.Identifier{"d", "t"})
	require.NoError(s.t, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	keys, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(fmt.Sprintf(`[{"id": %d}]`, id)))
	require.NoError(s.t, err)
	tx := loaded.NewTransaction()
	files, err := tx.WriteEqualityDeletes(ctx, []int{1}, func(yield func(arrow.RecordBatch, error) bool) { yield(keys, nil) })
	require.NoError(s.t, err)
	require.NoError(s.t, tx.NewRowDelta(summary).AddDeletes(files...).Commit(ctx))
	_, err = tx.Commit(ctx)
	require.NoError(s.t, err)
}
