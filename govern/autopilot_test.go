package govern_test

import (
	"context"
	"flag"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/catalog"
	"lakesql/govern/internal/pilot"
	"lakesql/server"
)

const day = 24 * time.Hour

var postgres = flag.String("postgres", "", "URI of an empty database for the autopilot's state, in place of SQLite")

// flight is a client of an engine whose autopilot runs on a simulated clock, which starts on a Tuesday at noon.
type flight struct {
	client
	clock *pilot.Simulation
}

func fly(t *testing.T, config server.Config) flight {
	t.Parallel()
	if config.Autopilot.Enabled = true; config.Warehouse == "" {
		config.Warehouse = t.TempDir()
	}
	if *postgres != "" {
		config.Autopilot.State, config.CatalogProperties = *postgres, map[string]string{"catalog-name": t.Name()}
	}
	clock := pilot.NewSimulation(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	clock.Poll = 25 * time.Millisecond
	return flight{client{t: t}, clock}.start(config)
}

func (f flight) start(config server.Config) flight {
	engine, err := server.Open(f.clock.Context(f.t.Context()), config)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, engine.Close()) })
	return flight{client{t: f.t, engine: engine}.sibling(), f.clock}
}

func (f flight) restart() flight {
	require.NoError(f.t, f.engine.Close())
	return f.start(f.engine.Config())
}

// bystander is a process without an autopilot, such as lakesql sql.
func (f flight) bystander() client {
	config := f.engine.Config()
	config.Autopilot.Enabled = false
	return connect(f.t, config)
}

// wait lets time pass in a dozen steps.
func (f flight) wait(span time.Duration) { f.stride(span, span/12) }

func (f flight) stride(span, step time.Duration) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(f.t, f.clock.Advance(ctx, span, step))
}

func (f flight) settle() { f.wait(2 * time.Minute) }

func (f flight) tasks() string {
	return f.get("SELECT table_name, kind, state FROM system.tasks ORDER BY id")
}

func (f flight) health(table, columns string) string {
	return f.get("SELECT %s FROM system.table_health WHERE table_name = '%s'", columns, table)
}

func (c client) files(table string) string { return c.get("SELECT COUNT(*) FROM %s$files", table) }

// fragment makes a table of six files, with the ids 1 to 6.
func (c client) fragment(table, properties string) {
	c.t.Helper()
	c.run("CREATE TABLE %s (id INT, v INT) TBLPROPERTIES ('comment' = '' %s)", table, properties)
	c.trickle(table, 6)
}

func (c client) trickle(table string, rows int) {
	for id := range rows {
		c.run("INSERT INTO %s VALUES (%d, 0)", table, id+1)
	}
}

func TestAutopilotMergesSmallInsertsAndLeavesAHealthyTableAlone(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT)")
	f.trickle("t", 100)
	f.settle()
	require.Equal(t, "1", f.files("t"))
	require.Equal(t, "100 5050", f.get("SELECT COUNT(*), SUM(id) FROM t"))
	require.Regexp(t, `^commit local 1 it has 100 data files .* CALL rewrite_data_files\('d.t'\) rewritten_data_files_count=100,`,
		f.get("SELECT source, executor, attempts, reason, statement, result FROM system.tasks"))
	f.wait(3 * day)
	require.Equal(t, "t compaction succeeded", f.tasks())
	require.Equal(t, "iceberg on 100 1 101 NULL", f.health("t", "format, mode, health, data_files, snapshots, findings"))

	f.run("RENAME TABLE t TO u")
	f.settle()
	require.Equal(t, "u", f.get("SELECT table_name FROM system.table_health"))
}

