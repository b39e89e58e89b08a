"""Every public Parquet file gives the values that pyarrow gives."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peers.lakesql import Lakesql
from peers.process import CORPUS
from values import assert_same_rows

FILES = sorted((CORPUS / "parquet").rglob("*.parquet"))

pytestmark = pytest.mark.skipif(not FILES, reason=f"there are no public test files in {CORPUS}")


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lakesql]:
    with Lakesql("--warehouse", tmp_path_factory.mktemp("warehouse"), "--allow-path", CORPUS) as server:
        yield server


@pytest.mark.parametrize("file", FILES, ids=[file.name for file in FILES])
def test_values(server: Lakesql, file: Path) -> None:
    if file.name == "incorrect_map_schema.parquet":
        # pyarrow refuses this map, whose keys are optional.
        [(value,)] = server.connect().run(f"SELECT * FROM read_parquet('{file}')")
        assert json.loads(value) == {"parent": "another", "name": "report"}
        return
    # In nanoseconds, pyarrow's default, INT96 values after the year 2262 wrap around.
    want = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
    if file.name == "int96_from_spark.parquet":
        # Spark's arithmetic overflowed when it wrote the year 290000. lakesql undoes that, and pyarrow doesn't.
        microseconds = [*want["a"].cast(pa.int64()).to_pylist()[:-1], 9_089_380_393_200_000_000]
        want = pa.table({"a": pa.array(microseconds, pa.timestamp("us"))})
    session = server.connect()
    got = session.run(f"SELECT * FROM read_parquet('{file}') ORDER BY _pos")
    assert session.column_names == want.column_names
    assert_same_rows(got, want, ordered=True)
