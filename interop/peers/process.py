"""Where programs are, and how a server is run for the length of a test."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BIN = REPOSITORY / "bin"
TOOLS = Path(os.environ.get("LAKESQL_TOOLS") or Path.home() / ".cache" / "lakesql").resolve()
CORPUS = Path(os.environ.get("LAKESQL_CORPUS") or REPOSITORY.parent / "shared" / "corpus").resolve()

START_TIMEOUT_SECONDS = 120
# With the Makefile's tags, so that nothing is compiled twice.
GO_TEST = ["go", "test", "-tags", "gms_pure_go,grpcnotrace", "-count=1"]


def isolate_environment() -> None:
    """Keeps the user's own accounts and settings out of this process and all that it starts."""
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_", "LAKESQL_", "PYICEBERG_", "MYSQL_", "PG")
        ):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_REGION="us-east-1",
        TZ="UTC",
    )
    time.tzset()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [s.getsockname()[1] for s in sockets]


def run(command: Sequence[str | Path], **options: Any) -> str:
    """Returns what a command prints. Its failure carries all of its output."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return str(done.stdout)


@contextmanager
def serving(command: Sequence[str | Path], log: Path, ready: Callable[[], object], **options: Any) -> Iterator[None]:
    """Runs a server, from when `ready` stops raising until the block ends."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while True:
            try:
                ready()
                break
            except Exception as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} didn't start:\n{log.read_text()[-3000:]}") from error
                time.sleep(0.2)
        yield
    finally:
        stop(process)


def stop(process: "subprocess.Popen[Any]") -> None:
    process.terminate()
    try:
        process.wait(timeout=10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