func TestAutopilotRewritesNoLargeFileForAFewRows(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t AS SELECT id, SHA2(id, 256) AS v FROM %s", numbers(50_000))
	large := f.get("SELECT file_path FROM t$files WHERE file_size_in_bytes > 1 << 20")
	f.trickle("t", 5)
	f.settle()
	require.Equal(t, "2", f.files("t"))
	require.Contains(t, f.rows("SELECT file_path FROM t$files"), large)

	f.run("DELETE FROM t WHERE id %% 5 = 0")
	f.settle()
	require.Equal(t, "0", f.health("t", "delete_ratio"))
	require.Contains(t, f.get("SELECT reason FROM system.tasks WHERE id = 2"), "with many deleted rows")
}

func TestAutopilotCountsPartitionsAndMergesManifests(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT) PARTITIONED BY (id)")
	f.trickle("t", 12)
	f.settle()
	require.Equal(t, "1 12 100", f.health("t", "manifests, data_files, health"))
	tasks := f.tasks()
	require.True(t, strings.HasSuffix(tasks, "t statistics succeeded"), tasks)
	f.wait(2 * day)
	require.Equal(t, tasks, f.tasks())
}

func TestAutopilotGetsToStatisticsUnderAStreamOfCommits(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT) PARTITIONED BY (v)")
	for range 2 {
		f.trickle("t", 5)
		f.stride(10*time.Second, 10*time.Second)
	}
	require.Equal(t, "t compaction succeeded, t compaction succeeded, t statistics succeeded", f.tasks())
}

func TestAutopilotDeletesAndTakesOthersTablesOnlyIfAsked(t *testing.T) {
	f := fly(t, server.Config{})
	other := f.bystander()
	other.fragment("ours", ", 'history.expire.max-snapshot-age-ms' = '1'")
	other.fragment("theirs", "")
	other.run("ALTER TABLE theirs UNSET TBLPROPERTIES ('lakesql.created')")
	stray := writeStray(t, filepath.Join(f.folder("ours"), "data", "stray.parquet"))
	age(t, f.folder("ours"))
	f.wait(2 * day)
	require.Equal(t, "ours compaction watcher", f.get("SELECT table_name, kind, source FROM system.tasks"))
	require.Equal(t, "off NULL", f.health("theirs", "mode, health"))
	require.FileExists(t, stray)

	other.run("ALTER TABLE theirs SET TBLPROPERTIES ('autopilot.mode' = 'on')")
	other.run("ALTER TABLE ours SET TBLPROPERTIES ('autopilot.expiry' = 'true', 'autopilot.orphans' = 'true')")
	f.settle()
	require.Equal(t, "1", f.files("theirs"))
	require.Equal(t, "1 100", f.health("ours", "snapshots, health"))
	require.NoFileExists(t, stray)
	f.has("ours", "1, 2, 3, 4, 5, 6")
	tasks := f.tasks()
	f.wait(2 * day)
	require.Equal(t, tasks, f.tasks())
}

func TestAutopilotRunsTheLifecyclesOfTablesAndFilesets(t *testing.T) {
	data := t.TempDir()
	f := fly(t, server.Config{AllowPaths: []string{data}, Autopilot: server.Autopilot{Databases: map[string]map[string]string{"d*": {"lifecycle": "true"}}}})
	f.run("CREATE TABLE plain (id INT)")
	f.run(`CREATE TABLE t (id INT, at TIMESTAMP) PARTITIONED BY (day(at)) TBLPROPERTIES ('autopilot.statistics' = 'false', 'lifecycle.partition-field' = 'at',
		'lifecycle.cold-after' = '10d', 'lifecycle.cold-location' = '%s/cold', 'lifecycle.expire-after' = '100d')`, data)
	f.run("INSERT INTO t VALUES (1, NOW() - INTERVAL 200 DAY), (2, NOW() - INTERVAL 50 DAY), (3, NOW() - INTERVAL 20 DAY), (4, NOW())")
	f.run("SELECT * FROM t WHERE at BETWEEN NOW() - INTERVAL 21 DAY AND NOW() - INTERVAL 19 DAY")
	old := writeStray(t, filepath.Join(data, "clips", "old.mp4"))
	age(t, filepath.Dir(old))
	fresh := writeStray(t, filepath.Join(data, "clips", "new.mp4"))
	f.run("CALL create_fileset('clips', '%s', map('lifecycle.expire-after', '2d'))", filepath.Dir(old))
	f.settle()
	require.Equal(t, "clips expired_files_count=1, moved_files_count=0, t expired_files_count=1, moved_files_count=1", f.get("SELECT table_name, result FROM system.tasks ORDER BY 1"))
	require.Equal(t, "2, 3, 4", f.get("SELECT id FROM t ORDER BY id"))
	require.Equal(t, "fileset 1 100", f.health("clips", "format, data_files, health"))

	// Nothing announces that a file has grown old.
	age(t, filepath.Dir(old))
	f.wait(time.Hour)
	require.NoFileExists(t, fresh)
	f.fails("takes no task of that kind", "CALL autopilot_run('clips', 'compaction')")
}

