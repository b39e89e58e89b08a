package govern_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/server"
)

// These are the ways in which maintenance is known to have lost data: first in
// iceberg-go, then in public reports about other engines.

func TestLibraryFault1AFileAboveTheSplitSizeIsRewrittenWhole(t *testing.T) {
	c := newLake(t)
	c.run("CREATE TABLE t (id BIGINT) TBLPROPERTIES ('read.split.target-size' = '4096', 'write.parquet.row-group-limit' = '60000')")
	c.run("INSERT INTO t SELECT id FROM %s; INSERT INTO t SELECT -1 - id FROM %s", numbers(300_000), numbers(9))
	require.Regexp(t, "^2 1 ", c.get("CALL rewrite_data_files('t', options => map('min-input-files', '2'))"))
	require.Equal(t, "300009 300009", c.get("SELECT count(id), count(DISTINCT id) FROM t"))
}

func TestLibraryFault2ARowDeletedDuringARewriteStaysDeleted(t *testing.T) {
	for _, version := range []int{2, 3} {
		for _, order := range []string{"NULL", "'id DESC'", "'zorder(v, id)'"} {
			c := newLake(t)
			c.twoFiles("t", fmt.Sprintf("TBLPROPERTIES ('format-version' = '%d')", version))
			c.run("INSERT INTO t VALUES (5, 0), (6, 0), (7, 0); DELETE FROM t WHERE id = 5")
			other := c.otherProcess()
			c.at("committing", func() { other.run("DELETE FROM t WHERE id IN (2, 7)") })
			c.run("CALL rewrite_data_files('t', sort_order => %s, options => map('rewrite-all', 'true'))", order)
			c.has("t", "1, 3, 4, 6")
			require.Equal(t, "0 6, 1 2", c.get("SELECT content, record_count FROM t$files ORDER BY 1"), "the deletes followed the rows")
		}
	}
}

func TestLibraryFault3ADeleteThatCommitsAfterARewriteIsKept(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	// In the same process a transaction follows its rows, through any number of rewrites.
	user := c.sibling()
	user.run("BEGIN; DELETE FROM t WHERE id = 1; UPDATE t SET id = 30 WHERE id = 3")
	c.run("CALL rewrite_data_files('t', 'sort', 'id DESC', map('rewrite-all', 'true')); " + compactAll)
	user.run("COMMIT")
	c.has("t", "2, 4, 30")

	// In another it is told that it has failed.
	user = c.otherProcess()
	user.run("BEGIN; DELETE FROM t WHERE id = 2")
	c.run(compactAll)
	user.fails("try restarting", "COMMIT")
	c.has("t", "2, 4, 30")
}

func TestLibraryFault4ATagMadeDuringExpiryKeepsItsData(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	old, other := c.get("SELECT snapshot_id FROM t$refs"), c.otherProcess()
	c.run("TRUNCATE t")
	c.at("committing", func() { other.run("ALTER TABLE t CREATE TAG late AS OF VERSION %s", old) })
	c.run(expireAll)
	c.has("t FOR VERSION AS OF 'late'", "1, 2, 3, 4")
	require.Equal(t, "2", c.get("SELECT count(*) FROM t$snapshots"))
}

func TestLibraryFault5AFileCommittedDuringOrphanCleanupStays(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	user := c.otherProcess()
	user.run("BEGIN; INSERT INTO t VALUES (5, 0)")
	stray := writeStray(t, filepath.Join(c.folder("t"), "data", "stray.parquet"))
	age(t, c.folder("t"))
	c.at("deleting", func() { user.run("COMMIT") })
	require.Contains(t, c.get("CALL remove_orphan_files('t')"), stray)
	c.has("t", "1, 2, 3, 4, 5")
}

func TestLibraryFault6NothingIsDeletedWithoutGarbageCollection(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	stray, other := writeStray(t, filepath.Join(c.folder("t"), "data", "stray.parquet")), c.sibling()
	age(t, c.folder("t"))
	c.at("deleting", func() { other.run("ALTER TABLE t SET TBLPROPERTIES ('gc.enabled' = 'false')") })
	for _, call := range []string{"CALL remove_orphan_files('t')", "CALL remove_orphan_files('t')", expireAll} {
		c.fails("gc.enabled is false", "%s", call)
	}
	require.FileExists(t, stray)
}

