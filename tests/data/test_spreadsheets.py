import datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from emoprobe import UserError
from emoprobe.data.io import check_output, read_table, write_table
from emoprobe.data.table import HiddenRow, ReadOptions, append_cells

FIXTURES = Path(__file__).parent / "fixtures"
HIDDEN = FIXTURES / "hidden_row_and_column.xlsx"
PROUD = "I am so proud of what our team built."


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook_preserves_cell_types(tmp_path):
    rows = [["007", "fine", datetime.datetime(2024, 1, 2)], [8, None, True]]
    grid = [["Staff survey"], [], ["id", "text", "when"], rows[0], [], rows[1]]
    path = save_workbook(tmp_path / "t.xlsx", Data=[[None, *row] for row in grid], Empty=[])
    assert list(read_table(path).iter_rows()) == rows


def test_several_data_sheets_require_sheet_option(tmp_path):
    sheets = {"Notes": [["Exported in March"]], "First": [["id", "text"]]}
    assert read_table(save_workbook(tmp_path / "t.xlsx", **sheets)).columns == ["id", "text"]
    path = save_workbook(tmp_path / "t.xlsx", **sheets, Second=[["text"]])
    with pytest.raises(UserError, match="--sheet"):
        read_table(path)
    assert read_table(path, ReadOptions(sheet="second")).columns == ["text"]


def test_single_column_workbook_preserves_blanks_and_leading_zeros(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text"], ["fine"], [], [7]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert list(read_table(tmp_path / "t.xlsx").iter_values(0)) == ["fine", None, "007"]


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("formula_empty_result", "text", ["I am so proud of her.", None]),
        ("array_formula", "text", [PROUD, "The delay made me furious."]),
        ("error_cells", "text", [PROUD, None, None, None]),
        ("merged_cells", "team", ["North", "North", "South"]),
        ("hidden_lookup_sheet", "text", [PROUD]),
    ],
)
def test_workbook_gives_displayed_values(name, column, expected):
    table = read_table(FIXTURES / f"{name}.xlsx")
    assert list(table.iter_values(table.get_column_index(column)))[: len(expected)] == expected


def test_error_cells_stay_in_rows():
    rows = list(read_table(FIXTURES / "error_cells.xlsx").iter_rows())
    assert [text for _, text in rows[1:]] == ["#N/A", "#NAME?", "#REF!"]


def test_formula_without_cached_value_raises():
    with pytest.raises(UserError, match="cell C2: this formula has no cached value"):
        read_table(FIXTURES / "formula_without_result.xlsx")


def test_placeholder_zero_is_not_a_cached_value(tmp_path):
    def save_formulas(values):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write(0, 0, "text")
            for index, value in enumerate(values, 1):
                sheet.write_formula(index, 0, "=B1", None, value)
        return tmp_path / "t.xlsx"

    assert list(read_table(save_formulas([0, 5])).iter_values(0)) == [0, 5]
    with pytest.raises(UserError, match="cell A2"):
        read_table(save_formulas([0, 0]))


def test_hidden_sheet_is_read_only_by_name():
    with pytest.raises(UserError, match=r"No visible sheet .* 'Withdrawn' \(hidden\)"):
        read_table(FIXTURES / "hidden_sheet_only.xlsx")
    assert read_table(FIXTURES / "hidden_sheet_only.xlsx", ReadOptions(sheet="Withdrawn")).row_count


def test_hidden_rows_and_columns_stay_hidden_in_xlsx(tmp_path):
    table = read_table(HIDDEN)
    rows = (append_cells(row, [index]) for row in table.iter_rows() for index in range(2))
    write_table(tmp_path / "t.xlsx", "xlsx", table, {"sentence_index": int}, rows)
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [number for number, row in sheet.row_dimensions.items() if row.hidden] == [4, 5]
    assert [name for name, column in sheet.column_dimensions.items() if column.hidden] == ["C"]


