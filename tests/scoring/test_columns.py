import json

import pandas as pd
import pytest
from fake_backend import build_predictor

from emoprobe import UserError
from emoprobe.data.formats import xlsx_writer
from emoprobe.data.io import read_table
from emoprobe.run_scripts import predict
from emoprobe.run_scripts.cli import main
from emoprobe.scoring import job, score_dataframe, score_file

RESULT_KEYS = ["status", "label", "score", "neutral"]
ANSWERS = {
    "id": [7, 8, 9],
    "good": ["The nurses were lovely. Parking made me furious.", None, "Not asked"],
    "bad": ["They were <b>rude</b>", "N/A", "Estoy muy triste. No."],
}


@pytest.fixture
def survey(tmp_path):
    pd.DataFrame(ANSWERS).to_csv(tmp_path / "survey.csv", index=False)
    return tmp_path / "survey.csv"


@pytest.fixture
def run_predict(monkeypatch, capsys):
    def load_predictor(model, device, backend, text_count, **options):
        return build_predictor().replace_options(**options)

    def run(*arguments):
        assert main(["predict", *map(str, arguments)]) == 0
        return capsys.readouterr().err

    monkeypatch.setattr(job, "load_predictor", load_predictor)
    return run


def list_values(series):
    return [None if pd.isna(value) else value for value in series]


def test_several_text_columns_get_prefixed_results(survey, run_predict):
    output = survey.with_name("out.csv")
    columns = ["--text-column", "GOOD", "--text-column", "bad"]
    log = run_predict(survey, "-o", output, *columns, "--missing", "not asked")
    scored = pd.read_csv(output, keep_default_na=False)
    prefixed = [f"{column}_{key}" for column in ("good", "bad") for key in RESULT_KEYS]
    assert list(scored) == [*ANSWERS, *prefixed, "model"]
    assert list(scored["good_status"]) == ["ok", "empty", "non_answer"]
    assert list(scored["bad_status"]) == ["ok", "non_answer", "not_english"]
    assert list(scored["bad"]) == ANSWERS["bad"]
    assert set(scored["model"]) == {"owner/cues"}
    assert "3 rows of 'bad': 1 ok, 1 non_answer, 1 not_english." in log


@pytest.mark.parametrize("bundled", [["emotion"], ["emotion", "emotion-multilingual"]])
def test_summary_names_options_for_other_languages(survey, run_predict, monkeypatch, bundled):
    monkeypatch.setattr(predict, "list_bundled_models", lambda: bundled)
    log = run_predict(survey, "--text-column", "bad", "-o", survey.with_name("out.csv"))
    assert "--any-language" in log
    assert ("--model emotion-multilingual" in log) == (len(bundled) == 2)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "jsonl", "parquet"])
def test_by_sentence_writes_row_per_sentence_with_evidence(survey, run_predict, extension):
    output = survey.with_name(f"out.{extension}")
    run_predict(survey, "-o", output, "--text-column", "good", "--by", "sentence", "--explain")
    table = read_table(output)
    scored = pd.DataFrame(table.iter_rows(), columns=table.columns)
    assert list(scored)[3:] == ["sentence_index", "sentence", *RESULT_KEYS, "evidence", "model"]
    assert list(map(int, scored["id"])) == [7, 7, 8, 9]
    assert list(map(int, scored["sentence_index"])) == [0, 1, 0, 0]
    assert list(scored["label"][:2]) == ["joy", "anger"]
    cell = scored["evidence"][1]
    (word,) = cell if extension == "jsonl" else json.loads(cell)
    assert scored["sentence"][1][word["start"] : word["end"]] == "furious"


def test_sentence_rows_count_against_workbook_limit(survey, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 3)
    with pytest.raises(UserError, match="at most 3 rows"):
        score_file(
            survey, survey.with_name("o.xlsx"), build_predictor(), text_column="good", by="sentence"
        )


def test_dataframe_keeps_index_and_types():
    frame = pd.DataFrame(ANSWERS, index=["a", "a", "b"]).convert_dtypes()
    scored = score_dataframe(frame, ["good", "bad"], build_predictor(), by="sentence")
    pd.testing.assert_frame_equal(scored[list(frame)], frame.iloc[[0, 0, 1, 2]])
    assert list_values(scored["good_label"]) == ["joy", "anger", None, "neutral"]
    assert list_values(scored["bad_status"]) == ["ok", None, "non_answer", "not_english"]
    assert list_values(scored["bad_sentence_index"]) == [0, None, 0, 0]


def test_dataframe_matches_file(survey):
    options = {"text_column": "good", "scores": True, "missing": "Not asked"}
    predictor = build_predictor().replace_options(top_k=1)
    score_file(survey, survey.with_name("out.parquet"), predictor, **options)
    scored = score_dataframe(pd.DataFrame(ANSWERS), model=predictor, **options)
    expected = pd.read_parquet(survey.with_name("out.parquet"))
    pd.testing.assert_frame_equal(scored.iloc[:, 3:], expected.iloc[:, 3:], check_dtype=False)
    assert scored["score_joy"][0] + scored["score_anger"][0] == pytest.approx(1)


def test_dataframe_detects_text_column_and_avoids_collisions(tmp_path):
    predictor = build_predictor()
    predictor.backend.name_or_path = str(tmp_path / "mine")
    frame = pd.DataFrame({"text": ["It was lovely"], "Model": ["A4"]})
    scored = score_dataframe(frame, model=predictor)
    assert scored.iloc[0][["Model", "label", "emoprobe_model"]].tolist() == ["A4", "joy", "mine"]
    assert list(score_dataframe(frame[:0], "text", predictor)) == list(scored)
    with pytest.raises(UserError, match="no column called 'txt'"):
        score_dataframe(frame, "txt", predictor)


def test_directory_and_transcript_are_scored(tmp_path, run_predict):
    (tmp_path / "a.txt").write_text("It was lovely.\n\nWe left at five.")
    run_predict(tmp_path, "-o", tmp_path / "documents.csv")
    assert pd.read_csv(tmp_path / "documents.csv")["label"].tolist() == ["joy"]
    (tmp_path / "call.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>I am furious\n")
    run_predict(tmp_path / "call.vtt", "-o", tmp_path / "turns.csv")
    turns = pd.read_csv(tmp_path / "turns.csv")
    assert turns[["speaker", "label"]].to_numpy().tolist() == [["Ann", "anger"]]


def test_report_is_built_from_output_and_validated_first(tmp_path):
    source, output, page = tmp_path / "in.csv", tmp_path / "out.csv", tmp_path / "page.html"
    source.write_text("text,Site\n" + "It was lovely,North\nI am furious,South\n" * 30)
    predictor = build_predictor()
    with pytest.raises(UserError, match="'ward'"):
        score_file(source, output, predictor, report=page, group_by="ward")
    with pytest.raises(UserError, match="needs --report"):
        score_file(source, output, predictor, group_by="site")
    assert predictor.backend.token_count == 0
    score_file(source, output, predictor, report=page, group_by="site")
    assert all(text in page.read_text() for text in ("in.csv", "North", "owner/cues"))