func TestAutopilotRecommendsWhatCanBeRun(t *testing.T) {
	f := fly(t, server.Config{Autopilot: server.Autopilot{Defaults: map[string]string{"mode": "recommend"}}})
	f.fragment("`it's`", "")
	f.fragment("t", "")
	f.trickle("t", 20)
	f.wait(day)
	require.Empty(t, f.tasks())
	require.Equal(t, "t recommend, it's recommend", f.get("SELECT table_name, mode FROM system.table_health WHERE health < 100 ORDER BY health"))
	f.run("%s", f.health("it''s", "recommendation"))
	require.Regexp(t, "^1 compaction succeeded it has 26 data files", f.get("CALL autopilot_run('t')"))
	f.settle()
	require.Equal(t, "100 1, 100 1", f.get("SELECT health, data_files FROM system.table_health"))
}

func TestAutopilotRunDoesAllThatATableNeedsWhileItIsOff(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT) PARTITIONED BY (v) TBLPROPERTIES ('autopilot.mode' = 'off')")
	f.trickle("t", 6)
	require.Len(t, f.rows("CALL autopilot_run('t')"), 2)
	require.Equal(t, "t compaction succeeded, t statistics succeeded", f.tasks())
	f.trickle("t", 6)
	f.settle()
	require.Equal(t, "off NULL NULL NULL", f.health("t", "mode, health, data_files, findings"))
}

func TestAutopilotKeepsToWindowsAndBudgets(t *testing.T) {
	f := fly(t, server.Config{Autopilot: server.Autopilot{Databases: map[string]map[string]string{"thrifty": {"daily-bytes": "3KiB"}}}})
	f.fragment("nightly", ", 'autopilot.window' = '22:00-06:00', 'autopilot.time-zone' = '+08:00'")
	f.run("CREATE DATABASE thrifty")
	f.fragment("thrifty.a", "")
	f.fragment("thrifty.b", "")
	merged := func() string {
		return f.get("SELECT db, COUNT(*) FROM system.tasks WHERE state = 'succeeded' GROUP BY db ORDER BY db")
	}
	f.wait(time.Hour)
	require.Equal(t, "thrifty 1", merged())
	require.Contains(t, f.health("nightly", "findings"), "(held back: the next maintenance window opens on Tue at 22:00 +08:00)")
	f.wait(2 * time.Hour)
	require.Equal(t, "d 1, thrifty 1", merged())
	f.wait(10 * time.Hour)
	require.Equal(t, "d 1, thrifty 2", merged())
}

func TestAutopilotStaysPausedAfterARestart(t *testing.T) {
	f := fly(t, server.Config{})
	f.fragment("a", "")
	f.fragment("b", "")
	require.Equal(t, "all tables paused", f.get("CALL autopilot_pause()"))
	require.Equal(t, "d.b paused", f.get("CALL autopilot_pause('B')"))
	f = f.restart()
	f.wait(day)
	require.Empty(t, f.tasks())
	require.Regexp(t, "^paused it has 6 .*the autopilot is paused", f.health("a", "mode, findings"))
	f.bystander().run("CALL autopilot_resume()")
	f.settle()
	require.Equal(t, "a compaction succeeded", f.tasks())
	f.run("CALL autopilot_resume('b')")
	f.settle()
	require.Equal(t, "a compaction succeeded, b compaction succeeded", f.tasks())
}

