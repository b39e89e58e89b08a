"""Runs each JSON string of standard input on DuckDB, and answers with a line of JSON."""

import json
import os
import sys
import time

import duckdb


def text(value: object) -> str:
    if value is None:
        return "NULL"
    return f"{value:.16e}" if isinstance(value, float) else str(value)


def main() -> None:
    extensions = os.path.join(sys.prefix, "duckdb", "extensions")
    connection = duckdb.connect(config={"extension_directory": extensions, "allow_unsigned_extensions": True})
    connection.execute("SET enable_progress_bar = false")
    for line in sys.stdin:
        statement = json.loads(line)
        try:
            start = time.perf_counter_ns()
            rows = connection.execute(statement).fetchall()
            elapsed = time.perf_counter_ns() - start
            reply = json.dumps({"rows": [[text(value) for value in row] for row in rows], "nanoseconds": elapsed})
        except duckdb.Error as error:
            reply = json.dumps({"error": str(error)})
        print(reply, flush=True)


main()
