"""The public corpora and the model-written texts, as tables with a column per output.

`data` is the directory that the README here describes. Each reader returns one split.
"""

import csv
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import label_maps
import numpy as np
import pandas as pd

from emoprobe.text.normalization import compute_duplicate_key

TEXTS = Path(__file__).parent / "texts"
BENCHMARK_TEXTS = Path(__file__).parents[1] / "benchmarks" / "texts"
PAD = ["pleasure", "arousal", "dominance"]
UNQUOTED = {"sep": "\t", "quoting": csv.QUOTE_NONE, "keep_default_na": False, "dtype": str}
NHS_VALIDATION_STEP = 10  # every tenth row of nhs-phase1 is held out
BRIGHTER_VALIDATION_STEP = 12  # its English valid split alone is too small to fit thresholds
MIN_HELD_OUT_WORDS = 4  # shorter texts, such as "Thank you", occur in every corpus


def read_situations(data: Path, split: str) -> pd.DataFrame:
    table = pd.read_csv(data / "empathetic-dialogues" / f"{split}.tsv", **UNQUOTED)
    if split == "train":
        table = pd.concat([table, pd.read_csv(TEXTS / "short-answers.tsv", **UNQUOTED)])
        table = table.drop_duplicates()
    cells = _expand_labels(table["text"], label_maps.expand_emotion, table["label"])
    return cells.assign(empathetic=table["label"].to_numpy())


def read_emobank(data: Path, split: str) -> pd.DataFrame:
    """Ratings from 1 to 5 become values from -1 to 1."""
    table = pd.read_csv(data / "emobank" / "emobank.csv", keep_default_na=False)
    table = table[table["split"] == {"valid": "dev"}.get(split, split)]
    values = (table[["V", "A", "D"]].set_axis(PAD, axis=1) - 3) / 2
    if split == "train":
        is_flat = (values["pleasure"].abs() < 0.06) & (values["arousal"] <= 0)
        values["neutral"] = np.select([is_flat, values["pleasure"].abs() > 0.29], [1, 0], np.nan)
    return values.assign(text=table["text"])


def read_goemotions(data: Path, split: str, with_pad: bool = False) -> pd.DataFrame:
    names = (data / "goemotions" / "emotions.txt").read_text().split()
    table = read_comments(data, split)

    def expand_ids(ids: str) -> dict[str, Any]:
        labels = [names[int(index)] for index in ids.split(",")]
        pad = label_maps.estimate_pad(labels) if with_pad else {}
        return label_maps.expand_goemotions(labels) | pad

    return _expand_labels(table["text"], expand_ids, table["labels"])


def read_brighter(data: Path, split: str, is_english: bool = True) -> pd.DataFrame:
    table = read_parquet(data, "brighter")
    table = table[(table["language"] == "en") == is_english]
    is_moved = (table["split"] == "train") & (table.index % BRIGHTER_VALIDATION_STEP == 0)
    table = table[table["split"].mask(is_moved & is_english, "valid") == split]
    cells = [
        label_maps.format_cell(labels, unknown=sorted(label_maps.EKMAN_GROUPS.keys() - set(rated)))
        for labels, rated in zip(table["labels"], table["annotated"], strict=True)
    ]
    return table[["text", "language"]].assign(ekman=cells)


def read_isear(data: Path, split: str) -> pd.DataFrame:
    table = _read_split(data, "isear", split)
    polarities = np.where(table["label"] == "joy", "positive", "negative")
    cells = _expand_labels(table["text"], label_maps.expand_sentiment, polarities)
    return cells.assign(empathetic=table["label"].map(label_maps.ISEAR_EMOTIONS).to_numpy())


def read_xed(data: Path, split: str) -> pd.DataFrame:
    """Lines with a placeholder are left out, because it gives their label away."""
    table = _read_split(data, "xed", split)
    table = table[~table["text"].str.contains("[", regex=False)]
    labels = [sorted(label_maps.EKMAN_GROUPS.keys() & set(row)) for row in table["labels"]]
    return table[["text"]].assign(ekman=list(map(label_maps.format_cell, labels)))


def read_nhs(data: Path, split: str) -> pd.DataFrame:
    """Model-labelled rows have every output. The others have the polarity of their rating."""
    table = read_parquet(data, "nhs-phase1")
    table = table[(table.index % NHS_VALIDATION_STEP == 0) == (split == "valid")]
    labels = pd.read_csv(TEXTS / "nhs-phase1-labels.tsv", **UNQUOTED).astype({"row": int})
    table = table.join(labels.set_index("row"))
    opposite = np.sign(table["criticality"]).map({-1: "positive", 1: "negative"})
    table = table[table["sentiment"] != opposite]
    is_labelled = table["sentiment"].notna()
    labelled = _expand_model_labels(table[is_labelled])
    return pd.concat([labelled, _expand_criticality(table[~is_labelled])])


def read_care_opinion(data: Path, split: str) -> pd.DataFrame:
    table = _read_split(data, "care-opinion", split)
    return _expand_criticality(table[table["text"].str.len() < 600])


def read_feedback(data: Path, split: str, name: str) -> pd.DataFrame:
    """Read a corpus of reviews or complaints whose `label` is a sentiment."""
    table = _read_split(data, name, split).dropna(subset="label")
    if name == "m-absa":  # its neutral is about an aspect, and not about the text
        table = table[table["label"] != "neutral"]
    return _expand_labels(table["text"], label_maps.expand_feedback_sentiment, table["label"])


