"""The logic that all spreadsheet formats share: sheet choice, merged cells and hidden cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from emoprobe.data.formats.grid import build_grid_table
from emoprobe.data.table import HiddenRow, ReadOptions, Row, Table, is_blank
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

MAX_NOTES_ROWS = 20
_NOTES_TITLE = re.compile(r"notes?|read ?me|about|info(rmation)?|instructions|cover|contents")


@dataclass
class Sheet:
    """The content of one sheet. All indices start at 0, for the cell A1.

    Attributes:
        rows: Cell values, with None for a blank. Rows may differ in length.
        hidden_rows: Indices of hidden or filtered-out rows.
        hidden_columns: Indices of hidden columns.
        merged_ranges: The row indices and the first column index of each merged range.
        uncomputed_cells: References, such as `C2`, of formulas that have no cached value.
    """

    rows: list[Row] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged_ranges: list[tuple[range, int]] = field(default_factory=list)
    uncomputed_cells: list[str] = field(default_factory=list)

    def count_filled_rows(self) -> int:
        """Count the rows that have a value.

        Returns:
            The row count.
        """
        return sum(not all(map(is_blank, row)) for row in self.rows)


@dataclass(frozen=True)
class SheetEntry:
    """A sheet that is parsed on demand, by calling `parse`."""

    title: str
    is_visible: bool
    parse: Callable[[], Sheet]


def format_padded_integer(value: Any, number_format: str) -> Any:
    """Keep the leading zeros that a number format shows.

    Args:
        value: A cell value of any type.
        number_format: The cell's number format.

    Returns:
        A string such as `007` for an integer with the format `000`, otherwise `value`.
    """
    is_padded = type(value) is int and re.fullmatch("00+", number_format)
    return str(value).zfill(len(number_format)) if is_padded else value


def build_sheet_table(name: str, entries: Sequence[SheetEntry], options: ReadOptions) -> Table:
    """Choose a workbook's sheet, and convert it to a table.

    Args:
        name: Name of the file in messages.
        entries: The workbook's sheets.
        options: Read options.

    Returns:
        The table.

    Raises:
        UserError: If the choice of sheet is ambiguous, or a formula has no cached value.
    """
    sheet, warning = _choose_sheet(name, entries, options.sheet)
    if sheet.uncomputed_cells:
        raise UserError(
            f"{name}, cell {sheet.uncomputed_cells[0]}: this formula has no cached value "
            f"({len(sheet.uncomputed_cells):,} in all). Recalculate the workbook in a spreadsheet "
            "program and save it. If the cell is a text that starts with =, store it as text."
        )
    filled = [
        (index, [i for i, cell in enumerate(row) if not is_blank(cell)])
        for index, row in enumerate(sheet.rows)
        if not all(map(is_blank, row))
    ]
    if not filled:
        raise UserError(f"{name} is empty.")
    # Without a header, the column numbers are those of the sheet.
    start = min(indices[0] for _, indices in filled) if options.header else 0
    end = max(indices[-1] for _, indices in filled) + 1
    # In a single-column sheet, an empty cell between two rows is a missing value.
    grid = {
        index: (sheet.rows[index] + [None] * end)[start:end]
        for index in range(filled[0][0], filled[-1][0] + 1)
    }
    for indices, column in sheet.merged_ranges:
        if indices[0] in grid and start <= column < end:
            for index in range(indices[0] + 1, min(indices.stop, filled[-1][0] + 1)):
                grid[index][column - start] = grid[indices[0]][column - start]
    table = build_grid_table(
        name, lambda: ((index + 1, row) for index, row in grid.items()), options, "row"
    ).add_warning(warning)
    if options.hidden == "include":
        return table
    hidden_columns = [i for i in range(len(table.columns)) if i + start in sheet.hidden_columns]
    return _apply_hidden_cells(table, sheet.hidden_rows, hidden_columns, options.hidden == "skip")


def _choose_sheet(name: str, entries: Sequence[SheetEntry], title: str | None) -> tuple[Sheet, str]:
    """Return the named sheet or the only visible one with data, and a warning or ""."""
    titles = ", ".join(repr(e.title) + ("" if e.is_visible else " (hidden)") for e in entries)
    advice = f"has the sheets {titles}. Choose one with --sheet."
    if title is not None:
        for entry in entries:
            if normalize_name(entry.title) == normalize_name(title):
                return entry.parse(), ""
        raise UserError(f"{name} {advice}")
    visible = ((entry.title, entry.parse()) for entry in entries if entry.is_visible)
    filled = {t: s for t, s in visible if s.uncomputed_cells or s.count_filled_rows()}
    if not filled and not all(entry.is_visible for entry in entries):
        raise UserError(f"No visible sheet of {name} has data. It {advice}")
    if len(filled) < 2:
        return next(iter(filled.values()), Sheet()), ""
    data_titles = [
        each
        for each, sheet in filled.items()
        if not _NOTES_TITLE.fullmatch(normalize_name(each))
        or sheet.count_filled_rows() > MAX_NOTES_ROWS
    ]
    if len(data_titles) != 1:
        raise UserError(f"{name} {advice}")
    return filled[data_titles[0]], f"read the sheet {data_titles[0]!r}. For another, pass --sheet"


def _apply_hidden_cells(
    table: Table, hidden_rows: set[int], hidden_columns: list[int], skip: bool
) -> Table:
    """Mark the hidden rows and columns, or with `skip` remove them."""
    records = [
        (number, HiddenRow(row) if number - 1 in hidden_rows else row)
        for number, row in table.iter_numbered_rows()
    ]
    hidden_row_count = sum(isinstance(row, HiddenRow) for _, row in records)
    if not (skip and (hidden_row_count or hidden_columns)):
        return replace(
            table,
            iter_numbered_rows=lambda: iter(records),
            hidden_columns=frozenset(hidden_columns),
            hidden_row_count=hidden_row_count,
        )
    visible = [record for record in records if not isinstance(record[1], HiddenRow)]
    return (
        replace(table, row_count=len(visible), iter_numbered_rows=lambda: iter(visible))
        .select_columns([i for i in range(len(table.columns)) if i not in hidden_columns])
        .add_warning(f"skipped {hidden_row_count:,} hidden rows and {len(hidden_columns)} columns")
    )
