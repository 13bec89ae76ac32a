"""What the report computes from each kind of scored table."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from fake_backend import build_predictor

import emoprobe
from emoprobe import UserError


def get_tone_counts(tables):
    return dict(tables["tone"].query("count > 0")[["tone", "count"]].to_numpy())


@pytest.fixture
def scored(build_scored):
    return build_scored(
        *((60, "negative", {"site": "North"}), (40, "positive", {"site": "north "})),
        *((20, "negative", {"site": "South"}), (80, "positive", {"site": "South"})),
    )


def test_two_groups_give_one_finding(scored, run_report):
    page, tables = run_report(scored, group_by="SITE")
    (finding,) = tables["findings"].itertuples()
    assert (finding.name, finding.baseline, finding.total) == ("North", "South", 100)
    assert finding.difference_low < finding.difference == 0.4 < finding.difference_high
    assert "North is more negative than South" in page and "my-model" in page


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx", "json"])
def test_command_gives_same_tables_as_dataframe(scored, run_report, command, tmp_path, extension):
    expected = run_report(scored, group_by="site")[1]
    path = tmp_path / f"scored.{extension}"
    if extension == "json":
        scored.to_json(path, orient="records")
    else:
        getattr(scored, f"to_{extension.replace('xlsx', 'excel')}")(path, index=False)
    arguments = ["report", path, "-o", tmp_path / "new.html", "--tables", tmp_path / "new"]
    command(*arguments, "--group-by", "site")
    for name, table in expected.items():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"new/{name}.csv"), table)
    assert "--overwrite" in command(*arguments, status=2).err
    assert "is an input" in command("report", path, "-o", path, "--overwrite", status=2).err


def test_groups_are_compared_within_question(build_scored, run_report):
    scored = build_scored(
        *((n, "positive", {"q": "Good?", "site": site}) for n, site in ((90, "a"), (15, "b"))),
        *((n, "negative", {"q": "Bad?", "site": site}) for n, site in ((15, "a"), (90, "b"))),
    )
    assert len(run_report(scored.drop(columns="q"), group_by="site")[1]["findings"]) == 1
    page, tables = run_report(scored, group_by="site", question_column="q")
    assert tables["findings"].empty and page.count("<b>No clear difference</b> by site") == 2


@pytest.mark.parametrize(("extra_negative_count", "expected"), [(0, []), (80, ["Feb 2025"])])
def test_only_change_within_groups_is_trend(
    build_scored, run_report, extra_negative_count, expected
):
    def build_blocks(date, site, negative_count, positive_count):
        columns = {"date": date, "site": site}
        return [(negative_count, "negative", columns), (positive_count, "positive", columns)]

    scored = build_scored(
        *build_blocks("2025-01-09", "a", 20, 180),
        *build_blocks("2025-01-09", "b", 30, 20),
        *build_blocks("2025-02-09", "a", 5 + extra_negative_count, 45),
        *build_blocks("2025-02-09", "b", 120, 80),
    )
    tables = run_report(scored, group_by="site", time_column="date")[1]
    assert list(tables["findings"].query("kind == 'time'")["name"]) == expected
    assert tables["periods"]["share"].diff()[1] >= 0.3
    assert (abs(tables["periods"]["adjusted_share"].diff()[1]) > 0.01) == bool(expected)


def test_non_answers_are_counted_apart(scored, run_report):
    scored.loc[:59, ["status", "label", "sentiment", "pleasure"]] = "non_answer", None, None, None
    page, tables = run_report(scored)
    assert get_tone_counts(tables) == {"negative": 20, "positive": 120}
    assert "60 with no real answer" in page and tables["means"]["total"][0] == 140


def test_weights_change_shares_and_effective_size(build_scored, run_report):
    scored = build_scored(
        (50, "negative", {"w": 3}), (50, "positive", {"w": 1}), (9, "neutral", {"w": 0})
    )
    page, tables = run_report(scored, weight_column="w")
    assert tables["tone"]["share"][0] == 0.75 and "effective sample size of 80" in page
    with pytest.raises(UserError, match="got '-1' for r0"):
        run_report(scored.assign(w=-1), weight_column="w")


def test_input_column_is_not_mistaken_for_result(scored, run_report):
    scored.insert(0, "emoprobe_unused", 1)
    scored.insert(0, "sentiment ", "neutral")
    clashing = scored.rename(columns={"sentiment": "emoprobe_sentiment", "sentiment ": "sentiment"})
    expected = {"negative": 80, "positive": 120}
    assert get_tone_counts(run_report(clashing)[1]) == expected
    page, tables = run_report(clashing.drop(columns="emoprobe_sentiment"))
    assert get_tone_counts(tables) == expected and "sign of its pleasure" in page


def test_model_without_tone_gets_labels_and_reason(scored, run_report):
    page, tables = run_report(scored.drop(columns=["sentiment", "pleasure"]), group_by="site")
    assert set(tables) == {"findings", "statuses", "labels", "group-labels", "phrases"}
    assert "does not say whether a text is positive or negative" in page


def test_judgements_are_split_into_praise_and_blame(run_report):
    rows = [(["veracity"], "positive")] * 3 + [(["veracity", "capacity"], "negative")] * 5
    results = pd.DataFrame([*rows, ([], None), ([], None)], columns=["labels", "polarity"])
    page, tables = run_report(pd.DataFrame({"text": ["He is"] * 10, "status": "ok"}).join(results))
    assert tables["judgements"].set_index(["dimension", "judgement"])["share"].to_dict() == {
        ("veracity", "praise"): 0.3,
        ("veracity", "blame"): 0.5,
        ("capacity", "praise"): 0,
        ("capacity", "blame"): 0.5,
    }
    assert "The most praise is for <b>veracity</b>" in page


def test_sentences_are_combined_into_answers(build_scored, run_report):
    answer = {"text": "The parking was dreadful. The nurses were lovely."}
    scored = build_scored(
        (8, "negative", answer | {"sentence_index": 0, "sentence": "The parking was dreadful."}),
        (8, "positive", answer | {"sentence_index": 1, "sentence": "The nurses were lovely."}),
    )
    tables = run_report(scored.drop(columns="id").sample(frac=1, random_state=0))[1]
    assert get_tone_counts(tables) == {"mixed": 8}
    assert tables["themes"][["name", "negative", "total"]].to_numpy().tolist() == [
        ["parking", 8, 8]
    ]


@pytest.mark.parametrize("by", ["text", "sentence"])
def test_each_text_column_gets_section(run_report, by):
    frame = pd.DataFrame({"good": ["It was lovely. So kind.", None], "bad": ["Rude", "So rude"]})
    scored = emoprobe.score_dataframe(
        frame, text_column=["good", "bad"], model=build_predictor(), by=by, explain=True
    )
    assert run_report(scored)[1]["statuses"].to_numpy().tolist() == [
        ["good", "ok", 1],
        ["good", "empty", 1],
        ["bad", "ok", 2],
    ]


def test_transcript_gets_arc_in_time_order(build_scored, run_report):
    scored = build_scored(
        (2, "positive", {"document": "a", "speaker": "Jo", "start_seconds": [50, 100]}),
        (2, "negative", {"document": "a", "speaker": "Al", "start_seconds": [0, 10]}),
    )
    arcs = run_report(scored)[1]["arcs"]
    assert arcs[["position", "tone"]].to_numpy().tolist() == [[0, -1], [0.1, -1], [0.5, 1], [1, 1]]


@pytest.mark.parametrize(("good", "poor"), [(5, 1), (1, 5), ("Very good", "Poor")])
def test_contradictions_follow_direction_of_scale(build_scored, run_report, good, poor):
    scored = build_scored(
        *((1, "negative", {"stars": good}), (1, "positive", {"stars": poor})),
        *((20, "positive", {"stars": good}), (20, "negative", {"stars": poor})),
        *((3, tone, {"stars": 99}) for tone in ("positive", "negative")),
    )
    quotes = run_report(scored, rating_column="stars")[1]["read-first"]
    assert list(quotes.query("reason == 'contradicts rating'")["id"]) == ["r0", "r1"]


def test_topic_columns_hold_flags_or_names(build_scored, run_report):
    scored = build_scored(
        (9, "negative", {"topic_car_park": 1, "tags": "Cost; access"}),
        (6, "positive", {"topic_car_park": None, "tags": "cost"}),
        *((2, "negative", {"topic_car_park": 0, "tags": tag}) for tag in ("a", "b", "c")),
    )
    topics = run_report(scored, topic_columns=["topic_car_park", "tags"])[1]["topics"]
    assert dict(topics[["name", "total"]].to_numpy()) == {"car park": 9, "Cost": 15, "access": 9}


@pytest.mark.parametrize("keys", [["id"], ["text"], ["id", "text", "status", "sentiment"]])
def test_coded_sample_corrects_shares(scored, run_report, keys):
    coded = scored.iloc[::2]
    is_error = (coded["sentiment"] == "negative") & (np.arange(100) % 2 == 0)
    coded = coded[keys].assign(code=coded["sentiment"].mask(is_error, "Neutral"))
    page, tables = run_report(scored, coded=coded)
    assert list(tables["tone"]["share"]) == pytest.approx([0.2, 0, 0.2, 0.6])
    assert tables["tone"]["uncorrected_share"][0] == 0.4 and "100 checked answers" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_by": "ward"}, "no column called 'ward'"),
        ({"question_column": "id"}, "at most 30 questions"),
        ({"coded": pd.DataFrame({"id": ["r1"], "code": ["bad"]})}, "got 'bad'"),
        ({"coded": pd.DataFrame({"id": ["x"], "code": ["mixed"]})}, "Only 0 of the 1 coded"),
    ],
)
def test_invalid_options_raise(scored, run_report, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        run_report(scored, **options)
    assert list(tmp_path.iterdir()) == []


def test_unscored_table_raises(run_report):
    with pytest.raises(UserError, match="Score it first"):
        run_report(pd.DataFrame({"text": ["Hello"], "status": ["open"]}))


@pytest.mark.parametrize(("row_count", "status"), [(0, "ok"), (1, "ok"), (3, "ok"), (3, "empty")])
def test_tiny_tables_render(scored, run_report, row_count, status):
    table = scored.head(row_count).assign(status=status, date="2025-01-01", n=1)
    options = {"weight_column": "n", "rating_column": "n", "topic_columns": "n"}
    page = run_report(table, text_column="text", group_by="site", time_column="date", **options)[0]
    assert "Main findings" in page and not re.search(r"\bnan\b", page)


def test_text_column_is_recorded_or_required(run_report):
    notes = [f"Confidential note about case {letter}" for letter in "abcdef"]
    frame = pd.DataFrame({"Q1": ["Lovely", "Awful"] * 3, "comment": notes})
    scored = emoprobe.score_dataframe(frame, text_column="Q1", model=build_predictor())
    page = run_report(scored)[0]
    assert "Awful" in page and "Confidential" not in page
    with pytest.raises(UserError, match="--text-column"):
        run_report(scored.drop(columns="Q1"))
    scored.attrs.clear()
    with pytest.raises(UserError, match=r"--text-column.*'Q1', 'comment'"):
        run_report(scored)


def test_periods_without_common_groups_are_not_tested(build_scored, run_report):
    scored = build_scored(
        (40, "positive", {"date": "2025-01-05", "wave": "W1"}),
        (40, "negative", {"date": "2025-02-05", "wave": "W2"}),
    )
    page, tables = run_report(scored, time_column="date", group_by="wave")
    assert "no groups in common" in page and "No clear change" not in page
    assert tables["periods"]["adjusted_share"].isna().all()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Patient", "Carer"] * 100, "“Respondent” looks like a category"),
        ([f"R{index // 2}" for index in range(200)], "identified by “Respondent”"),
    ],
)
def test_default_person_column_must_hold_ids(scored, run_report, values, expected):
    scored.insert(0, "Respondent", values)
    page, tables = run_report(scored, group_by="site")
    assert expected in page and len(tables["findings"]) == 1


def test_constant_document_column_is_not_person(build_scored, run_report):
    texts = [f"Awful visit {index}" for index in range(20)]
    columns = {"text": texts, "document": "form", "sentence_index": 0, "sentence": texts}
    page, tables = run_report(build_scored((20, "negative", columns)))
    assert "arcs" not in tables and "Each answer counts as a different person" in page


def test_hidden_rows_are_counted_on_page(scored, run_report, tmp_path):
    path = tmp_path / "scored.xlsx"
    scored.to_excel(path, index=False)
    workbook = openpyxl.load_workbook(path)
    workbook.active.row_dimensions.group(2, 7, hidden=True)
    workbook.save(path)
    page, tables = run_report(path, group_by="site")
    assert "6 rows that are hidden" in page
    assert get_tone_counts(tables) == {"negative": 74, "positive": 120}


@pytest.mark.parametrize(
    ("key", "value"), [("sentiment", "Postive"), ("sentiment", ""), ("polarity", "bad")]
)
def test_invalid_tone_raises(scored, run_report, key, value):
    scored.loc[3, "sentiment"] = value
    with pytest.raises(UserError, match=f"{key} must be .* got '{value}' in data row 4"):
        run_report(scored.rename(columns={"sentiment": key}), group_by="site")


def test_mixed_answer_highlights_its_negative_sentence(build_scored, run_report):
    scored = build_scored(
        (6, "positive", {"sentence_index": 0}), (6, "negative", {"sentence_index": 1})
    )
    words = scored["text"].str.split().str[-1]
    scored.insert(3, "sentence", scored["text"] + ".")
    scored = scored.assign(
        id=[f"r{index % 6}" for index in scored.index],
        text="The nurses were lovely. The parking was dreadful.",
        evidence=[[{"text": word, "start": 0, "end": 0, "weight": 0.5}] for word in words],
    ).sort_values(["id", "sentence_index"])
    page = run_report(scored, text_column="text")[0]
    assert "The nurses were lovely. The parking was <mark>dreadful</mark>." in page
