"""CSV, TSV and plain text files."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

from emoprobe.data.cells import convert_to_text, is_formula
from emoprobe.data.formats.grid import build_grid_table, has_content
from emoprobe.data.formats.header import AmbiguousHeaderError, detect_header, is_id
from emoprobe.data.formats.text_file import TextFile
from emoprobe.data.headings import count_words, is_sentence
from emoprobe.data.table import SAMPLE_ROWS, ReadOptions, Row, Table
from emoprobe.errors import UserError

SEPARATORS = ("\t", ";", ",", "|")
NO_SEPARATOR = "\ud800"  # decoded text never holds a lone surrogate
MIN_MATCHING_ROW_SHARE = 0.9

# With the default limit, one very long field would fail the whole file.
csv.field_size_limit(2**31 - 1)


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    """Read a delimited file, detecting its separator and quoting.

    Args:
        file: Input file.
        options: Read options.

    Returns:
        The table.

    Raises:
        UserError: If the file is empty or malformed.
    """
    separator = _detect_separator(file, options)
    # In a file typed as "id, text", the space belongs to the separator.
    is_padded = separator != NO_SEPARATOR and _has_padded_fields(file, separator)

    def read_grid(quoted: bool) -> Table:
        return build_grid_table(
            file.name,
            lambda: _iter_records(file, separator, quoted, is_padded=is_padded),
            options,
            "line",
        )

    # Tab-separated files and single columns are often written with no quoting at all. There, a
    # leading quote mark makes quoted parsing fail, or merges the following lines into one field.
    unquoted = None
    if separator in ("\t", NO_SEPARATOR):
        with suppress(UserError):
            unquoted = read_grid(quoted=False)
    try:
        table = read_grid(quoted=True)
    except UserError as error:
        if unquoted is None or isinstance(error.__cause__, AmbiguousHeaderError):
            raise
        table = unquoted.add_warning(
            "read quote marks as text, because they do not pair up as in CSV"
        )
    has_merged_lines = unquoted is not None and unquoted.row_count > table.row_count
    if separator == NO_SEPARATOR:
        return table.add_warning(
            "quoted texts span several lines. For one per line, pass --format txt"
            * has_merged_lines
        ).add_warning(_describe_blank_lines(file))
    # Adjacent quoted fields show that the quote marks are syntax.
    if unquoted and has_merged_lines and not any('"\t"' in line for line in file.iter_lines()):
        return unquoted
    if sum(1 for _ in file.iter_lines()) == table.row_count + options.header:
        return table  # no field spans lines, which saves parsing the file again
    return table.add_warning(_describe_merged_records(table, separator))


def _has_padded_fields(file: TextFile, separator: str) -> bool:
    """Test whether a space follows every separator before an unquoted field, in the first lines."""
    lines = islice((line for line in file.iter_lines() if separator in line), 3)
    unpadded = re.compile(f'{re.escape(separator)}[^ "\\r\\n]')
    sample = [re.sub('"[^"]*"', '""', line) for line in lines]
    return any(f"{separator} " in line for line in sample) and not any(map(unpadded.search, sample))


def _describe_merged_records(table: Table, separator: str) -> str:
    """Return a warning if stray quote marks may have joined several records into one."""
    field_break = re.compile(f"{re.escape(separator)}(?! )")  # in prose, a space follows
    for number, row in table.iter_numbered_rows():
        lines = separator.join(row).splitlines()
        if len(lines) > 1 and all(len(field_break.split(line)) == len(row) for line in lines):
            return (
                f"a quoted field from line {number} spans {len(lines)} lines that look like "
                'records, and was read as one text. If they are records, remove the stray "'
            )
    return ""


def _describe_blank_lines(file: TextFile) -> str:
    """Return a warning about blank lines, which in a single column may be missing values."""
    filled = bytes(
        bool(row) for _, row in _iter_records(file, NO_SEPARATOR, quoted=True, strict=False)
    )
    count = filled.strip(b"\0").count(0)
    return f"skipped {count} blank lines, so the output will not line up with it" if count else ""


def read_lines(file: TextFile, options: ReadOptions) -> Table:
    """Read one text per line, unless `options` or a header indicate a delimited table.

    Args:
        file: Input file.
        options: Read options.

    Returns:
        The table.
    """
    if (
        options.text_column is not None
        or options.header_row is not None
        or _detect_separator(file, options, named_only=True) in SEPARATORS
    ):
        return read_delimited(file, options)

    def iter_records() -> Iterator[tuple[int, Row]]:
        return _iter_records(file, NO_SEPARATOR, quoted=False)

    first_line = next((row[0] for _, row in iter_records() if row), "")
    header = options.header and first_line.strip().casefold() == "text"
    table = build_grid_table(file.name, iter_records, replace(options, header=header), "line")
    return table.add_warning(_describe_blank_lines(file))


def _iter_records(
    file: TextFile, separator: str, quoted: bool, strict: bool = True, is_padded: bool = False
) -> Iterator[tuple[int, Row]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    last_line = ""
    reader = csv.reader(
        ((last_line := each) for each in file.iter_lines()),
        delimiter=separator,
        quoting=quoting,
        strict=strict,
        skipinitialspace=is_padded,
    )
    line = 1
    try:
        for row in reader:
            yield line, row if last_line.strip() else []  # unlike a quoted blank, which is a value
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{file.name}, line {line}: a field opens with " and is not closed properly ({error}). '
            'Inside a quoted field, write a quote mark twice: "".'
        ) from error


def _detect_separator(file: TextFile, options: ReadOptions, named_only: bool = False) -> str:
    """Return the separator that scores highest on the first rows."""
    best, best_evidence = NO_SEPARATOR, (False, 0.0, 0)
    for separator in SEPARATORS:
        records = _iter_records(file, separator, quoted=True, strict=False)
        grid = (row for number, row in records if number >= (options.header_row or 0))
        rows = list(islice(filter(has_content, grid), SAMPLE_ROWS))
        evidence = _score_separator(rows, separator, options) if rows else None
        if evidence and evidence > best_evidence and (evidence[0] or not named_only):
            best, best_evidence = separator, evidence
    return best


def _score_separator(
    rows: list[Row], separator: str, options: ReadOptions
) -> tuple[bool, float, int] | None:
    """Return whether the header names a text column, the share of matching rows, and the width."""
    header_index, body_index = _find_header_range(rows, options)
    header = rows[header_index]
    matching_share = sum(len(row) == len(header) for row in rows[header_index:]) / len(
        rows[header_index:]
    )
    is_regular = matching_share >= MIN_MATCHING_ROW_SHARE
    has_text_header = options.header and any(map(options.is_text_header, header))
    # A space after the separator indicates prose, unless the first column holds ids.
    has_spaces = separator != "\t" and all(cell.startswith(" ") for cell in header[1:])
    body = rows[body_index:]
    has_ids = (
        is_regular and bool(body) and all(is_id(row[0]) and not count_words(row[0]) for row in body)
    )
    if has_spaces and not has_ids:
        single_words = all(len(cell.split()) == 1 for cell in header)
        is_table = has_text_header and single_words and (is_regular or header_index == 0)
    else:
        # A ragged table must be detected as a table, so that its malformed row is reported.
        is_split = sum(len(row) > 1 for row in body) >= MIN_MATCHING_ROW_SHARE * len(body)
        is_ragged = is_split or (matching_share >= 0.5 and not is_sentence(header[0]))
        is_table = has_text_header or is_regular or is_ragged
    return (has_text_header, matching_share, len(header)) if is_table and len(header) > 1 else None


def _find_header_range(rows: list[Row], options: ReadOptions) -> tuple[int, int]:
    try:
        header = detect_header(rows, options, 0 if options.header_row else None)
    except AmbiguousHeaderError as error:
        return error.args[0], error.args[0] + 1
    return header.start_index, max(header.end_index, 1)


def write_delimited(path: Path, rows: Iterable[Row], separator: str, escape: bool) -> int:
    """Write rows as UTF-8.

    Args:
        path: Path of the file.
        rows: The header, then the data rows.
        separator: Field delimiter.
        escape: Prefix formulas with an apostrophe.

    Returns:
        The number of escaped cells.
    """
    escaped = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        quoting_writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        for row in rows:
            cells = list(row)
            for index, cell in enumerate(row):
                if type(cell) is float and isfinite(cell):  # never a formula, and `csv` formats it
                    continue
                cells[index] = cell = convert_to_text(cell)
                if escape and not cell[:1].isalnum() and is_formula(cell):
                    cells[index] = f"'{cell}"
                    escaped += 1
            # Partly quoted, such a row could also parse as several rows of an unquoted file.
            is_ambiguous = separator == "\t" and any("\t" in str(cell) for cell in cells)
            (quoting_writer if is_ambiguous else writer).writerow(cells)
    return escaped