def read_cebab(data: Path, split: str) -> pd.DataFrame:
    table = _read_split(data, "cebab", split).dropna(subset="rating")
    cells = ["negative", "negative or mixed", "neutral or mixed", "positive or mixed", "positive"]
    sentiments, is_mild = table["rating"].map(dict(enumerate(cells, 1))), table["rating"] == 2
    return _expand_labels(table["text"], label_maps.expand_feedback_sentiment, sentiments, is_mild)


def read_vader(data: Path, split: str) -> pd.DataFrame:
    names = ("vader-amazon", "vader-movies", "vader-nyt")
    table = pd.concat([_read_split(data, name, split) for name in names])
    valence = table["valence"]
    conditions = [valence < -0.8, valence > 0.8, valence.abs() < 0.25]
    sentiments = np.select(conditions, ["negative", "positive", "neutral"], "")
    cells = _expand_labels(
        table["text"], lambda cell: label_maps.expand_sentiment(cell) if cell else {}, sentiments
    )
    return cells.assign(pleasure=valence.to_numpy() * 0.14)  # matches EmoBank's spread


def read_facebook(data: Path, split: str) -> pd.DataFrame:
    table = _read_split(data, "facebook-va", split)
    values = {"pleasure": (table["valence"] - 5) * 0.14, "arousal": (table["arousal"] - 3) * 0.06}
    return table[["text"]].assign(**values)


def read_tweets(data: Path, split: str, is_english: bool = True) -> pd.DataFrame:
    """Training rows are repeated to balance the classes: only 15% of TweetEval's are negative."""
    table = _read_split(
        data, "tweeteval-sentiment" if is_english else "xlmt-sentiment", split, is_english
    )
    if split == "train":
        counts = table["label"].value_counts()
        table = table.loc[
            table.index.repeat((counts.max() / counts).round()[table["label"]].astype(int))
        ]
    return _expand_labels(table["text"], label_maps.expand_sentiment, table["label"])


def read_translations(data: Path, split: str, name: str) -> pd.DataFrame:
    """Return the texts of `tatoeba` or `m-absa` in other languages, each with its English text."""
    table = _read_split(data, name, split, is_english=False)
    if name == "tatoeba":
        return table[["text"]].assign(teacher_text=table["translation"])
    english = _read_split(data, name, split).set_index("sentence_id")["text"]
    return table[["text"]].assign(teacher_text=table["sentence_id"].map(english)).dropna()


def read_written_texts() -> pd.DataFrame:
    """Return the model-written texts, with their slots unfilled."""
    tables = [pd.read_csv(path, **UNQUOTED) for path in sorted(TEXTS.glob("written-*.tsv"))]
    paths = sorted(TEXTS.glob("plain-*.txt"))
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    plain = {"text": lines, "sentiment": "neutral", "empathetic": "", "goemotions": "neutral"}
    return _expand_model_labels(pd.concat([*tables, pd.DataFrame(plain)]))


def remove_held_out_texts(data: Path, table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows whose text, or English source, any corpus or benchmark uses for scoring."""
    keys = _collect_held_out_keys(data)
    for column in table.columns.intersection(["text", "teacher_text"]):
        table = table.loc[[compute_duplicate_key(text) not in keys for text in table[column]]]
    return table


@cache
def _collect_held_out_keys(data: Path) -> set[str]:
    tables = [read_parquet(data, path.stem) for path in (data / "corpora").glob("*.parquet")]
    tables = [table[table["split"] != "train"] for table in tables]
    tables += [read_parquet(data, "emoevent")]
    tables += [read_parquet(data, "nhs-phase1").iloc[::NHS_VALIDATION_STEP]]
    for read_split in (read_situations, read_emobank, read_comments):
        tables += [read_split(data, "valid"), read_split(data, "test")]
    tables += [pd.read_csv(path, **UNQUOTED) for path in BENCHMARK_TEXTS.glob("*.tsv")]
    texts = [text for table in tables for text in table.get("text", ())]
    # Chinese and Japanese have no spaces, so any non-ASCII text counts as long.
    return {
        compute_duplicate_key(t)
        for t in texts
        if len(t.split()) >= MIN_HELD_OUT_WORDS or not t.isascii()
    }


def _expand_labels(
    texts: pd.Series, expand: Callable[..., dict[str, Any]], *columns: Iterable[Any]
) -> pd.DataFrame:
    rows = list(map(cache(expand), *columns))
    return pd.DataFrame(rows).assign(text=texts.to_numpy())


def _expand_model_labels(table: pd.DataFrame) -> pd.DataFrame:
    columns = (table[name] for name in ("sentiment", "empathetic", "goemotions"))
    return _expand_labels(table["text"], label_maps.expand_model_labels, *columns)


def _expand_criticality(table: pd.DataFrame) -> pd.DataFrame:
    table = table.dropna(subset="criticality")
    rating = table["criticality"].astype(float)
    sentiments = np.select([rating < -2, rating < 0], ["negative", "negative or mixed"], "positive")
    expand = label_maps.expand_feedback_sentiment
    cells = _expand_labels(table["text"], expand, sentiments, rating > -4)
    return cells.assign(pleasure=rating.to_numpy() * 0.09)


def read_comments(data: Path, split: str) -> pd.DataFrame:
    path = data / "goemotions" / f"{'dev' if split == 'valid' else split}.tsv"
    return pd.read_csv(path, names=["text", "labels", "id"], index_col="id", **UNQUOTED)


def _read_split(data: Path, name: str, split: str, is_english: bool = True) -> pd.DataFrame:
    table = read_parquet(data, name)
    return table[(table["split"] == split) & ((table["language"] == "en") == is_english)]


@cache
def read_parquet(data: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(data / "corpora" / f"{name}.parquet")
