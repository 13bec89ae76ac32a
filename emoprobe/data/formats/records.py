"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from emoprobe.data.cells import serialize_json
from emoprobe.data.formats.text_file import TextFile
from emoprobe.data.table import ABSENT, Row, Table
from emoprobe.errors import UserError


def read_json_lines(file: TextFile) -> Table:
    """Read one JSON record or string per line, or a JSON list with the extension `.jsonl`.

    Args:
        file: Input file.

    Returns:
        The table.
    """
    if next(filter(str.strip, file.iter_lines()), "").lstrip().startswith("["):
        return read_json(file)

    def iter_records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(file.iter_lines(), 1):
            if line.strip():
                yield number, _parse_json(line.rstrip(), file.name, number)

    return _build_record_table(file.name, iter_records, "line")


def read_json(file: TextFile) -> Table:
    """Read a JSON list, or JSON Lines with the extension `.json`.

    Args:
        file: Input file.

    Returns:
        The table.

    Raises:
        UserError: If the document is malformed or is not a list.
    """
    lines = file.iter_lines()
    first_content = next((line for line in lines if line.strip()), "").strip()
    # `datasets` and many other tools save JSON Lines under the name .json.
    if first_content.startswith("{") and first_content.endswith("}") and any(map(str.strip, lines)):
        return read_json_lines(file)
    document = _parse_json("".join(file.iter_lines()), file.name, 1) if first_content else []
    if not isinstance(document, list):
        raise UserError(f'{file.name} must hold a list of records, such as [{{"text": "…"}}].')
    return _build_record_table(file.name, lambda: enumerate(document, 1), "record")


def _parse_json(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{name}, line {line}: broken JSON ({error.msg}).") from error
    except (ValueError, RecursionError) as error:  # too many digits, or nested too deeply
        raise UserError(f"{name}, line {first_line}: unsupported JSON ({error}).") from error


def _build_record_table(
    name: str, parsed: Callable[[], Iterator[tuple[int, Any]]], unit: str
) -> Table:
    def iter_records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, record in parsed():
            if isinstance(record, list):
                raise UserError(
                    f"{name}, {unit} {number}: expected a record or a text, not a list."
                )
            yield number, record if isinstance(record, dict) else {"text": record}

    columns: dict[str, Any] = {}
    row_count = 0
    for _, record in iter_records():
        columns |= record
        row_count += 1
    if not columns:
        raise UserError(f"{name} is empty.")

    def iter_numbered_rows() -> Iterator[tuple[int, Row]]:
        for number, record in iter_records():
            yield number, [record.get(column, ABSENT) for column in columns]

    return Table(name, list(columns), row_count, iter_numbered_rows, unit)


def write_json(path: Path, columns: list[str], rows: Iterable[Row], as_list: bool) -> None:
    """Write one JSON object per row.

    Args:
        path: Path of the file.
        columns: Column names.
        rows: Rows to write.
        as_list: True writes a JSON list, and False writes JSON Lines.
    """
    prefix, separator, suffix = ("[\n", ",\n", "\n]\n") if as_list else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(prefix)
        for number, row in enumerate(rows):
            cells = (None if cell != cell else cell for cell in row)  # JSON has no NaN
            record = {k: v for k, v in zip(columns, cells, strict=True) if v is not ABSENT}
            file.write((separator if number else "") + serialize_json(record))
        file.write(suffix)
