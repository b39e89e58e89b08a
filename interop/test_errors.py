"""A bad location gives an error that names the object and the cause, and the connection lives on."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest

from peers import stores
from peers.lakesql import Lakesql

IO_PATHS = ["uring", "portable"]
BAD_FILES = {
    "missing.parquet": "no such|not found|does not exist",
    "nothing/*.parquet": "match",
    "empty.parquet": "empty",
    "truncated.parquet": "truncated",
    "text.parquet": "not a Parquet file",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory, seaweedfs: stores.SeaweedFS) -> Path:
    """The files, which are also SeaweedFS's bucket named errors."""
    folder = tmp_path_factory.mktemp("buckets") / "errors"
    folder.mkdir()
    pq.write_table(pa.table({"n": range(1000)}), folder / "good.parquet")
    (folder / "truncated.parquet").write_bytes((folder / "good.parquet").read_bytes()[:-100])
    (folder / "empty.parquet").write_bytes(b"")
    (folder / "text.parquet").write_text("id,name\n1,apple\n2,pear\n")
    seaweedfs.upload(folder, "errors")
    return folder


@pytest.fixture(scope="module", params=IO_PATHS)
def server(request: pytest.FixtureRequest, folder: Path, seaweedfs: stores.SeaweedFS) -> Iterator[Lakesql]:
    with Lakesql("--allow-path", folder, "--io", request.param, env=seaweedfs.env) as server:
        yield server


def assert_refused(server: Lakesql, location: str, cause: str) -> str:
    session = server.connect()
    with pytest.raises(pymysql.Error) as refusal:
        session.run(f"SELECT SUM(n) FROM read_parquet('{location}')")
    message = str(refusal.value.args[1])
    assert location.removesuffix("/*.parquet") in message
    assert re.search(cause, message.replace(location, ""), re.IGNORECASE), message
    assert session.run("SELECT 1") == [("1",)]
    return message


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(server: Lakesql, folder: Path, name: str) -> None:
    for root in (folder, "s3://errors"):
        assert_refused(server, f"{root}/{name}", BAD_FILES[name])
        assert server.connect().run(f"SELECT SUM(n) FROM read_parquet('{root}/good.parquet')") == [("499500",)]


@pytest.mark.parametrize("key", ["good.parquet", "*.parquet"])
def test_missing_bucket(server: Lakesql, key: str) -> None:
    assert_refused(server, f"s3://absent/{key}", "bucket")


def test_path_that_is_not_allowed(server: Lakesql, tmp_path: Path) -> None:
    pq.write_table(pa.table({"n": [1]}), tmp_path / "private.parquet")
    assert_refused(server, f"{tmp_path}/private.parquet", "--allow-path")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("io", IO_PATHS)
@pytest.mark.parametrize(
    ("variable", "cause"), [("AWS_ACCESS_KEY_ID", "access ?key"), ("AWS_SECRET_ACCESS_KEY", "signature|secret")]
)
def test_wrong_key(seaweedfs: stores.SeaweedFS, io: str, variable: str, cause: str) -> None:
    env = {**seaweedfs.env, variable: "mistyped-value"}
    with Lakesql("--io", io, env=env) as server:
        for key in ("good.parquet", "*.parquet"):
            message = assert_refused(server, f"s3://errors/{key}", cause)
            assert env["AWS_SECRET_ACCESS_KEY"] not in message + server.log.read_text()


# SeaweedFS accepts any region, so this takes the model.
@pytest.mark.parametrize("io", IO_PATHS)
def test_wrong_region(folder: Path, io: str) -> None:
    with (
        stores.modelled_s3(folder.parent) as store,
        Lakesql("--io", io, env={**store.env, "AWS_REGION": "eu-west-1"}) as server,
    ):
        for key in ("good.parquet", "*.parquet"):
            assert_refused(server, f"s3://errors/{key}", "region")
