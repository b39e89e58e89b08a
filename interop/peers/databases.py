"""Real MySQL and PostgreSQL servers, with syncing off since their data is thrown away."""

import getpass
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pymysql

from peers.process import TOOLS, free_ports, run, serving


@contextmanager
def mysql(folder: Path) -> Iterator[int]:
    """Yields the port, on which root has no password."""
    [port] = free_ports(1)
    mysqld = [f"{TOOLS}/mysql/bin/mysqld", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
    run([*mysqld, "--initialize-insecure"])
    options = [f"--port={port}", "--bind-address=127.0.0.1", "--socket=mysql.sock", "--mysqlx=OFF"]
    options += ["--skip-log-bin", "--performance-schema=OFF", "--innodb-flush-log-at-trx-commit=0", "--local-infile"]
    with serving(
        [*mysqld, *options],
        folder / "log",
        lambda: pymysql.connect(host="127.0.0.1", port=port, user="root").close(),
    ):
        yield port


@contextmanager
def postgresql() -> Iterator[int]:
    """Yields the port, on which the user postgres has no password."""
    [port] = free_ports(1)
    programs = (TOOLS / "postgresql" / "bin").resolve()
    # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        run([programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"], **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with serving(
            [programs / "postgres", "-D", "data", *address, "-k", "", "-F"],
            Path(folder) / "log",
            lambda: run([programs / "pg_isready", *address]),
            **options,
        ):
            yield port


@contextmanager
def glue(folder: Path) -> Iterator[str]:
    """Yields the endpoint of moto's imitation of AWS Glue."""
    [port] = free_ports(1)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with serving(command, folder / "moto.log", lambda: socket.create_connection(("127.0.0.1", port)).close()):
        yield f"http://127.0.0.1:{port}"