func TestAutopilotKeepsOffOpenTransactions(t *testing.T) {
	f := fly(t, server.Config{})
	for _, table := range []string{"t", "appended", "cancelled", "dropped", "revoked"} {
		f.run("CREATE TABLE %s (id INT, v INT); INSERT INTO %[1]s VALUES (7, 0), (8, 0)", table)
		f.trickle(table, 5)
	}
	// In another process, which can't follow a row that a rewrite here has moved.
	other := f.bystander()
	begin := func(statement string) client {
		c := other.sibling()
		c.run("BEGIN; %s", statement)
		return c
	}
	updater, appender := begin("UPDATE t SET v = 1 WHERE id = 7"), begin("INSERT INTO appended VALUES (9, 0)")
	others := []client{begin("DELETE FROM cancelled WHERE id = 7"), begin("DELETE FROM dropped WHERE id = 7"), begin("DELETE FROM revoked WHERE id = 7")}
	f.stride(10*time.Second, 10*time.Second)
	require.Equal(t, "created waiting: an open transaction has changed the table 5", f.get("SELECT state, progress, COUNT(*) FROM system.tasks GROUP BY 1, 2"))
	require.Contains(t, f.get("CALL autopilot_cancel(%s)", f.get("SELECT id FROM system.tasks WHERE table_name = 'cancelled'")), "compaction cancelled")
	f.run("DROP TABLE dropped; ALTER TABLE revoked SET TBLPROPERTIES ('autopilot.compaction' = 'false')")
	f.stride(2*time.Minute, time.Minute)
	require.Equal(t, []string{"6", "1"}, []string{f.files("t"), f.files("appended")})
	updater.run("COMMIT")
	appender.run("COMMIT")
	for _, c := range others {
		c.run("ROLLBACK")
	}
	f.settle()
	require.Equal(t, "appended succeeded, cancelled cancelled, dropped cancelled, revoked cancelled, t succeeded", f.get("SELECT table_name, state FROM system.tasks ORDER BY 1"))
	require.Equal(t, "7 1", f.get("SELECT COUNT(*), SUM(v) FROM t"))
	f.wait(time.Hour)
	require.Equal(t, "1", f.files("cancelled"))
}

func TestAutopilotTellsATableFromItsNamesake(t *testing.T) {
	f := fly(t, server.Config{Spark: "sc://" + closedPort(t)})
	f.fragment("t", ", 'autopilot.spark-above' = '1KiB'")
	require.Regexp(t, "^1 compaction created .* is unavailable", f.get("CALL autopilot_run('t')"))
	f.run("DROP TABLE t")
	f.fragment("t", "")
	f.run("CALL autopilot_run('t')")
	require.Equal(t, "t compaction cancelled, t compaction succeeded", f.tasks())
}

func TestAutopilotForgetsTheQueriesOfANamesake(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t AS SELECT 1 AS id; SELECT * FROM t WHERE id = 1")
	f.settle()
	require.Equal(t, "id", f.get("SELECT column_name FROM system.column_usage"))
	f.run("DROP TABLE t; CREATE TABLE t (other INT)")
	f.settle()
	require.Empty(t, f.rows("SELECT column_name FROM system.column_usage"))
}

func TestAutopilotEndsTheTasksOfADetachedCatalog(t *testing.T) {
	attached := t.TempDir()
	f := fly(t, server.Config{Spark: "sc://" + closedPort(t), Attached: []catalog.Attachment{{Name: "old", URI: "sqlite:" + filepath.Join(attached, "catalog.db"), Warehouse: attached}}})
	f.run("CREATE DATABASE old__d")
	f.fragment("old__d.t", ", 'autopilot.spark-above' = '1KiB'")
	f.settle()
	require.Equal(t, "t compaction created", f.tasks())
	config := f.engine.Config()
	config.Attached = nil
	require.NoError(t, f.engine.Close())
	f = f.start(config)
	f.settle()
	require.Equal(t, "cancelled the table is gone", f.get("SELECT state, result FROM system.tasks"))
}

