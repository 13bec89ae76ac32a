import csv
import decimal
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.data.formats import OUTPUT_FORMATS
from emoprobe.data.io import check_output, deduplicate_column_names, read_table, write_table
from emoprobe.data.table import Table, is_blank

SPECIAL_STRINGS = st.sampled_from(
    [*",;|\"'\t\n\r =", "é", "😀", "NA", "007", "\x00", "text", "_x0041_"]
)
CELLS = st.lists(SPECIAL_STRINGS | st.characters(codec="utf-8"), max_size=6).map("".join)
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(CELLS, min_size=width, max_size=width).filter(lambda r: not all(map(is_blank, r))),
        min_size=1,
        max_size=5,
    )
)


def build_table(columns, rows):
    return Table("table", columns, len(rows), lambda: enumerate(map(list, rows), 1))


def copy(table, path, **options):
    return write_table(path, path.suffix[1:], table, {}, table.iter_rows(), **options)


@pytest.mark.parametrize("extension", OUTPUT_FORMATS)
@given(rows=TABLES)
@example(rows=[["a\tb\nc", "d"]])
@example(rows=[[" a", " b"], ["id", "text"]])
def test_table_round_trips_in_every_format(tmp_path_factory, extension, rows):
    columns = ["text", "id", "a, b", "Größe"][: len(rows[0])]
    path = tmp_path_factory.getbasetemp() / f"round-trip.{extension}"
    copy(build_table(columns, rows), path, escape_formulas=False)
    table = read_table(path)
    assert table.columns == columns
    assert [[cell or "" for cell in row] for row in table.iter_rows()] == rows


FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=A1"]
NON_FORMULAS = ["-5", "+1.5", "-1,5", "-1e-3", "-", "a=b"]


@pytest.mark.parametrize(("extension", "separator"), [("csv", ","), ("tsv", "\t")])
def test_formulas_are_escaped_and_numbers_are_not(tmp_path, extension, separator):
    table = build_table(["=head"], [[text] for text in FORMULAS + NON_FORMULAS])
    assert copy(table, path := tmp_path / f"t.{extension}") == 6
    with path.open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file, delimiter=separator)]
    assert cells == [f"'{text}" for text in ["=head", *FORMULAS]] + NON_FORMULAS


def test_workbook_stores_formula_as_string(tmp_path):
    copy(build_table(["text"], [[text] for text in FORMULAS]), tmp_path / "t.xlsx")
    cells = [cell for (cell,) in openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows][1:]
    assert [(cell.data_type, cell.value) for cell in cells] == [("s", text) for text in FORMULAS]


def test_json_records_round_trip_exactly(tmp_path):
    records = [{"text": "half \ud83d", "n": 2**70}, {"text": None, "more": {"a": [1, 2.5]}}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = read_table(tmp_path / "in.jsonl")
    copy(table, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == records
    for extension in ("csv", "xlsx", "parquet"):
        copy(table, tmp_path / f"out.{extension}")
        assert next(read_table(tmp_path / f"out.{extension}").iter_rows())[1] == str(2**70)


def test_parquet_preserves_column_types(tmp_path):
    original = pa.table(
        {
            "text": pa.array(["a", None]).dictionary_encode(),
            "small": pa.array([1, None], pa.int8()),
            "when": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "UTC")),
            "price": [decimal.Decimal("1.10"), None],
            "nested": [{"a": [1]}, None],
        }
    )
    pq.write_table(original, tmp_path / "in.parquet")
    copy(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == pq.read_table(tmp_path / "in.parquet")


def test_duplicate_column_names_are_made_unique(tmp_path):
    copy(build_table(["q", "q"], [[1, 2]]), tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == [{"q": 1, "q_": 2}]


def test_colliding_result_columns_are_prefixed():
    names = deduplicate_column_names(["Label", "emoprobe_label"], ["label", "score"])
    assert names == ["emoprobe_emoprobe_label", "score"]


def test_oversized_workbook_cell_raises():
    with pytest.raises(UserError, match="line 2: an xlsx cell"):
        check_output(build_table(["text"], [["a"], ["a" * 40_000]]), "xlsx", 3)
