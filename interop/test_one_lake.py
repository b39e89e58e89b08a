"""One autopilot governs an Iceberg table, a Paimon table and a fileset on HDFS, all found through Gravitino."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from threading import Event
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from peers import hdfs
from peers.gravitino import TOKEN, client_library, gravitino
from peers.lakesql import Lakesql, Row, Session
from peers.spark import java, with_catalog
from peers.stores import SeaweedFS

HOT, COLD, EXPIRED = (str(date.today() - timedelta(days)) for days in (0, 100, 1000))
ROWS = [(day, n) for day in (HOT, COLD, EXPIRED) for n in range(100)]
REMAINING = [(COLD, "100", "4950"), (HOT, "100", "4950")]
AGES = {"cold-after": "30d", "cold-location": "s3://one-lake/cold", "expire-after": "52w", "time-zone": "UTC"}
TABLE_LIFECYCLE = AGES | {"partition-field": "dt", "keep-hot-after-read": "0d"}
SOURCES = ["lake__batch__db.orders", "lake__streams__db.clicks", "read_parquet('fileset://lake__files__db/clips')"]


def prefixed(lifecycle: dict[str, str]) -> dict[str, str]:
    return {f"lifecycle.{key}": value for key, value in lifecycle.items()}


@dataclass
class Lake:
    server: Lakesql
    spark: SparkSession
    paimon: Any


@pytest.fixture
def one_lake(cluster: hdfs.Cluster, seaweedfs: SeaweedFS, shared_spark: SparkSession, tmp_path: Path) -> Iterator[Lake]:
    """Other engines write all three. The autopilot is paused."""
    seaweedfs.client().create_bucket(Bucket="one-lake")
    root, jvm, library = f"{cluster.url}/one-lake", java(shared_spark), client_library()
    with gravitino("oauth2") as metalake, ExitStack() as stack:
        client, kinds = metalake.client(), library.Catalog.Type

        backend = {"uri": f"jdbc:sqlite:{tmp_path}/iceberg.db", "warehouse": f"{root}/iceberg"}
        service = jvm.org.apache.iceberg.rest.RestCatalog(backend, {})
        stack.callback(service.stop)
        service.accept(TOKEN)
        metalake.iceberg_service = f"http://127.0.0.1:{service.port()}"
        client.create_catalog("batch", kinds.RELATIONAL, "lakehouse-iceberg", "", {"catalog-backend": "jdbc"})
        rest = {"type": "rest", "uri": metalake.iceberg_service, "token": TOKEN}
        spark = with_catalog(
            shared_spark, rest | seaweedfs.iceberg_properties | {"rest-metrics-reporting-enabled": "false"}
        )
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in prefixed(TABLE_LIFECYCLE).items())
        values = ", ".join(f"(DATE '{day}', {n})" for day, n in ROWS)
        spark.sql("CREATE NAMESPACE db")
        spark.sql(f"""CREATE TABLE db.orders PARTITIONED BY (dt) TBLPROPERTIES ({properties})
            AS SELECT * FROM VALUES {values} AS t (dt, id)""")

        paimon = jvm.Paimon(f"{root}/paimon", str(tmp_path), seaweedfs.paimon_options | hdfs.PAIMON_OPTIONS)
        metalake.paimon["streams"] = paimon
        backend = {"catalog-backend": "filesystem", "warehouse": f"{root}/paimon"}
        client.create_catalog("streams", kinds.RELATIONAL, "lakehouse-paimon", "", backend)
        options = {"partition": "dt", "primary-key": "dt,id", "bucket": "1"} | prefixed(TABLE_LIFECYCLE)
        paimon.create("clicks", ["dt STRING", "id INT"], options)
        for rows in (ROWS, ROWS[::7]):
            paimon.write("clicks", "\n".join(f"+I|{day}|{n}" for day, n in rows))

        for day in (HOT, COLD, EXPIRED):
            (tmp_path / "clips" / f"dt={day}").mkdir(parents=True)
            for n in range(0, 100, 25):
                pq.write_table(pa.table({"id": range(n, n + 25)}), tmp_path / "clips" / f"dt={day}" / f"{n}.parquet")
        cluster.shell("-put", tmp_path / "clips", "/one-lake/clips")
        files = client.create_catalog("files", kinds.FILESET, "fileset", "", {})
        files.as_schemas().create_schema("db", "", {})
        name, lifecycle = library.NameIdentifier.of("db", "clips"), prefixed(AGES | {"age-by": "folder"})
        files.as_fileset_catalog().create_fileset(name, "", library.Fileset.Type.EXTERNAL, f"{root}/clips", lifecycle)

        (tmp_path / "lakesql.yaml").write_text(json.dumps({"catalogs": [metalake.attachment()]}))
        flags: list[str | Path] = ["--config", tmp_path / "lakesql.yaml", "--warehouse", tmp_path / "own"]
        env = {**seaweedfs.env, "HADOOP_CONF_DIR": str(cluster.conf)}
        with Lakesql(*flags, env=env, autopilot=True) as paused:
            paused.connect().run("CALL autopilot_pause()")
        flags += ["--autopilot-default", "autopilot.mode=on", "--autopilot-default", "autopilot.lifecycle=true"]
        yield Lake(stack.enter_context(Lakesql(*flags, env=env, autopilot=True)), spark, paimon)


def days_of(session: Session, source: str) -> list[Row]:
    return session.run(f"SELECT dt, COUNT(*), SUM(id) FROM {source} GROUP BY dt ORDER BY dt")


def query_until(stop: Event, session: Session, source: str) -> int:
    """Checks the remaining data again and again, and returns how often."""
    count = 0
    while not stop.is_set():
        assert [row for row in days_of(session, source) if row[0] != EXPIRED] == REMAINING, source
        count += 1
    return count


def wait_until(condition: Callable[[], bool], session: Session) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, session.run("SELECT * FROM system.tasks") + session.run(
            "SELECT * FROM system.table_health"
        )
        time.sleep(0.2)


def test_one_run_moves_cold_data_and_drops_what_has_expired(one_lake: Lake, cluster: hdfs.Cluster) -> None:
    ours, stop = one_lake.server.connect(), Event()
    assert [days_of(ours, source) for source in SOURCES] == [[(EXPIRED, "100", "4950"), *REMAINING]] * 3
    tasks = "SELECT DISTINCT table_name FROM system.tasks WHERE kind = 'lifecycle' AND state = 'succeeded' ORDER BY 1"
    with ThreadPoolExecutor(len(SOURCES)) as pool:
        readers = [pool.submit(query_until, stop, one_lake.server.connect(), source) for source in SOURCES]
        try:
            ours.run("CALL autopilot_resume()")
            wait_until(lambda: ours.run(tasks) == [("clicks",), ("clips",), ("orders",)], ours)
        finally:
            stop.set()
        assert all(reader.result() > 0 for reader in readers)
    assert ours.run("SELECT kind, error FROM system.tasks WHERE state = 'failed'") == []
    assert [days_of(ours, source) for source in SOURCES] == [REMAINING] * 3

    for listing in ("file_path FROM lake__batch__db.`orders$files`", "file_path FROM lake__streams__db.`clicks$files`"):
        check_places(ours.run(f"SELECT {listing}"))
    check_places(ours.run("SELECT url FROM lake__files__db.clips"))
    assert ours.run(f"SELECT DISTINCT dt FROM read_parquet('{cluster.url}/one-lake/clips/*/*.parquet')") == [(HOT,)]

    # The engines that wrote the tables read the cold files, and write on.
    one_lake.spark.sql(f"INSERT INTO db.orders VALUES (DATE '{COLD}', 1000)")
    assert tuple(one_lake.spark.sql("SELECT COUNT(*), SUM(id) FROM db.orders").collect()[0]) == (201, 10900)
    one_lake.paimon.write("clicks", f"+I|{COLD}|1000")
    want = [f"{day}|{n}" for day, n in [*ROWS, (COLD, 1000)] if day != EXPIRED]
    assert sorted(one_lake.paimon.read("clicks", {}).splitlines()) == sorted(want)


def check_places(urls: list[Row]) -> None:
    assert {(url.split(":")[0], url.split("dt=")[1][:10]) for (url,) in urls} == {("hdfs", HOT), ("s3", COLD)}
