"""lakesql and pyarrow read each other's encrypted Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
import pytest

from peers.lakesql import Lakesql

KEY = bytes(range(32))
ROWS = 30_000


class OneKey(pe.KmsClient):  # type: ignore[misc]
    """What docs/storage.md asks of a KMS client."""

    def unwrap_key(self, wrapped_key: str, master_key_identifier: str) -> bytes:
        return KEY


@pytest.fixture
def server(tmp_path: Path) -> Iterator[Lakesql]:
    (tmp_path / "key").write_text(KEY.hex())
    flags = ["--warehouse", tmp_path / "warehouse", "--allow-path", tmp_path, "--encryption-key-file", tmp_path / "key"]
    with Lakesql(*map(str, flags)) as server:
        yield server


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_both_ways(server: Lakesql, tmp_path: Path, page_version: str) -> None:
    table = pa.table({"n": range(ROWS), "kind": [f"kind {n % 7}" if n % 5 else None for n in range(ROWS)]})
    pq.write_table(
        table,
        tmp_path / "theirs.parquet",
        encryption_properties=pe.create_encryption_properties(KEY),
        row_group_size=12_000,
        data_page_size=4096,
        data_page_version=page_version,
        write_page_index=True,
        write_page_checksum=True,
    )
    session = server.connect()
    session.run("CREATE DATABASE d")
    session.run(f"CREATE TABLE d.t AS SELECT * FROM read_parquet('{tmp_path}/theirs.parquet')")
    (ours,) = (tmp_path / "warehouse").rglob("*.parquet")
    assert ours.read_bytes().startswith(b"PARE")
    through_kms = pe.CryptoFactory(lambda _: OneKey()).file_decryption_properties(pe.KmsConnectionConfig())
    for properties in (pe.create_decryption_properties(KEY), through_kms):
        assert (
            pq.ParquetFile(ours, decryption_properties=properties).read().sort_by("n").to_pydict() == table.to_pydict()
        )
