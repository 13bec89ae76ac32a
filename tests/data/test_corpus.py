import datasets
import factories
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe import UserError
from emoprobe.data.corpus import load_corpus, split_validation
from emoprobe.data.labels import read_labelled_texts
from emoprobe.data.sources import open_split
from emoprobe.data.table import ReadOptions


def read_columns(options=None, **columns):
    size = len(next(iter(columns.values())))
    frame = pd.DataFrame({"text": [f"text {i}" for i in range(size)], **columns})
    return read_labelled_texts(open_split(frame, ReadOptions(), "train"), **options or {})


def test_label_spellings_are_unified():
    texts = read_columns(label=["Joy", "joy ", "JOY", "Fear", "3", "3.0"])
    assert (texts.label_names, texts.multi_label) == (["3", "Fear", "joy"], False)


def test_boolean_spellings_are_unified():
    texts = read_columns(
        a=["1", "1.0", "TRUE", "yes", "0"], b=["no", "", "False", "0.0", "1"], id=range(5)
    )
    assert (texts.labels, texts.multi_label) == ([("a",)] * 4 + [("b",)], True)


def test_invalid_flag_raises_with_row_number():
    with pytest.raises(UserError, match="row 3: 'b' holds 'ye'"):
        read_columns(a=[1, 0, 1], b=["yes", "no", "ye"])


@pytest.mark.parametrize(
    "joined",
    [
        "a;b",
        "a, b",
        "a|b",
        "['a', 'b']",
        ("a", "b"),
        "('a', 'b')",
        "['a' 'b']",
        np.array(["a", "b"]),
    ],
)
def test_delimited_names_parse_as_multi_label(joined):
    assert read_columns(labels=[joined, "b", None]).encode_targets().tolist() == [
        [1, 1],
        [0, 1],
        [0, 0],
    ]


def test_single_label_name_can_contain_comma():
    assert read_columns({"multi_label": False}, label=["a, b", "c"]).label_names == ["a, b", "c"]


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=20, unique=True))
def test_validation_split_is_complete_and_disjoint(rows):
    texts = read_columns(text=[f"text {n}" for n, _ in rows], label=[label for _, label in rows])
    train, valid = split_validation(texts)
    assert sorted(train.locations + valid.locations) == sorted(texts.locations)
    assert len(valid) and not set(train.texts) & set(valid.texts)


def test_validation_split_is_stratified_tenth():
    corpus = load_corpus(factories.build_corpus(200).assign(text=[f"text {i}" for i in range(200)]))
    assert sorted(corpus.valid.labels) == sorted([(label,) for label in factories.CUES] * 2)


def test_directory_source_provides_splits(tmp_path):
    for name, size in (("train.csv", 30), ("dev.csv", 20), ("test.csv", 10)):
        factories.build_corpus(size, seed=size).to_csv(tmp_path / name, index=False)
    assert list(map(len, load_corpus(tmp_path).get_splits().values())) == [30, 20, 10]
    assert len(load_corpus(tmp_path, valid=tmp_path / "test.csv").valid) == 10


def test_hub_dataset_decodes_class_ids_and_skips_hidden_labels(monkeypatch):
    def split(labels):
        texts = [f"a {labels}", f"b {labels}"]
        features = datasets.Features(
            sentence=datasets.Value("string"), label=datasets.ClassLabel(names=["sad", "joy"])
        )
        return datasets.Dataset.from_dict({"sentence": texts, "label": labels}, features)

    splits = {"train": split([0, 1]), "validation": split([1, 1]), "test": split([-1, -1])}
    hub = {("someone/feelings", "small"): datasets.DatasetDict(splits)}
    monkeypatch.setattr(datasets, "load_dataset", lambda *key: hub[key])
    corpus = load_corpus("someone/feelings:small")
    assert (corpus.train.labels, corpus.test) == ([("sad",), ("joy",)], None)


def test_missing_path_makes_no_hub_request(no_network):
    with pytest.raises(UserError, match="does not exist"):
        load_corpus("data/trian.csv")


def test_single_boolean_column_gives_two_classes():
    texts = read_columns(toxic=["1", "TRUE", "yes", "1.0", "0", "FALSE", "no"])
    assert texts.align_labels(["no", "yes"], False).encode_targets().tolist() == [1] * 4 + [0] * 3
    assert len(texts.label_names) == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": ["a", "b"] * 30 + ["a, b"]}, "row 61: this row has several labels"),
        ({"label": [[1, 0, 0], [0, 1, 1]]}, "looks like flags"),
        ({"mood": ["a", "b"], "status": ["ok"] * 2, "label": ["b", "b"]}, "model predictions"),
        ({"class": ["A", "B"], "joy": [0, 1], "fear": [1, 0]}, "--label-column"),
        ({"target": [0, 1], "is_retweet": [1, 0]}, "--label-column"),
    ],
)
def test_ambiguous_labels_raise(columns, message):
    with pytest.raises(UserError, match=message):
        read_columns(**columns)


def test_unrelated_status_column_is_not_treated_as_predictions():
    assert read_columns(status=["ok", "late"], label=["a", "b"]).label_names == ["a", "b"]


def test_missing_flag_column_raises():
    with pytest.raises(UserError, match="no column for the label 'c'"):
        read_columns(a=[0, 1], b=[1, 0]).align_labels(["a", "b", "c"], True)


def test_flag_column_may_be_blank_in_validation_split():
    train = pd.DataFrame({"text": list("pq"), "a": ["x", ""], "b": ["", "x"], "c": ["x", ""]})
    valid = train.assign(text=list("rs"), c="")
    assert load_corpus(train, valid=valid).valid.labels == [("a",), ("b",)]


def test_x_is_a_class_in_column_of_codes():
    assert read_columns(label=["0", "1", "x", "X"]).label_names == ["0", "1", "x"]
    with pytest.raises(UserError, match="'x' is not among"):
        read_columns(label=["0", "1", "x"]).align_labels(["0", "1"], False)


def test_decimal_comma_codes_are_single_labels():
    assert read_columns(label=["0,0", "1,0", "2,0", ""]).labels == [("0",), ("1",), ("2",), ()]
    assert read_columns(label=["0,0", "1,0", "99"]).labels == [("0",), ("1",), ("99",)]
    assert read_columns(label=["1,0", "2"]).labels == [("1", "0"), ("2",)]


@pytest.mark.parametrize("split", ["valid", "test"])
def test_overlapping_texts_are_removed_from_training(split):
    table = factories.build_corpus(200).drop_duplicates("text")
    part = table[:20].assign(text=table["text"][:20].str.upper())
    splits = load_corpus(table, **{split: part}).get_splits()
    assert len(splits.pop(split)) == 20
    assert {text for each in splits.values() for text in each.texts} == set(table["text"][20:])
    with pytest.raises(UserError, match="All training texts of the label"):
        load_corpus(table, **{split: table})


def test_small_split_overlap_is_kept():
    table = pd.DataFrame({"text": [f"text {i}" for i in range(400)], "label": ["a", "b"] * 200})
    assert len(load_corpus(table[:201], valid=table[200:]).train) == 201


def test_retweets_stay_in_one_split():
    tweets = [f"{'RT @u: ' * k}story {i} https://t.co/{k}" for i in range(40) for k in range(3)]
    corpus = load_corpus(pd.DataFrame({"text": tweets, "label": list("aaabbb") * 20}))
    train, valid = ({text.split()[-2] for text in s.texts} for s in (corpus.train, corpus.valid))
    assert len(valid) == 4 and not train & valid