@pytest.mark.parametrize(("hidden", "shape"), [("skip", (2, 2)), ("include", (3, 3))])
def test_hidden_cells_require_option_for_csv(hidden, shape):
    with pytest.raises(UserError, match="1 of its rows and the column 'private_note'"):
        check_output(read_table(HIDDEN), "csv", 1)
    table = read_table(HIDDEN, ReadOptions(hidden=hidden))
    check_output(table, "csv", 1)
    assert (len(list(table.iter_rows())), len(table.columns)) == shape


def assert_survey_is_read(table, ids):
    rows = list(table.iter_rows())
    assert [row[:4] for row in rows] == [
        [ids[0], "North", "Loved the café", 10],
        [ids[1], "North", "Awful", 20],
        [ids[2], "South", "#N/A", 30],
    ]
    assert [isinstance(row, HiddenRow) for row in rows] == [False, True, False]
    assert (table.hidden_columns, type(rows[0][3])) == ({3}, int)


def test_xls_is_read():
    table = read_table(FIXTURES / "survey.xls")
    assert_survey_is_read(table, ["001", "002", "003"])
    assert next(table.iter_values(4)) == datetime.datetime(2024, 3, 1)


def build_ods_cell(value, attributes=""):
    kind = f'"float" office:value="{value}"' if isinstance(value, int) else '"string"'
    return (
        f"<table:table-cell office:value-type={kind} {attributes}>"
        f"<text:p>{value}</text:p></table:table-cell>"
    )


def save_ods(path, last_cell):
    rows = [
        "".join(map(build_ods_cell, ["id", "team", "text", "private_note"])),
        build_ods_cell(1)
        + build_ods_cell("North", 'table:number-rows-spanned="2"')
        + build_ods_cell("Loved the café")
        + build_ods_cell(10),
        f"{build_ods_cell(2)}<table:covered-table-cell/>{build_ods_cell('Awful')}"
        + build_ods_cell(20),
        "".join(map(build_ods_cell, [3, "South", "#N/A"])) + last_cell,
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    visibility = ["visible", "visible", "filter", "visible"]
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:automatic-styles>"
            '<style:style style:name="hidden" style:family="table">'
            '<style:table-properties table:display="false"/></style:style>'
            "</office:automatic-styles><office:body><office:spreadsheet>"
            '<table:table table:name="Lookup" table:style-name="hidden">'
            f"<table:table-row>{build_ods_cell('code')}</table:table-row></table:table>"
            '<table:table table:name="Survey">'
            '<table:table-column table:number-columns-repeated="3"/>'
            '<table:table-column table:visibility="collapse"/>'
            + "".join(
                f'<table:table-row table:visibility="{state}">{row}</table:table-row>'
                for state, row in zip(visibility, rows, strict=True)
            )
            + '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
            "</table:table-row></table:table></office:spreadsheet></office:body>"
            "</office:document-content>",
        )
    return path


def test_ods_is_read(tmp_path):
    formula = 'table:formula="of:=3*10"'
    table = read_table(save_ods(tmp_path / "t.ods", build_ods_cell(30, formula)))
    assert_survey_is_read(table, [1, 2, 3])
    with pytest.raises(UserError, match="cell D4"):
        read_table(save_ods(tmp_path / "t.ods", f"<table:table-cell {formula}/>"))


@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_statistical_file_gives_value_labels_and_questions(tmp_path, extension):
    frame = pd.DataFrame({"site": [1.0, 2, None], "q1": ["Loved the café", "", "It was so bad"]})
    getattr(pyreadstat, f"write_{extension}")(
        frame,
        tmp_path / f"t.{extension}",
        column_labels={"q1": "How was it?"},
        variable_value_labels={"site": {1: "North"}},
    )
    table = read_table(tmp_path / f"t.{extension}")
    assert list(table.iter_rows()) == [
        ["North", "Loved the café"],
        [2, None],
        [None, "It was so bad"],
    ]
    assert table.find_text_column() == table.get_column_index("how was it?") == 1
