"""Parquet files and Arrow tables."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from emoprobe.data.cells import convert_to_text
from emoprobe.data.formats.parse_errors import convert_parse_errors
from emoprobe.data.table import ABSENT, Row, Table

ARROW_BATCH_ROWS = 4096
PARQUET_GROUP_ROWS = 8192
ARROW_TYPES = {
    str: pa.string(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    list: pa.list_(pa.string()),
    datetime.datetime: pa.timestamp("us"),
}


def read_parquet(path: Path, name: str) -> Table:
    """Open a Parquet file for streaming.

    Args:
        path: Path of the file.
        name: Name of the file in messages.

    Returns:
        The table.

    Raises:
        UserError: If the file is not Parquet.
    """

    def iter_batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield from file.iter_batches(ARROW_BATCH_ROWS, use_threads=False)

    with convert_parse_errors(name, "a Parquet file"):
        return build_arrow_table(
            name, pq.read_schema(path), pq.read_metadata(path).num_rows, iter_batches
        )


def build_arrow_table(
    name: str,
    schema: pa.Schema,
    row_count: int,
    iter_batches: Callable[[], Iterator[pa.RecordBatch]],
) -> Table:
    """Wrap Arrow record batches.

    Args:
        name: Name of the source in messages.
        schema: Schema of the batches.
        row_count: Total number of rows.
        iter_batches: Returns a new iterator of batches.

    Returns:
        The table.
    """

    def iter_batch_rows(batch: pa.RecordBatch) -> Iterator[Row]:
        return map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))

    def iter_numbered_rows() -> Iterator[tuple[int, Row]]:
        return enumerate(chain.from_iterable(map(iter_batch_rows, iter_batches())), 1)

    return Table(name, schema.names, row_count, iter_numbered_rows, "row", schema.types)


def infer_arrow_types(table: Table) -> list[pa.DataType]:
    """Infer column types. A column with mixed types becomes a string column.

    Args:
        table: Input table.

    Returns:
        One Arrow type per column.
    """
    column_types: list[set[type]] = [set() for _ in table.columns]
    for row in table.iter_rows():
        for kinds, cell in zip(column_types, row, strict=True):
            if cell is not None and cell is not ABSENT:
                kinds.add(_infer_cell_type(cell))
    common_types = [
        float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
        for kinds in column_types
    ]
    return [ARROW_TYPES.get(kind, pa.string()) for kind in common_types]


def _infer_cell_type(cell: Any) -> type:
    if isinstance(cell, list) and cell != list(map(convert_to_text, cell)):
        return str
    return str if isinstance(cell, int) and abs(cell) > 2**53 else type(cell)


def write_parquet(path: Path, schema: pa.Schema, rows: Iterator[Row]) -> None:
    """Write rows in groups of `PARQUET_GROUP_ROWS`.

    Args:
        path: Path of the file.
        schema: Column names and types.
        rows: Rows to write.
    """
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, PARQUET_GROUP_ROWS)):
            columns = map(_build_arrow_column, zip(*group, strict=True), schema.types)
            writer.write_batch(pa.record_batch(list(columns), schema=schema))


def _build_arrow_column(cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    values = [None if cell is ABSENT else cell for cell in cells]
    if kind == pa.string():
        values = [None if value is None else convert_to_text(value) for value in values]
    return pa.array(values, kind)
