import datetime
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.data.formats.grid import build_grid_table
from emoprobe.data.io import read_table
from emoprobe.data.table import ReadOptions

CLEAN = 'id,text\n007,"Café, at last"\n8,NA\n9,"two\nlines"\n10,None\n11,null\n'
ROWS = [["007", "Café, at last"], ["8", "NA"], ["9", "two\nlines"], ["10", "None"], ["11", "null"]]


def replace_separator(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return write_and_read


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": replace_separator(";"),
    "tabs": replace_separator("\t"),
    "bars": replace_separator("|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": replace_separator("\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").replace("two\r\n", "two\n"),
    "blank lines": "\n" + CLEAN.replace("\n8", "\n\n  \n,\n8") + "\n\n",
    "title": "Staff survey\n\n" + CLEAN,
    "padded title": "Staff survey;\n;\n" + replace_separator(";"),
    "title with a comma": "Staff survey, wave 2\n" + replace_separator(";"),
    "title named like a column": "Comments\n" + CLEAN,
    "empty last column": "".join(f'{id_},"{text}",\n' for id_, text in [["id", "text"], *ROWS]),
    "spaces": "id, text\n" + "".join(f'{id_}, "{text}"\n' for id_, text in ROWS),
    "group names": "Details,Values\n" + CLEAN,
    "separator hint": "sep=;\n" + replace_separator(";"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_csv_dialects_parse_identically(read, form):
    table = read(SAVED_AS[form])
    assert (table.columns, list(table.iter_rows()), table.row_count) == (["id", "text"], ROWS, 5)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encoding_is_detected_from_late_non_ascii_bytes(read, encoding):
    content = "text\n" + "plain enough\n" * 30_000 + "déjà vu\n" * 40_000
    assert set(read(content.encode(encoding)).iter_values(0)) == {"plain enough", "déjà vu"}


@pytest.mark.parametrize("closing", ["ends", 'ends"'])
def test_unbalanced_quote_in_tsv_loses_no_row(read, closing):
    table = read(f'text\tlabel\n"opens\ta\nmiddle\tb\n{closing}\tc\n', "table.tsv")
    assert list(table.iter_values(0)) == ['"opens', "middle", closing]


def test_real_corpus_row_count(corpora):
    assert read_table(corpora / "empathetic-dialogues/train.tsv").row_count == 19_533


@pytest.mark.parametrize("name", ["list.csv", "list.txt"])
@pytest.mark.parametrize("header", ["text\n", ""])
@pytest.mark.parametrize(
    "lines",
    [
        ["Well, it was fine", "No, not really", "Yes, I think so"],
        ["I liked it a lot", "Bad, very bad, awful", '"Great" is the word', "It cost 1,000 euros"],
    ],
)
def test_single_column_parses_as_one_text_per_line(read, name, header, lines):
    table = read(header + "\n".join(lines), name)
    assert (table.columns, list(table.iter_values(0))) == (["text"], lines)


def test_single_column_with_question_header(read):
    table = read('How was it?\n"Fine, thanks"\n""\nBad, sadly\n')
    assert (table.columns, list(table.iter_values(0))) == (
        ["How was it?"],
        ["Fine, thanks", "", "Bad, sadly"],
    )


def test_txt_parses_as_table_when_text_column_is_given(read):
    content = "id\tQ1\n1\tfine\n"
    assert list(read(content, "t.txt", text_column="q1").iter_rows()) == [["1", "fine"]]
    assert list(read(content, "t.txt").iter_rows()) == [["id\tQ1"], ["1\tfine"]]


def test_headerless_file_requires_no_header_option(read):
    content = "1,it was a fine day\n2,it rained all day\n"
    table = read(content, header=False)
    assert (table.columns, table.row_count, table.find_text_column()) == (["1", "2"], 2, 1)
    with pytest.raises(UserError, match="--no-header"):
        read(content).find_text_column()


@pytest.mark.parametrize(
    ("content", "index"),
    [
        ("id, TEXT \n1,a\n", 1),
        (",text\n0,a\n", 1),
        ("comment,Text\na,b\n", 1),
        ("id,type,Q7\n1,comment here,it was a good day\n", 2),
    ],
)
def test_text_column_is_detected(read, content, index):
    table = read(content)
    assert (table.find_text_column(), table.row_count) == (index, 1)


def test_ambiguous_text_column_error_lists_columns(read):
    table = read("Q1,Q2\nit was all good,it was all bad\n")
    for name in (None, "Q3"):
        with pytest.raises(UserError, match="'Q1', 'Q2'"):
            table.find_text_column(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,text\n1,"a\nb"\n2,b,c\n', "line 4: this row has 3 fields"),
        ("t.csv", "id,q\n1,a\n2\n", "line 3: this row has 1 fields"),
        ("t.csv", 'id,text\n1,a\n2,"open\n3,c\n', "line 3: a field opens"),
        ("t.csv", "Survey\nid,q\n1,a\n2,b,c\n3,d\n", "line 4"),
        ("t.csv", "Date of visit,Notes\n1,a\n2,b, c\n", "line 3"),
        ("t.tsv", "id\ttext\n1\ta\tb\n", "line 2"),
        ("t.jsonl", '{"text": "a"}\n\n{"text": \n', "line 3: broken JSON"),
        ("t.json", '[\n{"text": "a"},\n{text}\n]', "line 3: broken JSON"),
        ("t.json", '{"text": {"0": "a"}}', "list of records"),
        ("t.xlsx", "id,text", "not an xlsx"),
        ("t.parquet", "id,text", "not a Parquet"),
        ("t.pdf", "x", "unknown extension"),
        *((f"t.{kind}", "id,text", "is not a") for kind in ("docx", "xls", "ods", "sav", "dta")),
        ("t.json", "[" * 100_000, "unsupported JSON"),
        ("t.csv", b"text\n\x81\x8d\xff\n", "--encoding"),
        *((f"t.{kind}", "\n", "is empty") for kind in ("csv", "txt", "json", "jsonl")),
    ],
)
def test_malformed_file_error_names_cause(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_json_list_and_json_lines_are_read(read, name):
    records = [{"text": "a", "id": 7}, {"text": None, "id": "007"}]
    for content in (json.dumps(records, indent=1), "\n".join(map(json.dumps, records))):
        assert list(read(content, name).iter_rows()) == [["a", 7], [None, "007"]]
    assert list(read('["a", "b"]', "t.json").iter_values(0)) == ["a", "b"]


RESPONSES = ["The labs were too long", "Feedback", "More time, feedback", "Text", "Fine, thanks"]


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize(
    "first_line", ["What should we improve?", "I won 1,000 dollars today", "Loved it ;)"]
)
def test_response_is_never_detected_as_header(read, name, first_line):
    assert list(read("\n".join([first_line, *RESPONSES]), name).iter_values(0))[-5:] == RESPONSES


def test_sparse_note_column_is_not_detected_as_header(read):
    assert (
        read("name,Why?,\nAl,Bad,\nBo,Fine,check\nCy,Good,\nDi,Poor,ask\nEd,Ok,\n").row_count == 5
    )
    table = read("Open answer,\nfine,\nWhy so much homework?,check\nbad,\ngood,\n")
    assert (table.columns, table.row_count) == (["Open answer", ""], 4)


@pytest.mark.parametrize("title", ["Staff survey, March 2024", "Comments", "Feedback,,", "Wave,2"])
def test_title_row_is_skipped_with_warning(read, title, caplog):
    table = read(f"{title}\nid,Q1,age\n1,I was so happy today,30\n2,,41\n")
    assert (table.columns, table.row_count, table.find_text_column()) == (["id", "Q1", "age"], 2, 1)
    assert "as a title" in caplog.text


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Exported,2024-03-01\nid,text\n1,fine\n", ["fine"]),
        ("Survey,Customer\nExported,today\n\nid,comment\n1,fine\n", ["fine"]),
        ("Survey results, March 2024\nid,comment\n1,fine\n2,bad\n", ["fine", "bad"]),
        ("Survey\nid,comment,2023\n1,fine,5\n", ["fine"]),
        ("id,Tell us about your day\n1,it was a fine day\n", ["it was a fine day"]),
        (
            "id,via,Why?\nR_1,Email,it was bad\nR_2,Text,it was fine\n",
            ["it was bad", "it was fine"],
        ),
        ("text,\nfine,joy\nbad,anger\n", ["fine", "bad"]),
        ("Staff survey\ntext\nfine\n", ["fine"]),
        ("id, Q1, age\n1, it was fine, 30\n", ["it was fine"]),
        (",Q1\nann,it was fine\nbob,it was bad\n", ["it was fine", "it was bad"]),
        ("Timestamp,Why?\n2024/03/01 10:15:02 AM GMT+1,it was fine\n", ["it was fine"]),
        ('id,Q1\nId,Why?\n"{""ImportId"":1}",{}\nR_1,it was fine\n', ["it was fine"]),
    ],
)
def test_header_is_detected_in_common_layouts(read, content, texts):
    table = read(content)
    assert list(table.iter_values(table.find_text_column())) == texts


def test_conventional_name_does_not_override_prose_column(read):
    assert read("response,why\nYes,it was a fine day\n").find_text_column() == 1


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("Loved it\nHated it\n", "--no-header"),
        ("It was a fine day\nfine\n", "--header-row 1"),
        ('id,text\n1,"so happy\n2,furious\n3,it is 15"\n', "line 2 spans 3 lines"),
        ("id,text,rating\n1,a,2\n2,b,3\nTotal,,5\n", "totals"),
        ('text\n"Best day\nsad\nit is 15"\n', "--format txt"),
        ("text\nfine\n\nbad\n\n", "skipped 1 blank"),
        ("text\ncafé\n".encode("cp1252"), "cp1252"),
    ],
)
def test_reader_assumption_produces_warning(read, content, notice):
    (announced,) = read(content).warning_messages
    assert notice in announced


