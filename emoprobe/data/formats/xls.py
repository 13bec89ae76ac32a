"""Reading Excel 97-2003 workbooks."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import xlrd

from emoprobe.data.cells import convert_whole_float
from emoprobe.data.formats.sheets import Sheet, SheetEntry, build_sheet_table, format_padded_integer
from emoprobe.data.table import ReadOptions, Table


def read_xls(path: Path, name: str, options: ReadOptions) -> Table:
    """Read the cached values of one sheet.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        options: Read options.

    Returns:
        The table.
    """
    # By default xlrd logs to standard output, which may be carrying the scored table.
    with xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True) as book:
        entries = [
            SheetEntry(sheet.name, sheet.visibility == 0, partial(_parse_sheet, sheet))
            for sheet in book.sheets()
        ]
        return build_sheet_table(name, entries, options)


def _parse_sheet(sheet: Any) -> Sheet:
    return Sheet(
        rows=[[_get_displayed_value(sheet.book, cell) for cell in row] for row in sheet.get_rows()],
        hidden_rows={index for index, info in sheet.rowinfo_map.items() if info.hidden},
        hidden_columns={index for index, info in sheet.colinfo_map.items() if info.hidden},
        merged_ranges=[(range(top, end), left) for top, end, left, _ in sheet.merged_cells],
    )


def _get_displayed_value(book: Any, cell: Any) -> Any:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER:
            number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
            return format_padded_integer(convert_whole_float(cell.value), number_format or "")
        case xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if 0 <= cell.value < 1 else moment
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
    return cell.value or None
