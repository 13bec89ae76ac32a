from pathlib import Path

import pandas as pd
import pytest

from emoprobe import UserError
from emoprobe.data.corpus import load_corpus
from emoprobe.data.label_cells import declare_label_set
from emoprobe.data.label_names import normalize_label
from emoprobe.data.labels import read_aligned_texts
from emoprobe.data.sources import open_split
from emoprobe.data.table import ReadOptions

FIXTURES = Path(__file__).parent / "fixtures"
TEXTS = [f"text {i}" for i in range(24)]


@pytest.mark.parametrize(
    ("name", "expected", "warning"),
    [
        ("missing_markers", ["anger", "joy"], "line 26: read 'NA' as a blank label, in 2 rows"),
        ("singleton", ["anger", "joy", "jyo"], "line 26: the label 'jyo' has only one text"),
        ("numeric_padded", ["1", "2"], ""),
        ("invisible", ["anger", "joy"], ""),
        ("unicode_forms", ["colère", "joie"], ""),
    ],
)
def test_label_variants_are_unified(name, expected, warning, caplog):
    assert load_corpus(FIXTURES / f"labels_{name}.csv").train.label_names == expected
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("first", "second", "is_equal"),
    [
        ("very_happy", "Very happy", True),
        ("ｊｏｙ", "joy", True),
        ("-01", "-1.0", True),
        ("1.1", "1.10", False),
        ("-1", "1", False),
        ("A+", "A-", False),
    ],
)
def test_label_key(first, second, is_equal):
    assert (normalize_label(first) == normalize_label(second)) == is_equal


def test_label_set_spellings_are_unified():
    cells = pd.Series(["joy", "joy.", "joy\u200b", "01", "1"])
    assert declare_label_set("mood", cells)["labels"] == ["1", "joy"]


@pytest.mark.parametrize("name", ["repeated_id_column", "free_text_column", "demographic_flags"])
def test_metadata_is_not_detected_as_labels(name):
    with pytest.raises(UserError, match="--label-column"):
        load_corpus(FIXTURES / f"labels_{name}.csv")


@pytest.mark.parametrize(
    "columns",
    [
        {"consentGiven": ["yes", "no"] * 12},
        {"pid": [*range(12)] * 2},
        {"theme": ["a", "b"] * 12, "smoker": [0, 1] * 12, "insured": [1, 0] * 12},
        {"joy": [0, 1] * 12, "fear": [1, 0] * 12, "consent": [1] * 24},
    ],
)
def test_unnamed_ambiguous_columns_raise(columns):
    with pytest.raises(UserError, match="--label-column"):
        load_corpus(pd.DataFrame({"text": TEXTS, **columns}))


def test_named_free_text_column_raises():
    with pytest.raises(UserError, match="free text"):
        load_corpus(FIXTURES / "labels_free_text_column.csv", label_columns=["notes"])


def test_model_label_is_not_a_missing_marker():
    table = open_split(pd.DataFrame({"text": ["a"], "label": ["NA"]}), ReadOptions(), "test")
    assert read_aligned_texts(table, ["NA", "PA"], False, None, ()).labels == [("NA",)]
