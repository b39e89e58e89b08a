"""Tables and filesets live on Hadoop's mini cluster, and their cold data moves to S3."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
import pymysql
import pytest

from peers import stores
from peers.hdfs import Cluster
from peers.lakesql import Lakesql, Session


@pytest.fixture(scope="module")
def ours(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Session]:
    folder = tmp_path_factory.mktemp("s3")
    (folder / "cold").mkdir()
    flags = ["--warehouse", f"{cluster.url}/lake", "--state-dir", str(tmp_path_factory.mktemp("state"))]
    with (
        stores.modelled_s3(folder, "-latency=false") as s3,
        Lakesql(*flags, env={**s3.env, "HADOOP_CONF_DIR": str(cluster.conf)}) as server,
    ):
        session = server.connect()
        session.run("CREATE DATABASE db")
        session.run("USE db")
        yield session


def test_a_table_and_a_fileset_move_to_cold_storage(cluster: Cluster, ours: Session, tmp_path: Path) -> None:
    lifecycle = {"cold-after": "30d", "cold-location": "s3://cold/archive", "expire-after": "1200w", "time-zone": "UTC"}
    pairs = [(f"'lifecycle.{key}'", f"'{value}'") for key, value in lifecycle.items()]
    ages = ", ".join(map(" = ".join, pairs))
    ours.run(f"""CREATE TABLE t PARTITIONED BY (dt)
        TBLPROPERTIES ('lifecycle.partition-field' = 'dt', 'lifecycle.keep-hot-after-read' = '0d', {ages}) AS
        WITH RECURSIVE n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 499)
        SELECT a.i * 500 + b.i AS id, MD5(a.i * 500 + b.i) AS digest,
               CAST(ELT(1 + a.i % 3, '2001-01-01', '2020-06-30', '2200-01-01') AS DATE) AS dt FROM n a, n b""")
    ours.run("DELETE FROM t WHERE id % 1000 = 7")

    # Hadoop's client reads our files, which span blocks, and we read its copies of them.
    [(file, rows, size)] = ours.run(
        "SELECT file_path, record_count, file_size_in_bytes FROM `t$files` WHERE content = 0 ORDER BY 1 LIMIT 1"
    )
    assert int(size) > 1 << 20
    cluster.shell("-get", file, tmp_path / "copy.parquet")
    assert pq.read_table(tmp_path / "copy.parquet").num_rows == int(rows)
    cluster.shell("-cp", file.rsplit("/", 2)[0], "/clips")
    properties = ", ".join(map(", ".join, [*pairs, ("'lifecycle.age-by'", "'folder'")]))
    ours.run(f"CALL create_fileset('db.clips', '{cluster.url}/clips', map({properties}))")

    queries = [
        "SELECT COUNT(*), SUM(CRC32(digest)) FROM t WHERE dt > '2010-01-01'",
        "SELECT path, size_in_bytes, modified_at FROM clips WHERE path > 'dt=2010'",
    ]
    before = [ours.run(query) for query in queries]
    for name in ("t", "clips"):
        assert {row[1] for row in ours.run(f"CALL apply_lifecycle('db.{name}')")} == {"expire", "move to cold"}
    ours.run("CALL expire_snapshots('db.t', TIMESTAMP '2200-01-01 00:00:00')")
    assert [ours.run(query) for query in queries] == before
    assert ours.run("SELECT DISTINCT LEFT(path, 7), LEFT(url, 4) FROM clips") == [
        ("dt=2020", "s3:/"),
        ("dt=2200", "hdfs"),
    ]
    assert ours.run(f"SELECT DISTINCT dt FROM read_parquet('{cluster.url}/lake/db/t-*/data/*/*[0-9a-f].parquet')") == [
        ("2200-01-01",)
    ]


def test_errors_name_their_cause(cluster: Cluster, ours: Session) -> None:
    for url, cause in {
        f"{cluster.url}/missing.parquet": "missing.parquet",
        "hdfs://unlisted/a.parquet": "HADOOP_CONF_DIR",
    }.items():
        with pytest.raises(pymysql.Error, match=cause):
            ours.run(f"SELECT * FROM read_parquet('{url}')")
