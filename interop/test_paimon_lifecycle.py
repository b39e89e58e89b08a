"""Paimon's Java library reads and writes tables after lakesql's commits to them, and while they are made."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pymysql
import pytest
from pyspark.sql import SparkSession

from peers import hdfs
from peers.lakesql import Lakesql, Session
from peers.spark import java
from peers.stores import SeaweedFS

COLUMNS = ["dt STRING", "shop INT", "id BIGINT", "note STRING"]
KEYED = {"primary-key": "dt,shop,id", "bucket": "2"}
TABLES = {
    # The index is too large for the manifest, so it is a file beside the data file.
    "appended": {"file-index.bloom-filter.columns": "note", "file-index.in-manifest-threshold": "1b"},
    "keyed": {**KEYED, "num-sorted-run.compaction-trigger": "4"},
    "vectors": {**KEYED, "deletion-vectors.enabled": "true", "changelog-producer": "lookup"},
}


def days_ago(days: int) -> str:
    return str(date.today() - timedelta(days))


HOT, COLD, EXPIRED = days_ago(0), days_ago(100), days_ago(1000)


def lines(days: list[str], ids: range, note: str) -> str:
    return "\n".join(f"+I|{day}|{n % 2}|{n}|{note}" for day in days for n in ids)


@dataclass
class Warehouse:
    url: str
    cold: str
    paimon: Any
    server: Lakesql
    ours: Session

    def create(self, table: str, options: dict[str, str]) -> None:
        self.paimon.create(table, COLUMNS, {"partition": "dt,shop", **options})

    def set_lifecycle(self, table: str) -> None:
        self.ours.run(f"""ALTER TABLE db.{table} SET TBLPROPERTIES ('lifecycle.partition-field' = 'dt',
            'lifecycle.time-zone' = 'UTC', 'lifecycle.cold-after' = '30d', 'lifecycle.cold-location' = '{self.cold}',
            'lifecycle.expire-after' = '52w', 'lifecycle.keep-hot-after-read' = '0d')""")

    def rows(self, table: str) -> list[str]:
        """Returns the rows, on which Paimon and lakesql must agree."""
        theirs = sorted(self.paimon.read(table, {}).splitlines())
        assert sorted("|".join(row) for row in self.ours.run(f"SELECT * FROM db.{table}")) == theirs
        return theirs

    def stored_days(self, table: str, root: str) -> set[str]:
        """Returns the partitions that have data files in a table's folder or in its cold one."""
        files = f"{self.url}/db.db/{table}/*/*/*" if root == "hot" else f"{self.cold}/*/*/*/*"
        return {day for (day,) in self.ours.run(f"SELECT DISTINCT dt FROM read_parquet('{files}/data-*.parquet')")}


@pytest.fixture(scope="module", params=["local", "hdfs"])
def warehouse(
    request: pytest.FixtureRequest, shared_spark: SparkSession, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Warehouse]:
    folder = tmp_path_factory.mktemp("lifecycle")
    url, cold, options, env = f"{folder}/hot", f"{folder}/cold", {}, {}
    if request.param == "hdfs":
        cluster, s3 = request.getfixturevalue("cluster"), request.getfixturevalue("seaweedfs")
        url, cold = f"{cluster.url}/{folder.name}", f"{s3.new_bucket()}/archive"
        options = s3.paimon_options | hdfs.PAIMON_OPTIONS
        env = {**s3.env, "HADOOP_CONF_DIR": str(cluster.conf)}
    paimon = java(shared_spark).Paimon(url, str(folder), options)
    flags = ["--catalog", f"paimon:{url}", "--state-dir", f"{folder}/state", "--allow-path", str(folder)]
    with Lakesql(*flags, env=env) as server:
        yield Warehouse(url, cold, paimon, server, server.connect())


