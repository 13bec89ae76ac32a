import docx
import pytest
from docx.oxml import OxmlElement

from emoprobe import UserError
from emoprobe.data.formats import infer_stream_format
from emoprobe.data.io import read_table


def build_transcript(extension, *cues):
    mark = "." if extension == "vtt" else ","
    blocks = (
        f"{i + 1}\n00:00:{i:02}{mark}500 --> 00:00:{i + 1:02}{mark}500\n{cue}\n"
        for i, cue in enumerate(cues)
    )
    return "WEBVTT\n\n" * (extension == "vtt") + "\n".join(blocks)


def read_turns(directory, extension, *cues):
    path = directory / f"call.{extension}"
    path.write_text(build_transcript(extension, *cues), encoding="utf-8-sig", newline="\r\n")
    assert infer_stream_format(path) == extension
    return [row[1:] for row in read_table(path).iter_rows()]


def test_directory_gives_row_per_document(tmp_path, caplog):
    (tmp_path / "wave").mkdir()
    (tmp_path / "10.txt").write_text("text,id\r\n\r\nCafé\r\n", encoding="utf-16", newline="")
    for name in ("2.TXT", "wave/1.txt", ".hidden.txt", "~$lock.docx", "scan.pdf"):
        (tmp_path / name).write_text("Fine")
    table = read_table(tmp_path)
    assert (table.columns, table.find_text_column()) == (["document", "text"], 1)
    assert list(table.iter_rows()) == [
        ["2.TXT", "Fine"],
        ["10.txt", "text,id\n\nCafé"],
        ["wave/1.txt", "Fine"],
    ]
    assert "skipped 1 files, such as scan.pdf" in caplog.text


def test_directory_without_documents_raises(tmp_path):
    with pytest.raises(UserError, match="no documents"):
        read_table(tmp_path)


def test_docx_gives_visible_text_with_tables_and_insertions(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("It was ")
    for tag, text in (("w:del", "good"), ("w:ins", "awful")):
        paragraph._p.append(change := OxmlElement(tag))
        change.append(paragraph.add_run(text)._r)
    paragraph.add_run("private").font.hidden = True
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.save(tmp_path / "a.docx")
    for path in (tmp_path, tmp_path / "a.docx"):
        assert list(read_table(path).iter_rows()) == [["a.docx", "It was awful\n\nIn a table"]]


@pytest.mark.parametrize(
    ("extension", "cues"),
    [
        ("vtt", ["<v Ann>Fish &amp;\n<i>chips</i></v>", "<v Ann>were cold.", "<v Bo>Sorry."]),
        ("vtt", ["Ann: Fish & chips", "Ann: were cold.", "Bo: Sorry."]),
        ("srt", ["Ann: Fish & <i>chips</i>", "were cold.", "[Bo]: Sorry."]),
    ],
)
def test_consecutive_cues_of_one_speaker_form_a_turn(tmp_path, extension, cues):
    assert read_turns(tmp_path, extension, *cues) == [
        ["Ann", 0.5, 2.5, "Fish & chips were cold."],
        ["Bo", 2.5, 3.5, "Sorry."],
    ]


@pytest.mark.parametrize(
    ("extension", "cues", "expected"),
    [
        ("vtt", ["<v Ann>Hi.</v> <v Bo>Bye.</v>"], [("Ann", "Hi."), ("Bo", "Bye.")]),
        ("srt", ["- Hi\n- Bye"], [(None, "Hi"), (None, "Bye")]),
        ("srt", ["It was", "bad.", "Why: cost."], [(None, "It was bad."), (None, "Why: cost.")]),
        ("vtt", ["it<00:00:01.000> was", "it was\nbad"], [(None, "it was bad")]),
    ],
)
def test_turn_boundaries(tmp_path, extension, cues, expected):
    assert [(turn[0], turn[3]) for turn in read_turns(tmp_path, extension, *cues)] == expected


@pytest.mark.parametrize("extension", ["vtt", "srt"])
def test_malformed_cue_raises(tmp_path, extension):
    content = build_transcript(extension, "One.", "Two.", "Three.")
    (tmp_path / f"t.{extension}").write_text(content.replace("--> 00:00:02", "--> soon"))
    with pytest.raises(UserError, match="line"):
        read_table(tmp_path / f"t.{extension}")