func TestLibraryFault7AStaleCommitIsRetried(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	other := c.otherProcess()
	c.at("committing", func() { other.run("INSERT INTO t VALUES (5, 0)") })
	require.Regexp(t, "^2 1 ", c.get(compactAll))
	c.has("t", "1, 2, 3, 4, 5")
}

func TestAStatementWhoseSnapshotExpiresUnderItIsRunAgain(t *testing.T) {
	s3 := s3test.New(t, s3test.Options{}, "lake")
	s3.Setenv(t)
	user := connect(t, server.Config{Warehouse: "s3://lake", StateDir: t.TempDir()})
	user.twoFiles("t", "")
	other := user.otherProcess()
	var hasRun atomic.Bool
	s3.SetFaults(func(request s3test.Request) (fault s3test.Fault) {
		if strings.HasSuffix(request.Key, ".parquet") && !hasRun.Swap(true) {
			_, err := other.Exec(t.Context(), compactAll+"; "+expireAll)
			assert.NoError(t, err)
		}
		return fault
	})
	user.run("DELETE FROM t WHERE id %% 2 = 0")
	user.has("t", "1, 3")
}

func TestFailure1FilesUnderAnotherSpellingAreNoOrphans(t *testing.T) {
	t.Run("scheme", func(t *testing.T) {
		s3 := s3test.New(t, s3test.Options{}, "lake")
		s3.Setenv(t)
		c := connect(t, server.Config{Warehouse: "s3://lake", StateDir: t.TempDir()})
		c.twoFiles("t", "LOCATION 's3://lake/t' TBLPROPERTIES ('write.data.path' = 's3a://lake/t/data')")
		writeStray(t, filepath.Join(s3.Dir, "lake/t/data/stray"))
		age(t, s3.Dir)
		require.Equal(t, "s3://lake/t/data/stray", c.get("CALL remove_orphan_files('t')"))
		c.has("t", "1, 2, 3, 4")
	})
	t.Run("authority", func(t *testing.T) {
		s3 := s3test.New(t, s3test.Options{}, "new")
		s3.Setenv(t)
		require.NoError(t, os.Symlink("new", filepath.Join(s3.Dir, "old")))
		c := connect(t, server.Config{Warehouse: "s3://new", StateDir: t.TempDir()})
		c.twoFiles("t", "LOCATION 's3://new/t' TBLPROPERTIES ('write.data.path' = 's3://old/t/data')")
		age(t, filepath.Join(s3.Dir, "new"))
		c.fails("under another name", "CALL remove_orphan_files('t')")
		require.Empty(t, c.get("CALL remove_orphan_files('t', prefix_mismatch_mode => 'IGNORE')"))
		require.Empty(t, c.get("CALL remove_orphan_files('t', equal_authorities => map('older, old', 'new'), prefix_mismatch_mode => 'DELETE')"))
		c.has("t", "1, 2, 3, 4")
	})
}

func TestFailure2TablesThatShareAFolderSurviveEachOther(t *testing.T) {
	for _, place := range []string{"", "/inner", "/data/inner"} {
		for _, isKnown := range []bool{true, false} {
			c, folder := newLake(t), t.TempDir()
			neighbour := c
			if !isKnown {
				neighbour = newLake(t)
			}
			c.twoFiles("t", "LOCATION '"+folder+"'")
			neighbour.twoFiles("u", "LOCATION '"+folder+place+"'")
			stray := writeStray(t, folder+"/data/stray")
			age(t, folder)
			require.Equal(t, "file://"+stray, c.get("CALL remove_orphan_files('t')"))
			require.Empty(t, neighbour.get("CALL remove_orphan_files('u')"))
			c.has("t", "1, 2, 3, 4")
			neighbour.has("u", "1, 2, 3, 4")
		}
	}
}

func TestFailure2ExpirySparesARegisteredTwin(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	require.Regexp(t, `^\d+ 4 2$`, c.get("CALL register_table('twin', '%s')", c.metadataFile("t")))
	c.run(compactAll)
	require.Equal(t, "0 0 0 0 0 0", c.get(expireAll))
	age(t, c.folder("t"))
	c.run("CALL remove_orphan_files('t'); CALL remove_orphan_files('twin')")
	c.has("t", "1, 2, 3, 4")
	c.has("twin", "1, 2, 3, 4")
}