@pytest.mark.parametrize(
    ("warehouse", "table"), [*(("local", table) for table in TABLES), ("hdfs", "appended")], indirect=["warehouse"]
)
def test_paimon_reads_and_writes_after_a_lifecycle(warehouse: Warehouse, table: str) -> None:
    paimon, ours = warehouse.paimon, warehouse.ours
    warehouse.create(table, TABLES[table])
    paimon.write(table, lines([HOT, COLD, EXPIRED, "undated"], range(40), "first"))
    paimon.write(table, lines([COLD, EXPIRED], range(4), "second"))
    warehouse.set_lifecycle(table)
    before, head = warehouse.rows(table), paimon.table(table).snapshotManager().latestSnapshotId()

    plan = ours.run(f"CALL apply_lifecycle('db.{table}', dry_run => TRUE)")
    fates = [(EXPIRED, "expire"), (COLD, "move to cold")]
    assert [row[:2] for row in plan] == [(f"dt={day}/shop={shop}", fate) for day, fate in fates for shop in (0, 1)]
    assert ours.run(f"CALL apply_lifecycle('db.{table}')") == plan
    assert "isn't a date" in ours.run("SHOW WARNINGS")[0][2]
    assert ours.run(f"CALL apply_lifecycle('db.{table}')") == []
    assert warehouse.rows(table) == [row for row in before if not row.startswith(EXPIRED)]
    cold_rows = paimon.readPartition(table, {}, {"dt": COLD}).splitlines()
    assert sorted(cold_rows) == [row for row in before if row.startswith(COLD)]
    assert paimon.readPartition(table, {}, {"dt": EXPIRED}) == ""
    assert sorted(paimon.read(table, {"scan.snapshot-id": str(head)}).splitlines()) == before
    partitions = f"SELECT `partition`, file_count FROM db.`{table}$partitions`"
    files = f"SELECT COUNT(*) FROM db.`{table}$files` WHERE file_path LIKE '{warehouse.cold}/%/shop=0/%'"
    assert (f'{{"dt": "{COLD}", "shop": 0}}', ours.run(files)[0][0]) in ours.run(partitions)
    assert paimon.splitsStreamedFrom(table, head + 1) == 0

    # Paimon's own expiry frees the hot files, and leaves the copies.
    paimon.expireAllButTheNewest(table)
    assert warehouse.stored_days(table, "hot") == {HOT, "undated"}
    assert warehouse.stored_days(table, "cold") == {COLD}
    for procedure in ("remove_orphan_files", "partition_stats", "table_health"):
        ours.run(f"CALL {procedure}('db.{table}')")
    paimon.stream(table, [lines([COLD, EXPIRED], range(n, n + 2), "late") for n in range(0, 6, 2)])
    after = warehouse.rows(table)
    assert sum(row.endswith("late") for row in after) == 12
    ours.run(f"CALL apply_lifecycle('db.{table}')")
    assert warehouse.rows(table) == [row for row in after if not row.startswith(EXPIRED)]


def test_no_commit_is_lost_beside_a_streaming_writer(warehouse: Warehouse) -> None:
    table, paimon, ours = "raced", warehouse.paimon, warehouse.ours
    # The writer merges manifests and expires snapshots as it goes.
    warehouse.create(table, {"manifest.merge-min-count": "4", "snapshot.num-retained.max": "20"})
    warehouse.set_lifecycle(table)
    batches = [
        lines([HOT, COLD, EXPIRED], range(2 * n, 2 * n + 1), "streamed")
        for n in range(30 if warehouse.cold.startswith("/") else 10)
    ]
    commits = 0
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(paimon.stream, table, batches)
        while not writing.done():
            commits += bool(ours.run(f"CALL apply_lifecycle('db.{table}')"))
        writing.result()
    ours.run(f"CALL apply_lifecycle('db.{table}')")
    assert commits > 0
    written = [row.removeprefix("+I|") for batch in batches for row in batch.splitlines()]
    assert warehouse.rows(table) == sorted(row for row in written if not row.startswith(EXPIRED))


def test_of_two_commits_for_one_name_only_one_succeeds(warehouse: Warehouse) -> None:
    warehouse.create("contended", {})
    keys = [
        f"autopilot.{kind}" for kind in ("compaction", "manifests", "statistics", "clustering", "expiry", "orphans")
    ]
    sessions = [warehouse.server.connect() for _ in keys]

    def alter(session: Session, key: str) -> str | None:
        try:
            session.run(f"ALTER TABLE db.contended SET TBLPROPERTIES ('{key}' = 'false')")
        except pymysql.Error as error:
            return None if "another writer committed first" in str(error) else str(error)
        return key

    with ThreadPoolExecutor(len(keys)) as pool:
        done = set(pool.map(alter, sessions, keys)) - {None}
    assert done
    assert done == set(warehouse.paimon.table("contended").options()) & set(keys)


@pytest.mark.parametrize("warehouse", ["local"], indirect=True)
def test_a_fileset_cannot_take_in_external_data_files(warehouse: Warehouse) -> None:
    outside = Path(warehouse.url).with_name("outside")
    external = {"data-file.external-paths": f"file://{outside}", "data-file.external-paths.strategy": "round-robin"}
    warehouse.create("spread", external)
    warehouse.paimon.write("spread", lines([COLD], range(1), "outside"))
    warehouse.set_lifecycle("spread")
    assert len(warehouse.ours.run("CALL apply_lifecycle('db.spread')")) == 1
    former_cold = outside.with_name("former")
    for folder in (former_cold, warehouse.cold):
        warehouse.ours.run(f"ALTER TABLE db.spread SET TBLPROPERTIES ('lifecycle.cold-location' = '{folder}')")
    warehouse.paimon.alter("spread", f"set data-file.external-paths file://{outside}-next")
    for taken in (outside, f"{outside}-next", former_cold):
        with pytest.raises(pymysql.Error, match="share a folder with the table db.spread"):
            warehouse.ours.run(f"CALL create_fileset('db.files', '{taken}')")
    assert warehouse.rows("spread") == [f"{COLD}|0|0|outside"]


