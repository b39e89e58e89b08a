"""`DataFusion FOLDER...` and `chdb FOLDER...` answer as duckdb_peer.py does. `rewrite FROM TO ROWS` runs pyarrow."""

import json
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TIME_LIMIT_SECONDS = 20
MEMORY_LIMIT_BYTES = 8 << 30

Engine = Callable[[str], pa.Table]


def rewrite(source: str, target: str, group_rows: str) -> None:
    file = pq.ParquetFile(source)
    with pq.ParquetWriter(target, file.schema_arrow) as writer:
        for batch in file.iter_batches(int(group_rows)):
            writer.write_batch(batch, row_group_size=int(group_rows))


def give_up(*_: object) -> None:
    raise TimeoutError(f"over {TIME_LIMIT_SECONDS} s")


def start_datafusion(folders: list[Path]) -> Engine:
    import datafusion

    config = datafusion.SessionConfig().set("datafusion.sql_parser.default_null_ordering", "nulls_min")
    context = datafusion.SessionContext(config)
    for folder in folders:
        context.register_parquet(folder.name, str(folder))
    signal.signal(signal.SIGALRM, give_up)

    def run(statement: str) -> pa.Table:
        signal.alarm(TIME_LIMIT_SECONDS)
        try:
            return context.sql(statement).to_arrow_table()
        finally:
            signal.alarm(0)

    return run


def start_chdb(folders: list[Path]) -> Engine:
    import chdb.session

    session = chdb.session.Session()
    session.query(f"SET max_execution_time = {TIME_LIMIT_SECONDS}, max_memory_usage = {MEMORY_LIMIT_BYTES}")
    # These make ClickHouse follow standard SQL.
    session.query(
        "SET join_use_nulls = 1, group_by_use_nulls = 1, aggregate_functions_null_for_empty = 1, "
        "cast_keep_nullable = 1, joined_subquery_requires_alias = 0, union_default_mode = 'DISTINCT', "
        "intersect_default_mode = 'DISTINCT', except_default_mode = 'DISTINCT'"
    )
    session.query("SET use_query_condition_cache = 0, use_cache_for_count_from_files = 0, session_timezone = 'UTC'")
    for folder in folders:
        files = str(folder / "*.parquet").replace("\\", "\\\\").replace("'", "\\'")
        session.query(f"CREATE TABLE {folder.name} ENGINE = File(Parquet, '{files}')")
    return lambda statement: session.query(statement, "ArrowTable")


def text(value: object) -> str:
    if value is None:
        return "NULL"
    return f"{value:.16e}" if isinstance(value, float) else str(value).removesuffix("+00:00")


def serve(run: Engine) -> None:
    for line in sys.stdin:
        try:
            start = time.perf_counter_ns()
            table = run(json.loads(line))
            elapsed = time.perf_counter_ns() - start
            rows = zip(*(map(text, column.to_pylist()) for column in table.columns), strict=True)
            reply = json.dumps({"rows": list(rows), "nanoseconds": elapsed})
        except Exception as error:  # DataFusion raises nothing narrower.
            reply = json.dumps({"error": str(error)})
        print(reply, flush=True)


def main(command: str, *arguments: str) -> None:
    if command == "rewrite":
        rewrite(*arguments)
    else:
        start = {"DataFusion": start_datafusion, "chdb": start_chdb}[command]
        serve(start([Path(folder) for folder in arguments]))


main(*sys.argv[1:])
