"""The emulators of Google Cloud Storage and of Azure Blob Storage, each with an empty bucket named lake."""

import base64
import json
import os
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from azure.storage.blob import BlobServiceClient

from peers.process import TOOLS, free_ports, serving


@dataclass
class Cloud:
    url: str
    env: dict[str, str]


@contextmanager
def fake_gcs(folder: Path) -> Iterator[Cloud]:
    (port,) = free_ports(1)
    endpoint = f"http://127.0.0.1:{port}"
    command = [f"{TOOLS}/fake-gcs-server/bin/fake-gcs-server", "-scheme=http", "-host=127.0.0.1", f"-port={port}"]
    command += ["-backend=memory", f"-external-url={endpoint}"]
    create = urllib.request.Request(f"{endpoint}/storage/v1/b", json.dumps({"name": "lake"}).encode())
    with serving(command, folder / "log", lambda: urllib.request.urlopen(create).close()):
        yield Cloud("gs://lake", {"STORAGE_EMULATOR_HOST": endpoint})


def azure_connection(port: int, key: str) -> str:
    encoded = base64.b64encode(key.encode()).decode()
    return f"AccountName=interop;AccountKey={encoded};BlobEndpoint=http://127.0.0.1:{port}/interop"


@contextmanager
def azurite(folder: Path) -> Iterator[Cloud]:
    """Azurite checks every request's signature."""
    (port,) = free_ports(1)
    connection = azure_connection(port, "interop-secret")
    command = [f"{TOOLS}/azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(port)]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    env = {**os.environ, "AZURITE_ACCOUNTS": "interop:" + base64.b64encode(b"interop-secret").decode()}
    client = BlobServiceClient.from_connection_string(connection, retry_total=0)
    with serving(command, folder / "log", lambda: client.create_container("lake"), env=env, cwd=folder):
        yield Cloud("abfss://lake@interop.dfs.core.windows.net", {"AZURE_STORAGE_CONNECTION_STRING": connection})
