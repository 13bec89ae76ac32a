import pandas as pd
import pyarrow as pa
import pytest

from emoprobe.text.validation import convert_value, get_text_status, normalize_missing_values


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            "N/A|n.a.|NA|n / a|-|--|...|?|See above.|same as above|Did not answer|Nothing|"
            "nothing!|[No comment]|Don’t know|<p>Ｎ／Ａ</p>|N/A N/A|NULL|(blank)",
            "non_answer",
        ),
        (
            "No|Nothing to improve|Nothing helped|None of them cared|:(|-_-|!!!|Empty|nan|0|"
            "See above, and it was rude|www.example.com",
            "ok",
        ),
        ("| \t|\u200b\u200d|<p>&nbsp;</p>|\x00", "empty"),
    ],
)
def test_status_depends_on_whole_answer(texts, expected):
    assert [text for text in texts.split("|") if get_text_status(text) != expected] == []


def test_missing_values_ignore_case_and_number_type():
    missing = normalize_missing_values([-99, "Not  asked"])
    values = ["-99", -99.0, "NOT ASKED.", "99", "not asked why"]
    statuses = [get_text_status(convert_value(value), missing) for value in values]
    assert statuses == ["non_answer"] * 3 + ["ok"] * 2
    assert normalize_missing_values("Skip it") == ("skip it",)


@pytest.mark.parametrize("value", [None, float("nan"), pd.NA, pd.NaT, pa.scalar(None, pa.string())])
def test_missing_value_converts_to_empty_text(value):
    assert convert_value(value) == ""