func TestFailure2AdoptedFilesSurviveATableThatIsPutAroundThem(t *testing.T) {
	c, folder := newLake(t), t.TempDir()
	newLake(t).twoFiles("source", "TBLPROPERTIES ('write.data.path' = '"+folder+"/raw')")
	c.run("CREATE TABLE t (id BIGINT, v INT); CALL add_files('t', '%s/raw')", folder)
	require.NoError(t, os.Symlink("raw", folder+"/link"))
	c.fails("already has the file", "CALL add_files('t', '%s/link')", folder)
	require.NoError(t, os.Remove(folder+"/link"))

	c.twoFiles("around", "LOCATION '"+folder+"'")
	age(t, folder)
	require.Empty(t, c.get("CALL remove_orphan_files('around')"))
	c.has("t", "1, 2, 3, 4")
}

func TestFailure3ANameUsedAgainLeavesTheRenamedTableAlone(t *testing.T) {
	for _, clauses := range []string{"", "LOCATION '" + t.TempDir() + "'"} {
		c := newLake(t)
		c.twoFiles("t", clauses)
		c.run("RENAME TABLE t TO old")
		c.twoFiles("t", clauses)
		age(t, c.folder("old"))
		c.run(compactAll + "; " + expireAll + "; CALL remove_orphan_files('t')")
		c.has("old", "1, 2, 3, 4")
	}
}

func TestFailure4ExpiringARefKeepsFilesThatAreStillLive(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	c.run("ALTER TABLE t CREATE BRANCH side; ALTER TABLE t CREATE TAG kept RETAIN 7 DAYS")
	c.run("DELETE FROM d.t.branch_side WHERE id < 3; INSERT INTO d.t.branch_side VALUES (9, 0); DELETE FROM t WHERE id = 4; DELETE FROM t WHERE id = 3")
	c.run("ALTER TABLE t SET TBLPROPERTIES ('history.expire.max-ref-age-ms' = '1')")
	require.Contains(t, c.get("CALL expire_snapshots('t', NOW(6) + INTERVAL 1 SECOND, dry_run => TRUE)"), "remove branch side")
	require.Regexp(t, "^1 1 0 ", c.get(expireAll), "only the branch's own file and a superseded delete go")
	require.Equal(t, "kept, main", c.get("SELECT name FROM t$refs ORDER BY 1"))
	c.has("t", "1, 2")
	c.has("t FOR VERSION AS OF 'kept'", "1, 2, 3, 4")
}

func TestFailure5DeletesCommittedDuringARewriteAreKept(t *testing.T) {
	for _, options := range []string{"'use-starting-sequence-number', 'true'", "'use-starting-sequence-number', 'false'", "'output-spec-id', '1'"} {
		c := newLake(t)
		c.twoFiles("t", "")
		c.run("INSERT INTO t VALUES (5, 0); ALTER TABLE t ADD PARTITION FIELD v; ALTER TABLE t DROP PARTITION FIELD v")
		other := c.otherProcess()
		c.at("committing", func() {
			stream{other}.deleteKey(1, nil)
			other.run("DELETE FROM t WHERE id = 3")
		})
		c.run("CALL rewrite_data_files('t', options => map('rewrite-all', 'true', %s))", options)
		c.has("t", "2, 4, 5")

		c.at("committing", func() { other.run("TRUNCATE t") })
		require.Equal(t, "0 0 0 0 0", c.get(compactAll))
		c.has("t", "")
	}
}

func TestFailure6ACommitThatLandsButReportsAFailureKeepsItsFiles(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	// FAIL, unlike ABORT, keeps what the statement has done.
	_, err := c.catalogDB().Exec("CREATE TRIGGER lose AFTER UPDATE ON iceberg_tables BEGIN SELECT RAISE(FAIL, 'the reply was lost'); END")
	require.NoError(t, err)
	require.Regexp(t, "^2 1 ", c.get(compactAll))
	require.Regexp(t, "^2 ", c.get(expireAll))
	c.has("t", "1, 2, 3, 4")
}

func TestFailure7ExpiryKeepsTheWayToFlinksLastCheckpoint(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	stream{c}.deleteKey(1, iceberg.Properties{"flink.max-committed-checkpoint-id": "41"})
	stream{c}.deleteKey(2, iceberg.Properties{"flink.max-committed-checkpoint-id": "42"})
	c.run(compactAll + "; " + compactAll + "; " + expireAll)
	require.Equal(t, "delete, replace, replace", c.get("SELECT operation FROM t$snapshots"))
	require.Contains(t, c.get("SELECT summary FROM t$snapshots"), `"flink.max-committed-checkpoint-id": "42"`)
	c.has("t", "3, 4")
}

