"""Conversion of a grid of cells, such as a CSV file or a sheet, to a table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from emoprobe.data.cells import convert_to_text
from emoprobe.data.formats.header import AmbiguousHeaderError, detect_header, is_number_or_date
from emoprobe.data.formats.survey_exports import Header
from emoprobe.data.table import SAMPLE_ROWS, ReadOptions, Row, Table, is_blank
from emoprobe.errors import UserError

_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


def has_content(row: Row) -> bool:
    """Test whether a row is a record. A single empty cell is an empty response.

    Args:
        row: Cells of one row.

    Returns:
        False for a blank line, or for several cells that are all blank.
    """
    return len(row) == 1 or not all(map(is_blank, row))


def build_grid_table(
    name: str, grid: Callable[[], Iterator[tuple[int, Row]]], options: ReadOptions, unit: str
) -> Table:
    """Detect the header, and check the width of every row.

    Args:
        name: Name of the file in messages.
        grid: Returns a new iterator of (number, row) pairs.
        options: Read options.
        unit: What the numbers count: `line` or `row`.

    Returns:
        The table, without a totals row or trailing columns that have no name and no values.

    Raises:
        UserError: If the grid is empty, the header is ambiguous, or a row does not match it.
    """

    def iter_records() -> Iterator[tuple[int, Row]]:
        return (record for record in grid() if has_content(record[1]))

    header = _read_header(name, iter_records(), options, unit)
    width = len(header.columns)

    def iter_numbered_rows() -> Iterator[tuple[int, Row]]:
        for number, row in islice(iter_records(), header.end_index, None):
            if len(row) == width:
                yield number, row
            elif len(row) > width and all(map(is_blank, row[width:])):
                yield number, row[:width]
            elif not all(map(is_blank, row)):
                raise UserError(
                    f"{name}, {unit} {number}: this row has {len(row)} fields, and the table has "
                    f"{width} columns. Look for a missing or an unquoted separator."
                )

    row_count, last_row = 0, Row()
    used_width = max((i + 1 for i, column in enumerate(header.columns) if column), default=1)
    for _, last_row in iter_numbered_rows():
        row_count += 1
        while not all(map(is_blank, last_row[used_width:])):
            used_width += 1
    table = Table(name, header.columns, row_count, iter_numbered_rows, unit)
    table = replace(table, questions=header.questions).add_warning(header.warning)
    if row_count > 1 and _is_totals_row(last_row):
        table = replace(
            table,
            row_count=row_count - 1,
            iter_numbered_rows=lambda: islice(iter_numbered_rows(), row_count - 1),
        ).add_warning(f"skipped the last {unit}, which holds totals")
    return table.select_columns(range(used_width)) if used_width < width else table


def _read_header(
    name: str, records: Iterator[tuple[int, Row]], options: ReadOptions, unit: str
) -> Header:
    sample = list(islice(records, SAMPLE_ROWS))
    numbers, rows = [number for number, _ in sample], [row for _, row in sample]
    if not rows:
        raise UserError(f"{name} is empty.")
    if options.header_row is not None and options.header_row not in numbers:
        raise UserError(
            f"--header-row must be a non-blank {unit} of {name} from {numbers[0]} to "
            f"{numbers[-1]}, got {options.header_row}."
        )
    index = None if options.header_row is None else numbers.index(options.header_row)
    try:
        return detect_header(rows, options, index)
    except AmbiguousHeaderError as error:
        choices = ", or ".join(
            f"--header-row {numbers[i]} for {', '.join(map(convert_to_text, rows[i]))[:60]!r}"
            for i in error.args
        )
        raise UserError(
            f"It is not clear which {unit} of {name} is the header. Pass {choices}, "
            f"or --no-header if every {unit} is data."
        ) from error


def _is_totals_row(row: Row) -> bool:
    values = [cell for cell in row[1:] if not is_blank(cell)]
    return (
        bool(_TOTAL.fullmatch(str(row[0])))
        and 0 < len(values) < len(row) - 1
        and all(map(is_number_or_date, values))
    )
