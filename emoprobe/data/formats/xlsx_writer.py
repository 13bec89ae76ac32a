"""Writing xlsx workbooks."""

import datetime
import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import xlsxwriter

from emoprobe.data.cells import convert_to_text
from emoprobe.data.table import HiddenRow, Row, Table
from emoprobe.errors import UserError

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_EXACT_INTEGER = 10**15
DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
}


def check_workbook_limits(table: Table, added_columns: int) -> None:
    """Check, before scoring, that the output fits Excel's limits.

    Args:
        table: Input table.
        added_columns: Number of result columns.

    Raises:
        UserError: If there are too many rows or columns, or a cell is too long.
    """
    advice = "Write CSV or Parquet instead."
    if table.row_count > MAX_ROWS or len(table.columns) + added_columns > MAX_COLUMNS:
        raise UserError(
            f"An xlsx sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. {advice}"
        )
    for number, row in table.iter_numbered_rows():
        if any(len(convert_to_text(cell)) > MAX_CELL_CHARACTERS for cell in row):
            raise UserError(
                f"{table.format_location(number)}: an xlsx cell holds at most "
                f"{MAX_CELL_CHARACTERS:,} characters. {advice}"
            )


def write_workbook(
    path: Path, columns: list[str], rows: Iterable[Row], hidden_columns: Iterable[int]
) -> None:
    """Write one sheet in constant memory. Strings are never written as formulas.

    Args:
        path: Path of the file.
        columns: Column names.
        rows: Rows to write. A `HiddenRow` is hidden.
        hidden_columns: Indices of the columns to hide.

    Raises:
        OSError: If the file cannot be written.
    """
    with path.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        dates = {kind: book.add_format({"num_format": f}) for kind, f in DATE_FORMATS.items()}
        for index in hidden_columns:
            sheet.set_column(index, index, options={"hidden": True})
        for r, row in enumerate(chain([columns], rows)):
            if isinstance(row, HiddenRow):
                sheet.set_row(r, options={"hidden": True})
            for c, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(r, c, cell)
                elif _is_exact_in_excel(cell):
                    sheet.write_number(r, c, cell)
                elif type(cell) in dates and getattr(cell, "tzinfo", None) is None:
                    sheet.write_datetime(r, c, cell, dates[type(cell)])
                elif text := convert_to_text(cell):
                    sheet.write_string(r, c, text)  # never a formula or a link
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error  # the OSError behind it, such as a full disk


def _is_exact_in_excel(cell: Any) -> bool:
    if isinstance(cell, int):
        return abs(cell) < MAX_EXACT_INTEGER
    return isinstance(cell, float) and math.isfinite(cell)