func TestFailure8OrphanCleanupLeavesARunningWritersFiles(t *testing.T) {
	c := newLake(t)
	c.twoFiles("t", "")
	age(t, c.folder("t"))
	user := c.otherProcess()
	user.run("BEGIN; INSERT INTO t VALUES (5, 0)")
	c.fails("at least 24 hours ago", "CALL remove_orphan_files('t', NOW())")
	require.Empty(t, c.get("CALL remove_orphan_files('t', NOW() - INTERVAL 25 HOUR)"))
	user.run("COMMIT")
	c.has("t", "1, 2, 3, 4, 5")
}

func TestFailure9OutputIsNeverCompactedAgain(t *testing.T) {
	for _, options := range []string{
		"'target-file-size-bytes', '400000'",
		"'target-file-size-bytes', '100'", // which no file can meet
		"'target-file-size-bytes', '300000', 'min-file-size-bytes', '299999', 'max-file-size-bytes', '300001'",
	} {
		c := newLake(t)
		c.run("CREATE TABLE t TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed') AS SELECT id, md5(id) AS noise FROM %s", numbers(40_000))
		call := "CALL rewrite_data_files('t', options => map('min-input-files', '2', " + options + "))"
		require.Regexp(t, "^1 ", c.get("%s", call))
		require.Equal(t, "0 0 0 0 0", c.get("%s", call), options)
		if strings.Contains(options, "400000") {
			require.Equal(t, "1", c.get("SELECT count(*) <= 1 FROM t$files WHERE file_size_in_bytes NOT BETWEEN 300000 AND 500000"))
		}
	}
}

func TestFailure10CompactionCommitsBesideAStreamOfUpserts(t *testing.T) {
	c := newLake(t)
	c.run("CREATE TABLE t AS SELECT id, 0 AS v FROM %s; INSERT INTO t VALUES (100, 0)", numbers(10))
	other := c.otherProcess()
	var upserts atomic.Int64
	// Every attempt meets new deletes of both kinds.
	c.OnProgress(func(progress server.Progress) {
		if progress.Stage == "committing" {
			n := upserts.Add(1)
			stream{other}.deleteKey(n, nil)
			other.run("INSERT INTO t VALUES (%d, 1)", n)
		}
	})
	require.Regexp(t, "^2 1 ", c.get(compactAll))
	c.OnProgress(func(progress server.Progress) {
		if progress.Stage == "committing" {
			other.run("UPDATE t SET v = 1 WHERE id = %d", upserts.Add(1))
		}
	})
	require.Regexp(t, "^2 1 ", c.get(compactAll))
	require.Equal(t, "11 11 2", c.get("SELECT count(*), count(DISTINCT id), sum(v) FROM t"))
}

func TestFailure11AgesGoByTheTablesTimeZone(t *testing.T) {
	c := newLake(t)
	// Each table has rows that are 3 and 7 hours old, in a session that is in yet another zone.
	c.run("SET time_zone = '+08:00'")
	for name, kind := range map[string]string{"wall": "DATETIME(6)", "instant": "TIMESTAMP(6)"} {
		c.run("CREATE TABLE %s (id INT, ts %s) PARTITIONED BY (hour(ts)) TBLPROPERTIES ('lifecycle.partition-field' = 'ts', 'lifecycle.expire-after' = '5h')", name, kind)
		c.run("INSERT INTO %s VALUES (3, NOW() - INTERVAL 3 HOUR), (7, NOW() - INTERVAL 7 HOUR), (0, NULL)", name)
	}
	c.run("SET time_zone = '-05:00'")
	c.fails("lifecycle.time-zone must say", "CALL apply_lifecycle('wall')")
	c.run("ALTER TABLE wall SET TBLPROPERTIES ('lifecycle.time-zone' = '+08:00'); CALL apply_lifecycle('wall'); CALL apply_lifecycle('instant')")
	c.has("wall", "0, 3")
	c.has("instant", "0, 3")

	require.Equal(t, "0 0 0 0 0 0", c.get("CALL expire_snapshots('wall', NOW() - INTERVAL 1 HOUR)"))
	require.Regexp(t, "^1 ", c.get("CALL expire_snapshots('wall', NOW() + INTERVAL 1 MINUTE)"))
}
