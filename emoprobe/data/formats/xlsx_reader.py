"""Reading xlsx workbooks."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from emoprobe.data.formats.sheets import Sheet, SheetEntry, build_sheet_table, format_padded_integer
from emoprobe.data.table import ReadOptions, Table

_TRUE = ("1", "true")


class _CachedValueParser(WorkSheetParser):
    """A streaming parser that also reports whether a cell is a formula, and has a cached value.

    openpyxl's public streaming mode omits hidden and merged cells, and returns None both for a
    cached empty string and for no cached value. Its other mode keeps an object per cell.
    """

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        cell["is_formula"] = element.find(FORMULA_TAG) is not None
        is_empty_string = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        cell["is_cached"] = cell["value"] is not None or is_empty_string
        return cell


def read_xlsx(path: Path, name: str, options: ReadOptions) -> Table:
    """Read the cached values of one sheet.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        options: Read options.

    Returns:
        The table.
    """
    with path.open("rb") as file:
        reader = ExcelReader(file, read_only=True, data_only=True)
        reader.read()
        # openpyxl defaults this attribute to True, so it is read from the XML.
        workbook_xml = reader.archive.read(reader.parser.workbook_part_name)
        is_stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', workbook_xml))
        entries = [
            SheetEntry(s.title, s.sheet_state == "visible", partial(_parse_sheet, s, is_stale))
            for s in reader.wb.worksheets
        ]
        return build_sheet_table(name, entries, options)


def _parse_sheet(worksheet: Any, is_stale: bool) -> Sheet:
    sheet, book = Sheet(), worksheet.parent
    zero_formulas: dict[int, list[str]] = defaultdict(list)
    computed_columns = set()
    with worksheet._get_source() as source:
        parser = _CachedValueParser(
            source,
            worksheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            sheet.rows += [[] for _ in range(number - len(sheet.rows))]
            row = sheet.rows[number - 1]
            if parser.row_dimensions.pop(str(number), {}).get("hidden") in _TRUE:
                sheet.hidden_rows.add(number - 1)
            for cell in cells:
                column = cell["column"]
                if cell["value"] is not None:
                    row += [None] * (column - len(row))
                    row[column - 1] = _get_displayed_value(worksheet, cell)
                if cell["is_formula"]:
                    reference = f"{get_column_letter(column)}{number}"
                    if not cell["is_cached"]:
                        sheet.uncomputed_cells.append(reference)
                    elif is_stale and type(cell["value"]) is int and cell["value"] == 0:
                        zero_formulas[column].append(reference)
                    else:
                        computed_columns.add(column)
    # XlsxWriter, and so pandas, caches 0 for every formula and requests a recalculation.
    for column in sorted(zero_formulas.keys() - computed_columns):
        sheet.uncomputed_cells += zero_formulas[column]
    for columns in parser.column_dimensions.values():
        if columns.get("hidden") in _TRUE:
            sheet.hidden_columns.update(range(int(columns["min"]) - 1, int(columns["max"])))
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merged_ranges.append((range(merged.min_row - 1, merged.max_row), merged.min_col - 1))
    return sheet


def _get_displayed_value(worksheet: Any, cell: dict[str, Any]) -> Any:
    value = cell["value"]
    if isinstance(value, str):
        return unescape(value)
    if type(value) is int and cell["style_id"]:
        styled = ReadOnlyCell(worksheet, cell["row"], cell["column"], value, "n", cell["style_id"])
        return format_padded_integer(value, styled.number_format)
    return value