@pytest.mark.parametrize("warehouse", ["local"], indirect=True)
def test_only_unused_cold_copies_are_orphans(warehouse: Warehouse) -> None:
    table, ours = "swept", warehouse.ours
    warehouse.create(table, TABLES["appended"])
    warehouse.paimon.write(table, lines([COLD], range(1), "kept"))
    warehouse.set_lifecycle(table)
    others = set(Path(warehouse.cold).rglob("*.parquet"))
    ours.run(f"CALL apply_lifecycle('db.{table}')")
    [copy] = set(Path(warehouse.cold).rglob("*.parquet")) - others
    abandoned = copy.parent.with_name("moved-ABANDONED") / copy.name
    abandoned.parent.mkdir()
    abandoned.write_bytes(copy.read_bytes())
    long_ago = time.time() - 30 * 86400
    for file in Path(warehouse.cold).parent.rglob("*"):
        os.utime(file, (long_ago, long_ago))
    assert ours.run(f"CALL remove_orphan_files('db.{table}')") == [(str(abandoned),)]
    assert len(list(copy.parent.iterdir())) == 2
    assert warehouse.rows(table) == [f"{COLD}|0|0|kept"]


@pytest.mark.parametrize("warehouse", ["local"], indirect=True)
def test_a_partition_that_is_read_stays_hot(warehouse: Warehouse) -> None:
    warehouse.paimon.create("popular", ["dt DATE", "id INT"], {"partition": "dt"})
    warehouse.paimon.write("popular", f"+I|{COLD}|1\n+I|{days_ago(101)}|2\n+I|~|3")
    warehouse.set_lifecycle("popular")
    warehouse.ours.run("ALTER TABLE db.popular UNSET TBLPROPERTIES ('lifecycle.keep-hot-after-read')")
    assert warehouse.ours.run(f"SELECT id FROM db.popular WHERE dt = '{COLD}'") == [("1",)]
    fates = [row[:2] for row in warehouse.ours.run("CALL apply_lifecycle('db.popular')")]
    assert fates == [(f"dt={days_ago(101)}", "move to cold"), (f"dt={COLD}", "keep hot")]
    assert len(warehouse.paimon.read("popular", {}).splitlines()) == 3


@pytest.mark.parametrize("warehouse", ["local"], indirect=True)
def test_what_is_left_to_paimon_is_refused(warehouse: Warehouse) -> None:
    warehouse.create("synced", {"metastore.partitioned-table": "true"})
    for statement, cause in {
        "ALTER TABLE db.synced SET TBLPROPERTIES ('bucket' = '4')": "change bucket with Flink or Spark",
        "ALTER TABLE db.synced SET TBLPROPERTIES ('lifecycle.expire-after' = 'soon')": "must be an age",
        "ALTER TABLE db.synced ADD COLUMN more INT": "Flink or Spark",
        "CALL apply_lifecycle('db.synced')": "metastore.partitioned-table",
    }.items():
        with pytest.raises(pymysql.Error, match=cause):
            warehouse.ours.run(statement)


def test_a_table_on_s3_is_read_and_never_committed_to(
    shared_spark: SparkSession, seaweedfs: SeaweedFS, tmp_path: Path
) -> None:
    seaweedfs.client().create_bucket(Bucket="paimon")
    paimon = java(shared_spark).Paimon("s3://paimon/lake", str(tmp_path), seaweedfs.paimon_options)
    lifecycle = {"partition-field": "dt", "time-zone": "UTC", "expire-after": "52w"}
    with Lakesql("--catalog", "paimon:s3://paimon/lake", env=seaweedfs.env) as server:
        warehouse = Warehouse("s3://paimon/lake", "", paimon, server, server.connect())
        warehouse.create("t", {f"lifecycle.{key}": value for key, value in lifecycle.items()})
        paimon.write("t", lines([EXPIRED], range(1), "kept"))
        with pytest.raises(pymysql.Error, match="could overwrite a commit"):
            warehouse.ours.run("CALL apply_lifecycle('db.t')")
        assert warehouse.rows("t") == [f"{EXPIRED}|0|0|kept"]
