"""Reading and writing tables: dispatch on the file format."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from emoprobe.data.formats import TRANSCRIPT_FORMATS, infer_format
from emoprobe.data.formats.delimited import read_delimited, read_lines, write_delimited
from emoprobe.data.formats.documents import read_directory, read_documents
from emoprobe.data.formats.parse_errors import convert_parse_errors
from emoprobe.data.formats.records import read_json, read_json_lines, write_json
from emoprobe.data.formats.text_file import TextFile
from emoprobe.data.formats.xlsx_writer import check_workbook_limits, write_workbook
from emoprobe.data.table import ReadOptions, Row, Table
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)
_TEXT_READERS: dict[str, Callable[[TextFile, ReadOptions], Table]] = {
    "txt": read_lines,
    "json": lambda file, _: read_json(file),
    "jsonl": lambda file, _: read_json_lines(file),
}
# Each has a function `read_<format>` in this module of `formats`, which is imported on first use.
_BINARY_READERS = {
    "xlsx": ("xlsx_reader", "an xlsx workbook"),
    "xls": ("xls", "an xls workbook"),
    "ods": ("ods", "an ods workbook"),
    "sav": ("statistical", "an SPSS file"),
    "dta": ("statistical", "a Stata file"),
}
COLLISION_PREFIX = "emoprobe_"


def read_table(path: str | Path, options: ReadOptions | None = None, name: str = "") -> Table:
    """Open and validate a whole table, so that a malformed last line fails before any scoring.

    Args:
        path: Path of a file, or of a directory of documents.
        options: Read options.
        name: Name of the file in messages. Defaults to `path`.

    Returns:
        The table.

    Raises:
        UserError: If the file is missing or malformed.
    """
    path, options, name = Path(path), options or ReadOptions(), name or str(path)
    if path.is_dir():
        table = read_directory(path, name, options)
    elif path.is_file():
        table = _read_format(path, name, options.format or infer_format(path, "--format"), options)
    else:
        raise UserError(f"{name} is not a file." if path.exists() else f"{name} does not exist.")
    for warning in table.warning_messages:
        logger.warning("%s: %s.", name, warning)
    return table


def _read_format(path: Path, name: str, file_format: str, options: ReadOptions) -> Table:
    if file_format in _BINARY_READERS:
        module, description = _BINARY_READERS[file_format]
        read = getattr(import_module(f"emoprobe.data.formats.{module}"), f"read_{file_format}")
        with convert_parse_errors(name, description):
            return read(path, name, options)
    if file_format == "parquet":
        from emoprobe.data.formats.arrow import read_parquet  # pyarrow is large to import

        return read_parquet(path, name)
    if file_format in ("docx", *TRANSCRIPT_FORMATS):
        return read_documents([(path, Path(name).name, file_format)], name, options)

    file = TextFile(path, name, options.encoding)
    return _TEXT_READERS.get(file_format, read_delimited)(file, options).add_warning(file.warning)


def deduplicate_column_names(existing_names: Sequence[str], new_names: Iterable[str]) -> list[str]:
    """Prefix each new name with `COLLISION_PREFIX` until it is unique, ignoring case.

    Args:
        existing_names: The input's column names.
        new_names: Names of the added columns.

    Returns:
        One unique name per element of `new_names`.
    """
    used, names = set(map(normalize_name, existing_names)), []
    for name in new_names:
        while normalize_name(name) in used:
            name = COLLISION_PREFIX + name
        used.add(normalize_name(name))
        names.append(name)
    return names


def check_output(table: Table, file_format: str, added_column_count: int) -> None:
    """Check, before scoring, that a format can represent a table.

    Args:
        table: Input table.
        file_format: One of `OUTPUT_FORMATS`.
        added_column_count: Number of result columns.

    Raises:
        UserError: If the table exceeds the format's limits, or the format would reveal hidden
            rows or columns.
    """
    if file_format == "xlsx":
        check_workbook_limits(table, added_column_count)
    elif table.hidden_columns or table.hidden_row_count:
        names = [table.columns[index] for index in sorted(table.hidden_columns)]
        parts = [f"{table.hidden_row_count:,} of its rows"] if table.hidden_row_count else []
        raise UserError(
            f"{table.name} hides {' and '.join(parts + [f'the column {n!r}' for n in names])}, "
            f"which {file_format} output would reveal. Write .xlsx to keep them hidden, or pass "
            "--hidden skip to leave them out, or --hidden include to show them."
        )


def write_table(
    path: Path,
    file_format: str,
    table: Table,
    added: dict[str, type],
    rows: Iterable[Row],
    escape_formulas: bool = True,
) -> int:
    """Write a table with added columns, preserving every input value.

    Args:
        path: Path of the file.
        file_format: One of `OUTPUT_FORMATS`.
        table: Gives the input columns and their types.
        added: Type of each added column, by name.
        rows: The input cells followed by the added cells, as `append_cells` joins them.
        escape_formulas: In CSV and TSV, prefix formulas with an apostrophe.

    Returns:
        The number of escaped cells.
    """
    columns = [*table.columns, *added]
    if file_format == "parquet":
        import pyarrow as pa

        from emoprobe.data.formats.arrow import ARROW_TYPES, infer_arrow_types, write_parquet

        types = [
            *(table.arrow_types or infer_arrow_types(table)),
            *map(ARROW_TYPES.get, added.values()),
        ]
        write_parquet(
            path, pa.schema(zip(_make_names_unique(columns), types, strict=True)), iter(rows)
        )
    elif file_format in ("json", "jsonl"):
        write_json(path, _make_names_unique(columns), rows, as_list=file_format == "json")
    elif file_format == "xlsx":
        write_workbook(path, columns, _join_list_cells(rows, columns, added), table.hidden_columns)
    else:
        grid = chain([columns], _join_list_cells(rows, columns, added))
        return write_delimited(path, grid, "," if file_format == "csv" else "\t", escape_formulas)
    return 0


def write_frame(path: Path, frame: "pd.DataFrame") -> None:
    """Write a DataFrame as CSV. Formulas are escaped, because labels are user input.

    Args:
        path: Path of the file.
        frame: Its floats are rounded to four decimals.
    """
    rows = frame.round(4).itertuples(index=False, name=None)
    write_delimited(path, chain([list(frame.columns)], map(list, rows)), ",", escape=True)


def _join_list_cells(
    rows: Iterable[Row], columns: list[str], added: dict[str, type]
) -> Iterator[Row]:
    indices = [columns.index(name) for name, kind in added.items() if kind is list]
    for row in rows:
        for index in indices:
            row[index] = "; ".join(row[index] or [])
        yield row


def _make_names_unique(columns: list[str]) -> list[str]:
    """Append underscores to repeated names, which JSON and Parquet cannot represent."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names