FRAGMENTS = [*',;|"\t\n\r 1?', "text", "id", "Q1", "Total", "{'ImportId':", "Open-Ended Response"]
CONTENTS = st.binary(max_size=60) | st.lists(
    st.sampled_from([*map(str.encode, FRAGMENTS), b"\xff\xfe", b"\0", b"\xe9"]), max_size=40
).map(b"".join)
OPTIONS = st.sampled_from([{}, {"header": False}, {"header_row": 2}, {"text_column": "Q1"}])


@pytest.mark.parametrize("extension", ["csv", "txt", "json", "vtt"])
@settings(max_examples=150)
@given(content=CONTENTS, options=OPTIONS)
def test_arbitrary_bytes_give_table_or_user_error(tmp_path_factory, extension, content, options):
    path = tmp_path_factory.getbasetemp() / f"arbitrary.{extension}"
    path.write_bytes(content)
    with suppress(UserError):
        assert_table_is_consistent(read_table(path, ReadOptions(**options)))


CELLS = st.sampled_from([*FRAGMENTS, None, "", "it was fine", 3, 0.5, datetime.date(2024, 1, 2)])


@settings(max_examples=300)
@given(rows=st.lists(st.lists(CELLS, max_size=4), max_size=6), options=OPTIONS)
def test_arbitrary_grid_gives_table_or_user_error(rows, options):
    with suppress(UserError):
        table = build_grid_table("grid", lambda: enumerate(rows, 1), ReadOptions(**options), "row")
        assert_table_is_consistent(table)


def assert_table_is_consistent(table):
    assert [len(row) for row in table.iter_rows()] == [len(table.columns)] * table.row_count
    assert table.find_text_column() < len(table.columns)
