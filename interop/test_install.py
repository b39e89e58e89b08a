"""The binary that `make install` builds does the main job outside the checkout."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from peers import stores
from peers.lakesql import Lakesql
from peers.process import REPOSITORY, run


def test_installed_binary_reads_s3(tmp_path: Path) -> None:
    run(["make", "install"], cwd=REPOSITORY, env={**os.environ, "GOBIN": str(tmp_path)})
    (tmp_path / "bucket").mkdir()
    pq.write_table(pa.table({"n": [20, 22]}), tmp_path / "bucket" / "a.parquet")
    with stores.modelled_s3(tmp_path) as store, Lakesql(env=store.env, binary=tmp_path / "lakesql") as server:
        assert server.connect().run("SELECT SUM(n) FROM read_parquet('s3://bucket/*.parquet')") == [("42",)]