func TestAutopilotCutsARewriteToFitItsBudget(t *testing.T) {
	f := fly(t, server.Config{})
	f.fragment("t", ", 'autopilot.daily-bytes' = '3KiB'")
	f.trickle("t", 14)
	f.settle()
	require.Equal(t, "1 1", f.get("SELECT COUNT(*), SUM(estimated_bytes) BETWEEN 2048 AND 3072 FROM system.tasks WHERE kind = 'compaction'"))
	require.Contains(t, f.health("t", "findings"), "held back: the daily budget of table d.t")
	f.wait(5 * day)
	require.Equal(t, "NULL 20", f.health("t", "findings, (SELECT COUNT(*) FROM t)"))
}

func TestAutopilotTakesEqualStepsThroughATable(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT) PARTITIONED BY (v)")
	for range 5 {
		f.run("INSERT INTO t VALUES (1, 1), (1, 2), (1, 3)")
	}
	f.run("ALTER TABLE t SET TBLPROPERTIES ('autopilot.daily-bytes' = '%s')", f.get("SELECT 5 * MAX(file_size_in_bytes) FROM t$files"))
	f.wait(3 * day)
	require.Equal(t, "3", f.files("t"))
}

// closedPort returns an address at which nothing listens.
func closedPort(t *testing.T) string {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, socket.Close())
	return socket.Addr().String()
}

func TestAutopilotGoesOnWhileSparkAndACatalogAreDown(t *testing.T) {
	attached := t.TempDir()
	f := fly(t, server.Config{Spark: "sc://" + closedPort(t), Attached: []catalog.Attachment{
		{Name: "down", URI: "http://" + closedPort(t)}, {Name: "up", URI: "sqlite:" + filepath.Join(attached, "catalog.db"), Warehouse: attached},
	}})
	f.fragment("large", ", 'autopilot.spark-above' = '1KiB'")
	f.run("CREATE DATABASE up__d")
	f.bystander().fragment("up__d.small", "")
	f.wait(time.Minute)
	require.Equal(t, "large spark created 1, small local succeeded NULL", f.get("SELECT table_name, executor, state, error LIKE '%%Spark%%' FROM system.tasks ORDER BY 1"))
	f.wait(30 * time.Minute)
	require.Equal(t, "failed 5", f.get("SELECT state, attempts FROM system.tasks WHERE executor = 'spark'"))
	require.Contains(t, f.health("large", "findings"), "ended as failed within the hour")
	f.has("large", "1, 2, 3, 4, 5, 6")
}

func TestAutopilotReachesOnlyWhatClientsMay(t *testing.T) {
	f := fly(t, server.Config{})
	f.run("CREATE TABLE t (id INT, v INT) LOCATION '%s'", t.TempDir())
	f.trickle("t", 6)
	f.settle()
	require.Empty(t, f.tasks())
	require.Contains(t, f.health("t", "error"), "--allow-path")
}

func TestAutopilotThatIsOffLeavesNoState(t *testing.T) {
	c := newLake(t)
	c.run("BEGIN; CREATE TABLE t (id INT); INSERT INTO t VALUES (1); SELECT * FROM t WHERE id = 1; COMMIT")
	require.Empty(t, c.rows("SELECT db FROM system.tasks UNION ALL SELECT db FROM system.table_health UNION ALL SELECT db FROM system.column_usage"))
	c.fails("the autopilot is off", "CALL autopilot_run('t')")
	_, err := os.Stat(filepath.Join(c.engine.Config().StateDir, "autopilot.db"))
	require.ErrorIs(t, err, os.ErrNotExist)
}
