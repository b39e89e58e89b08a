"""Each kind of store passes storage's own tests, and holds tables that SQL writes and reads."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import pymysql
import pytest

from peers import clouds
from peers.lakesql import Lakesql
from peers.process import GO_TEST, REPOSITORY, run


@pytest.fixture(scope="module", params=["seaweedfs", "fake_gcs", "azurite"])
def store(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[clouds.Cloud]:
    if request.param == "seaweedfs":
        seaweedfs = request.getfixturevalue("seaweedfs")
        yield clouds.Cloud(seaweedfs.new_bucket(), seaweedfs.env)
    else:
        with getattr(clouds, request.param)(tmp_path_factory.mktemp(request.param)) as cloud:
            yield cloud


def test_storage_contract(store: clouds.Cloud) -> None:
    env = {**os.environ, **store.env, "LAKESQL_TEST_STORE_URL": store.url}
    tests = "OddNames|ListAndGlob|ReadRange|PutIfAbsent|Writer|StreamDelivers|StreamFails"
    output = run([*GO_TEST, "-v", "-run", f"{tests}/real", "./storage"], cwd=REPOSITORY, env=env)
    assert len(re.findall(r"--- PASS: \w+/real-", output)) == 2 * 7


@pytest.mark.parametrize("io", ["uring", "portable"])
def test_tables(store: clouds.Cloud, io: str, tpch: Path, tmp_path: Path) -> None:
    flags = ["--warehouse", f"{store.url}/{io}", "--state-dir", str(tmp_path), "--allow-path", str(tpch), "--io", io]
    source = f"read_parquet('{tpch}/orders')"
    summary = "SELECT o_orderstatus, COUNT(*), SUM(o_totalprice), MAX(o_comment) FROM {} GROUP BY 1 ORDER BY 1"
    with Lakesql(*flags, "--cache-size", "0", env=store.env) as server:
        session = server.connect()
        session.run("CREATE DATABASE shop")
        session.run(f"CREATE TABLE shop.orders AS SELECT * FROM {source}")
        files = f"read_parquet('{store.url}/{io}/**/*.parquet')"
        assert session.run(summary.format(files)) == session.run(summary.format(source))
        session.run("DELETE FROM shop.orders WHERE o_custkey % 3 = 1")
        want = session.run(summary.format(f"{source} WHERE o_custkey % 3 <> 1"))
        assert session.run(summary.format("shop.orders")) == want

        absent = re.sub(r"//\w+", "//absent", store.url)
        for url, cause in [(f"{store.url}/x.parquet", "no such key"), (f"{absent}/*.pq", "no such (bucket|container)")]:
            with pytest.raises(pymysql.Error, match=re.escape(url.removesuffix("*.pq")) + ".*" + cause):
                session.run(f"SELECT * FROM read_parquet('{url}')")


def test_wrong_azure_key(tmp_path: Path) -> None:
    with clouds.azurite(tmp_path) as cloud:
        wrong = re.sub("AccountKey=[^;]*", "AccountKey=d3Jvbmc=", cloud.env["AZURE_STORAGE_CONNECTION_STRING"])
        with (
            Lakesql(env={"AZURE_STORAGE_CONNECTION_STRING": wrong}) as server,
            pytest.raises(pymysql.Error, match=r"az://lake/.*(access denied|key .* is wrong)"),
        ):
            server.connect().run("SELECT * FROM read_parquet('az://lake/*.parquet')")
