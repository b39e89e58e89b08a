"""Eight writers in two servers change one table, while the servers are killed and the store fails.

Each statement inserts, updates or deletes whole groups of rows that span all partitions. A writer
keeps, for each of its groups, the states that the replies so far allow: an acknowledged statement
happened once, a refused one not at all, and one whose reply was lost either wholly or not at all.
"""

import itertools
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pymysql
import pytest
from pyiceberg.catalog import load_catalog

import lakes
from peers import databases, stores
from peers.lakesql import Lakesql, Row
from values import assert_same_rows

WRITERS = 8
KILLS = 6
STATEMENTS_PER_KILL = 16
TIME_LIMIT_SECONDS = 240
PARTITIONS = 3
CONNECTION_LOST = (2006, 2013)

State = int | None  # how often a group was updated, or None if it has no rows


def states_in(rows: list[Row]) -> dict[int, State]:
    """Fails unless each group is whole, there once, and updated as one."""
    groups = defaultdict(list)
    for group, part, updates in rows:
        groups[int(group)].append((int(part), int(updates)))
    for group, members in groups.items():
        assert sorted(members) == [(part, members[0][1]) for part in range(PARTITIONS)], f"group {group} is torn"
    return {group: members[0][1] for group, members in groups.items()}


class Writer:
    def __init__(self, number: int, server: Callable[[], Lakesql], done: threading.Event) -> None:
        self.number, self.server, self.done = number, server, done
        self.random = random.Random(number)
        self.allowed: dict[int, set[State]] = {}
        self.outcomes: Counter[str] = Counter()
        self.refusals: list[str] = []

    def run(self) -> None:
        while not self.done.is_set():
            live = [group for group, states in self.allowed.items() if states != {None}]
            action = self.random.choice(["insert", "insert", "delete", "update", "read"]) if live else "insert"
            if action == "insert":
                # Two groups share each file, so deleting one of them takes a delete file.
                groups = [(len(self.allowed) + i) * WRITERS + self.number for i in range(2)]
                self.allowed |= {group: {None} for group in groups}
                rows = ", ".join(f"({group}, {part}, 0)" for group in groups for part in range(PARTITIONS))
                self.change(f"INSERT INTO db.t VALUES {rows}", groups, lambda _: 0)
            elif action == "delete":
                group = self.random.choice(live)
                self.change(f"DELETE FROM db.t WHERE grp = {group}", [group], lambda _: None)
            elif action == "update":
                group = self.random.choice(live)
                statement = f"UPDATE db.t SET updates = updates + 1 WHERE grp = {group}"
                self.change(statement, [group], lambda updates: None if updates is None else updates + 1)
            elif rows_now := self.attempt("SELECT * FROM db.t")[1]:
                self.check(states_in(rows_now))

    def attempt(self, statement: str) -> tuple[str, list[Row]]:
        try:
            session = self.server().connect()
        except pymysql.Error:
            time.sleep(0.2)
            return "unsent", []
        try:
            with session.connection:
                return "acknowledged", session.run(statement)
        except pymysql.Error as error:
            if error.args[0] in CONNECTION_LOST or "unknown whether" in str(error):
                return "unknown", []
            self.refusals.append(str(error))
            return "refused", []

    def change(self, statement: str, groups: list[int], effect: Callable[[State], State]) -> None:
        outcome, _ = self.attempt(statement)
        self.outcomes[outcome] += 1
        for group in groups:
            after = {effect(state) for state in self.allowed[group]}
            if outcome == "acknowledged":
                self.allowed[group] = after
            elif outcome == "unknown":
                self.allowed[group] |= after

    def check(self, states: dict[int, State]) -> None:
        for group, allowed in self.allowed.items():
            assert states.get(group) in allowed, f"group {group} is {states.get(group)}; replies allow {allowed}"


def run_writers(start: Callable[[], Lakesql]) -> list[Writer]:
    """Kills and restarts the two servers in turn, each time after more statements, until a kill has hit one."""
    servers, done = [start(), start()], threading.Event()
    writers = [Writer(n, partial(servers.__getitem__, n % 2), done) for n in range(WRITERS)]
    deadline = time.monotonic() + TIME_LIMIT_SECONDS

    def count(outcome: str) -> int:
        return sum(writer.outcomes[outcome] for writer in writers)

    with ThreadPoolExecutor(WRITERS) as pool:
        running = [pool.submit(writer.run) for writer in writers]
        try:
            for kills in itertools.count():
                if kills >= KILLS and count("unknown") > 0 or any(future.done() for future in running):
                    break
                enough = count("acknowledged") + STATEMENTS_PER_KILL
                while count("acknowledged") < enough and not any(future.done() for future in running):
                    assert time.monotonic() < deadline, f"too little progress: {[w.outcomes for w in writers]}"
                    time.sleep(0.01)
                assert servers[kills % 2].process.poll() is None, "a server died by itself"
                servers[kills % 2].process.kill()
                servers[kills % 2] = start()
        finally:
            done.set()
    for future in running:
        future.result()
    return writers


@pytest.mark.parametrize(("store_kind", "catalog_kind"), [("local", "sqlite"), ("s3", "sqlite"), ("s3", "postgresql")])
def test_every_statement_is_atomic_and_durable(store_kind: str, catalog_kind: str, tmp_path: Path) -> None:
    with ExitStack() as stack:
        (tmp_path / "lake").mkdir()
        sound = stack.enter_context(stores.modelled_s3(tmp_path, "-latency=false"))
        faulty = stack.enter_context(stores.modelled_s3(tmp_path, "-latency=false", "-fault-rate=0.03"))
        warehouse = "s3://lake/warehouse" if store_kind == "s3" else str(tmp_path / "lake")
        if catalog_kind == "postgresql":
            settings = lakes.postgresql_settings(warehouse, stack.enter_context(databases.postgresql()))
        else:
            settings = lakes.sqlite_settings(warehouse, tmp_path / "state")

        def start(store: stores.S3) -> Lakesql:
            return stack.enter_context(Lakesql(*settings.lakesql, env=store.env))

        session = start(sound).connect()
        session.run("CREATE DATABASE db")
        session.run("CREATE TABLE db.t (grp INT, part INT, updates INT) PARTITIONED BY (part)")

        writers = run_writers(lambda: start(faulty))

        outcomes = sum((writer.outcomes for writer in writers), Counter[str]())
        print(outcomes, faulty.faults_injected(), "faults")
        assert faulty.faults_injected() > 0 or store_kind == "local"
        # Nothing but an injected fault may refuse a statement: not a conflict, nor a killed server's leavings.
        assert [text for writer in writers for text in writer.refusals if "injected" not in text] == []

        rows = start(sound).connect().run("SELECT * FROM db.t")
        states = states_in(rows)
        assert states.keys() <= {group for writer in writers for group in writer.allowed}
        for writer in writers:
            writer.check(states)
        catalog = stack.enter_context(load_catalog("lakesql", **settings.pyiceberg, **sound.iceberg_properties))
        assert_same_rows(rows, catalog.load_table("db.t").scan().to_arrow())
