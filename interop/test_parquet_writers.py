"""Files that pyarrow writes, in each of its layouts, give its values and its answers to filters."""

import random
import uuid
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from peers.lakesql import Lakesql, Session
from values import assert_same_rows

ROWS = 3000


def sample() -> pa.Table:
    draw = random.Random(1)

    def column(type_: pa.DataType, value: Callable[[], object]) -> pa.Array:
        null_rate = draw.choice([0, 0.05, 0.7])
        return pa.array([None if draw.random() < null_rate else value() for _ in range(ROWS)], type_)

    def signed(bits: int) -> int:
        return draw.getrandbits(draw.choice([3, bits])) - (1 << (bits - 1))

    def text() -> str:
        return draw.choice(["", "é", "https://example.com/"]) + "ab" * draw.randrange(9) + str(draw.randrange(300))

    def several(value: Callable[[], object]) -> list[object]:
        return [draw.choice([None, value(), value()]) for _ in range(draw.randrange(4))]

    point = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])
    return pa.table(
        {
            "id": pa.array(range(ROWS)),
            "flag": column(pa.bool_(), lambda: draw.random() < 0.5),
            "i16": column(pa.int16(), lambda: signed(16)),
            "i32": column(pa.int32(), lambda: signed(32)),
            "i64": column(pa.int64(), lambda: signed(64)),
            "u8": column(pa.uint8(), lambda: draw.getrandbits(8)),
            "u64": column(pa.uint64(), lambda: draw.getrandbits(64)),
            "f32": column(pa.float32(), draw.random),
            "f64": column(pa.float64(), lambda: draw.gauss(0, 1e9)),
            "price": column(pa.decimal128(9, 2), lambda: Decimal(signed(28)).scaleb(-2)),
            "huge": column(pa.decimal128(38, 10), lambda: Decimal(f"{signed(120)}e-10")),
            "day": column(pa.date32(), lambda: signed(17)),
            "clock": column(pa.time64("us"), lambda: draw.randrange(86_400 * 10**6)),
            "instant": column(pa.timestamp("ms", "UTC"), lambda: signed(43)),
            "moment": column(pa.timestamp("us"), lambda: signed(53)),
            "text": column(pa.string(), text),
            "bytes": column(pa.binary(), lambda: draw.randbytes(draw.randrange(30))),
            "fixed": column(pa.binary(5), lambda: draw.randbytes(5)),
            "uid": column(pa.uuid(), lambda: uuid.UUID(int=draw.getrandbits(128)).bytes),
            "nothing": pa.nulls(ROWS),
            "points": column(pa.list_(point), lambda: several(lambda: {"x": draw.random(), "tags": several(text)})),
            "counts": column(pa.map_(pa.string(), pa.int32()), lambda: {text(): signed(9), "z": None}),
        }
    )


def encoded(**columns: str) -> dict[str, Any]:
    """Options that give each encoding to the columns named, with spaces between them."""
    by_column = {name: encoding.upper() for encoding, names in columns.items() for name in names.split()}
    return {"use_dictionary": False, "column_encoding": by_column}


LAYOUTS: dict[str, dict[str, Any]] = {
    **{codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]},
    "zstd-19": {"compression": "zstd", "compression_level": 19, "use_dictionary": False},
    "zstd-fast": {"compression": "zstd", "compression_level": -5, "use_dictionary": False},
    "page-v2": {"data_page_version": "2.0", "compression": "zstd", "write_page_checksum": True},
    "full-dictionaries": {"dictionary_pagesize_limit": 1000, "write_batch_size": 50},
    "small-pages": {"data_page_size": 300, "write_batch_size": 20, "write_page_index": True, "row_group_size": 1100},
    "no-statistics": {"write_statistics": False, "write_page_index": True, "row_group_size": 500},
    "integer-decimals": {"store_decimal_as_integer": True, "use_compliant_nested_type": False},
    "int96": {"use_deprecated_int96_timestamps": True},
    "deltas": encoded(delta_binary_packed="id i16 i32 i64 u64 day", delta_byte_array="text fixed huge", rle="flag"),
    "streams": encoded(byte_stream_split="i32 i64 f32 f64 price fixed uid", delta_length_byte_array="text bytes"),
}

FILTERS: dict[str, pc.Expression] = {
    "id BETWEEN 1090 AND 1130": (pc.field("id") >= 1090) & (pc.field("id") <= 1130),
    "i32 > 0 AND text >= 'https'": (pc.field("i32") > 0) & (pc.field("text") >= "https"),
    "u8 = 7 OR id = 2999": (pc.field("u8") == 7) | (pc.field("id") == 2999),
    "price IS NULL AND f64 < -1e9": pc.field("price").is_null() & (pc.field("f64") < -1e9),
    "u64 > 18000000000000000000": pc.field("u64") > pa.scalar(18 * 10**18, pa.uint64()),
}


@pytest.fixture(scope="module")
def table() -> pa.Table:
    return sample()


@pytest.fixture(scope="module")
def session(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Session]:
    warehouse = tmp_path_factory.mktemp("warehouse")
    with Lakesql("--warehouse", warehouse, "--allow-path", tmp_path_factory.getbasetemp()) as server:
        yield server.connect()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(session: Session, table: pa.Table, layout: str, tmp_path: Path) -> None:
    file = tmp_path / "sample.parquet"
    pq.write_table(table, file, **LAYOUTS[layout])
    assert_same_rows(session.run(f"SELECT * FROM read_parquet('{file}') ORDER BY id"), table, ordered=True)
    for condition, expression in FILTERS.items():
        got = session.run(f"SELECT * FROM read_parquet('{file}') WHERE {condition} ORDER BY id")
        assert_same_rows(got, table.filter(expression), ordered=True)
