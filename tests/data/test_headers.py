from pathlib import Path

import pytest

from emoprobe import UserError
from emoprobe.data.io import read_table
from emoprobe.data.table import ReadOptions

FIXTURES = Path(__file__).parent / "fixtures"
ANSWERS = [
    "I am so proud of what our team built.",
    "The delay made me furious.",
    "I was scared to walk back to the car.",
]
FEELING = "How did the visit make you feel?"
ANGER = "Describe what made you angry during the visit."
SHORT_ANSWERS = ["Loved it", "The delay made me furious.", "I was scared to walk back."]
EXPECTED = {
    "surveymonkey": (FEELING, ANSWERS),
    "qualtrics_legacy": (FEELING, ANSWERS),
    "qualtrics_legacy_minimal": (ANGER, ANSWERS),
    "qualtrics_without_import_id": (ANGER, ANSWERS),
    "qualtrics_single_quoted_import_id": (FEELING, ANSWERS),
    "qualtrics_import_id_not_first": (ANGER, ANSWERS[:2]),
    "google_forms_single_column": ("Please describe how you felt during your visit.", ANSWERS),
    "google_forms_optional_suffix": (f"{FEELING} (optional)", ANSWERS),
    "google_forms_likert": ("Any other comments?", ["Loved it", "Awful", "Very scary"]),
    "text_column_is_channel": ("What did you think?", ANSWERS),
    "non_numeric_first_id": ("How was the visit?", SHORT_ANSWERS),
    "blank_last_heading": ("How was the visit?", SHORT_ANSWERS),
    "answer_equals_text": (
        "How was the visit?",
        ["I loved every minute of it.", "Awful", SHORT_ANSWERS[2], SHORT_ANSWERS[1]],
    ),
}


def read_content(directory, content, **options):
    (directory / "t.csv").write_text(content)
    return read_table(directory / "t.csv", ReadOptions(**options))


@pytest.mark.parametrize(
    ("is_named", "title"),
    [(False, ""), (True, ""), (True, "Survey\n\n"), (False, "# Source: HR\n  \n")],
)
@pytest.mark.parametrize("name", EXPECTED)
def test_export_gives_its_open_answers(tmp_path, name, is_named, title):
    question, answers = EXPECTED[name]
    text_column = question if is_named else None
    content = title + (FIXTURES / f"{name}.csv").read_text()
    table = read_content(tmp_path, content, text_column=text_column)
    assert list(table.iter_values(table.find_text_column(text_column))) == answers


@pytest.mark.parametrize("title", ["Survey,\n,\n", "Details,Values\n", "Exported:,2024-03-01\n"])
@pytest.mark.parametrize("separator", [",", ", "])
def test_export_is_recognized_below_full_width_title(tmp_path, title, separator):
    content = title + (FIXTURES / "qualtrics_single_quoted_import_id.csv").read_text()
    assert list(read_content(tmp_path, content.replace(",", separator)).iter_values(1)) == ANSWERS


def test_question_type_column_is_not_a_surveymonkey_header(tmp_path):
    assert read_content(tmp_path, "Question type,text\nOpen-Ended Response,Fine\n").row_count == 1


def test_export_column_names():
    assert read_table(FIXTURES / "qualtrics_legacy.csv").columns == ["V1", "V2", "Q1"]
    assert read_table(FIXTURES / "surveymonkey.csv").columns[1:3] == [
        "Which services did you use? - Library",
        "Which services did you use? - Canteen",
    ]


def test_text_column_that_matches_only_a_record_raises():
    table = read_table(FIXTURES / "answer_equals_text.csv", ReadOptions("text"))
    with pytest.raises(UserError, match="no column called 'text'"):
        table.find_text_column("text")


@pytest.mark.parametrize(
    "content",
    [
        "1,Loved it\n2,Hated it\n",
        "1,Text,Loved it\n2,Email,Hated it\n",
        "Great!,joy\nAwful,anger\n",
        "Is it open?,joy\nAwful,anger\nFine,joy\n",
        "Ann,It was bad.\nBob,It was fine.\n",
        "North,2023,Fine\nSouth,2024,Awful\n",
        "Q1,Q2\nHow was it?,Why?\nFine,Because\n",
        "Your thoughts on the visit\nFine\n",
        "Staff survey\nHow was it?\nFine\n",
        'Staff survey\n""\nHow was it?\nFine\n',
        "Fine\nBad\nFine\n",
    ],
)
def test_ambiguous_header_raises_until_an_option_resolves_it(tmp_path, content):
    with pytest.raises(UserError, match="--header-row 1 for .* --no-header"):
        read_content(tmp_path, content)
    line_count = content.count("\n")
    assert read_content(tmp_path, content, header=False).row_count == line_count
    assert read_content(tmp_path, content, header_row=1).row_count == line_count - 1


