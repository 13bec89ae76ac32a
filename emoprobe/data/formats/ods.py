"""Reading OpenDocument spreadsheets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_rowcol_to_cell

from emoprobe.data.cells import convert_whole_float
from emoprobe.data.formats.sheets import Sheet, SheetEntry, build_sheet_table
from emoprobe.data.table import ReadOptions, Table

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_ods(path: Path, name: str, options: ReadOptions) -> Table:
    """Read the cached values of one sheet.

    Args:
        path: Path of the file.
        name: Name of the file in messages.
        options: Read options.

    Returns:
        The table.
    """
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        entries = [
            SheetEntry(
                sheet.name,
                sheet.visible == SheetVisibleEnum.Visible,
                partial(_parse_sheet, path, book, sheet.name),
            )
            for sheet in book.sheets_metadata
        ]
        return build_sheet_table(name, entries, options)


def _parse_sheet(path: Path, book: CalamineWorkbook, title: str) -> Sheet:
    """Take the values from calamine, and from the XML the layout that calamine omits."""
    values = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
    sheet = Sheet([[None if c == "" else convert_whole_float(c) for c in row] for row in values])
    row_index = column_index = 0
    for element in _iter_rows_and_columns(path, title):
        is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
        if element.tag == f"{_TABLE}table-column":
            end = column_index + _get_count(element, "columns-repeated")
            if is_hidden:
                sheet.hidden_columns.update(range(column_index, min(end, 1 << 14)))
            column_index = end
        else:
            end = row_index + _get_count(element, "rows-repeated")
            if is_hidden:
                sheet.hidden_rows.update(range(row_index, min(end, len(values))))
            _record_cell_layout(sheet, element, row_index)
            row_index = end
    return sheet


def _iter_rows_and_columns(path: Path, title: str) -> Iterator[Element]:
    current_title = None
    with ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                current_title = element.get(f"{_TABLE}name")
            elif event == "end" and element.tag in (f"{_TABLE}table-row", f"{_TABLE}table-column"):
                if current_title == title:
                    yield element
                element.clear()


def _record_cell_layout(sheet: Sheet, row: Element, row_index: int) -> None:
    column_index = 0
    for cell in row:
        if (span := _get_count(cell, "rows-spanned")) > 1:
            sheet.merged_ranges.append((range(row_index, row_index + span), column_index))
        # A cached empty string has no value type, but has an empty paragraph.
        if cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and len(cell) == 0:
            sheet.uncomputed_cells.append(xl_rowcol_to_cell(row_index, column_index))
        column_index += _get_count(cell, "columns-repeated")


def _get_count(element: Element, attribute: str) -> int:
    return int(element.get(f"{_TABLE}number-{attribute}", 1))
