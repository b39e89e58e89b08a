"""Every public Parquet file gives the values that pyarrow gives."""

from collections.abc import Iterator
from pathlib import Path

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
    # In nanoseconds, pyarrow's default, INT96 values after the year 2262 wrap around.
    want = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
    session = server.connect()
    got = session.run(f"SELECT * FROM read_parquet('{file}') ORDER BY _pos")
    assert session.column_names == want.column_names
    assert_same_rows(got, want, ordered=True)