@pytest.mark.parametrize(
    "content",
    [
        # A record that resembles the second row of a SurveyMonkey header.
        "Respondent ID,Site,Comment,\n,North,It was bad.,check\n1,North,It was fine.,\n",
        "Respondent ID,Kind,comment\n,Response,It was bad.\n1,Response,It was fine.\n",
        "Respondent ID,Collector ID,comment\n,,It was bad.\n,,It was fine.\n",
        "Item,Kind,Verbatim\nFood,Open-Ended Response,It was bad.\nCare,Rating,Good\n",
        # A record whose categories are conventional names.
        "Ward,Channel,Type,Verbatim\nWa,Email,Praise,Good\nWb,Post,Comment,It was bad.\n",
        "Ward,Channel,Type,Verbatim\nWb,Post,Comment,Awful\nWa,Email,Praise,Good\n",
        "Ward,Channel,Verbatim,\nWb,Post,It was bad.,check\nWa,Email,Good,\n",
        "Ward,Comment,,,\nPost,It was bad.,a,b,c\nEmail,Good,,,\n",
        "Contact,Feeling\nEmail,Fine\nText,Awful\n",
        "Source:,Comment\nweb,It was bad.\nweb,It was fine.\n",
        # A heading that resembles a record.
        "Ward,What went well\nNorth,The nurses were kind.\nSouth,The food was hot.\n",
        "Ward,The staff were helpful.,Verbatim\nNorth,Agree,It was bad.\nSouth,Disagree,Good\n",
        "site,2023,2024,verbatim\nNorth,1000,2000,It was bad.\nSouth,2023,2001,Good\n",
        "site,Q2\nNorth,Why was I kept waiting?\nSouth,It was fine.\n",
    ],
)
def test_plausible_first_row_is_header_and_no_record_is_lost(tmp_path, content):
    header, *records = (line.split(",") for line in content.splitlines())
    table = read_content(tmp_path, content)
    assert (table.columns, list(table.iter_rows())) == (header, records)


@pytest.mark.parametrize(
    ("name", "row_count"),
    [("surveymonkey", 4), ("qualtrics_legacy", 4), ("qualtrics_single_quoted_import_id", 3)],
)
def test_header_row_overrides_export_detection_except_import_ids(name, row_count):
    assert read_table(FIXTURES / f"{name}.csv", ReadOptions(header_row=1)).row_count == row_count


def test_phrase_header_below_padded_export_details(tmp_path):
    content = "Exported:,2024-03-01\nWard,What went well\nNorth,It was fine.\n"
    assert read_content(tmp_path, content).columns == ["Ward", "What went well"]


def test_surveymonkey_header_without_open_ended_marker(tmp_path):
    content = "Respondent ID,Collector ID,Why?,\n,,Response,Other\n1,7,Cost,Too far\n"
    assert read_content(tmp_path, content).columns[2:] == ["Why?", "Why? - Other"]


def test_header_row_counts_blank_lines_and_is_validated(tmp_path):
    content = "a,b,c\n\nwho;how\nAl;fine\n"
    assert read_content(tmp_path, content, header_row=3).columns == ["who", "how"]
    with pytest.raises(UserError, match="from 1 to 4, got 2"):
        read_content(tmp_path, content, header_row=2)


def test_custom_scale_is_not_detected_beside_sparse_answers(tmp_path):
    rows = ["Better than I expected,", "Worse than I expected,"] * 150 + ["As I had expected,Awful"]
    table = read_content(tmp_path, "\n".join(["How was it?,Any comments?", *rows]))
    assert table.find_text_column() == 1


def test_real_survey_text_column_is_detected(corpora):
    table = read_table(corpora / "corpora/nhs-survey.csv")
    assert table.columns[table.find_text_column()] == "answer"
