"""The public Iceberg tables, which were all moved, give the rows that Spark reads."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

from peers.lakesql import Lakesql, Session
from peers.process import CORPUS
from peers.spark import with_catalog
from values import assert_same_rows

TABLES = sorted(metadata.parent for metadata in (CORPUS / "iceberg").glob("*/metadata"))

pytestmark = pytest.mark.skipif(not TABLES, reason=f"there are no public test files in {CORPUS}")


@pytest.fixture(scope="module")
def ours() -> Iterator[Session]:
    with Lakesql("--allow-path", CORPUS) as server:
        yield server.connect()


@pytest.fixture(scope="module")
def spark(shared_spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> SparkSession:
    folder = tmp_path_factory.mktemp("moved")
    catalog = {"type": "jdbc", "uri": f"jdbc:sqlite:{folder}/catalog.db", "warehouse": str(folder)}
    session = with_catalog(shared_spark, {**catalog, "io-impl": "MovedFileIO", "moved-to": f"{CORPUS}/iceberg"})
    session.sql("CREATE NAMESPACE corpus")
    return session


@pytest.mark.parametrize("table", TABLES, ids=[table.name for table in TABLES])
def test_every_version(ours: Session, spark: SparkSession, table: Path) -> None:
    versions = sorted(table.glob("metadata/v*.metadata.json"), key=lambda file: int(file.name[1:].split(".")[0]))
    for number, metadata in enumerate(versions):
        name = f"corpus.{table.name}_{number}"
        spark.sql(f"CALL system.register_table('{name}', '{metadata}')")
        want = spark.table(name).toArrow()
        assert_same_rows(ours.run(f"SELECT * FROM read_iceberg('{metadata}')"), want)
    assert_same_rows(ours.run(f"SELECT * FROM read_iceberg('{table}')"), want)
    assert ours.column_names == want.column_names
    assert ours.run(f"SELECT COUNT(*) FROM read_iceberg('{table}')") == [(str(want.num_rows),)]
