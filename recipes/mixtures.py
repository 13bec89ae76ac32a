"""The tables that each bundled emotion model learns from, and their rows per epoch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import corpora
import label_maps
import pandas as pd
import synthetic

from emoprobe.data.corpus import Corpus, load_corpus
from emoprobe.training import ExtraTable

READOUTS = ["neutral", *corpora.PAD]
Reader = Callable[[Path, str], pd.DataFrame]
read_dynasent = partial(corpora.read_feedback, name="dynasent")


def build_english_corpus(data: Path, more_tables: Sequence[ExtraTable] = ()) -> Corpus:
    """Only the tables with a `valid` split decide the temperatures and thresholds."""
    stories = corpora.remove_held_out_texts(data, corpora.read_situations(data, "train"))
    comments = corpora.read_goemotions(data, "valid")
    # BRIGHTER's English sets the convention for `ekman`, and has no disgust.
    unrated = sorted(label_maps.EKMAN_GROUPS.keys() - {"disgust"})
    comments["ekman"] = [
        label_maps.format_cell(["disgust"] * ("disgust" in cell), unknown=unrated)
        for cell in comments["ekman"]
    ]
    read = partial(_read_table, data)
    tables = [
        _build_table(
            data, corpora.read_goemotions(data, "train"), 43_000, ["ekman", "neutral"], comments
        ),
        read(corpora.read_brighter, 4000, validate=True),
        read(corpora.read_emobank, 10_000, validate=True),
        read(corpora.read_tweets, 20_000, ["neutral", "empathetic"], validate=True),
        read(corpora.read_isear, 2500),
        read(corpora.read_care_opinion, 500),
        read(corpora.read_facebook, 1500, ["pleasure", "arousal"]),
        read(partial(corpora.read_feedback, name="airline-tweets"), 2500, ["sentiment", "neutral"]),
        read(partial(corpora.read_feedback, name="m-absa"), 4000),
        *_read_open_tables(data),
        *more_tables,
    ]
    corpus = load_corpus(
        stories.rename(columns={"empathetic": "label"}),
        valid=corpora.read_situations(data, "valid").rename(columns={"empathetic": "label"}),
        label_set="empathetic",
        label_sets=["goemotions", "ekman", "sentiment"],
        readouts=READOUTS,
        extra=tables,
    )
    return replace(corpus, name="empathetic-dialogues")


def build_distillation_corpus(data: Path, texts_per_epoch: int) -> Corpus:
    """Add `texts_per_epoch` unlabelled texts, for the teacher to label."""
    sentences = corpora.read_translations(data, "train", "tatoeba")["teacher_text"].unique()
    general = pd.concat(
        [pd.DataFrame({"text": sentences}), corpora.read_xed(data, "train")[["text"]]]
    )
    tables = [
        _build_table(data, _edit_stories(data), texts_per_epoch * 3 // 4),
        _build_table(data, general, texts_per_epoch // 4),
    ]
    return build_english_corpus(data, tables)


def build_multilingual_corpus(data: Path) -> Corpus:
    """The teacher reads English only, so a blank `teacher_text` keeps it from the other tables."""

    def read_foreign(reader: Callable[..., pd.DataFrame], data: Path, split: str) -> pd.DataFrame:
        return reader(data, split, is_english=False).assign(teacher_text="")

    def read_emotions(data: Path, split: str) -> pd.DataFrame:
        table = read_foreign(corpora.read_brighter, data, split)
        # The encoder was not pretrained on most of the other languages.
        return table[table["language"].isin("af arq ary de es hi mr pt ro ru sv uk zh".split())]

    read = partial(_read_table, data)
    tables = [
        read(partial(corpora.read_translations, name="tatoeba"), 55_000),
        read(partial(corpora.read_translations, name="m-absa"), 40_000),
        read(partial(read_foreign, corpora.read_tweets), 16_000, ["neutral", "empathetic"], True),
        read(read_emotions, 32_000, validate=True),
    ]
    return build_english_corpus(data, tables)


def build_open_corpus(data: Path) -> Corpus:
    """Only corpora that allow commercial use, and model-written texts."""
    train, valid = (
        corpora.read_goemotions(data, split, with_pad=True).rename(columns={"goemotions": "label"})
        for split in ("train", "valid")
    )
    corpus = load_corpus(
        corpora.remove_held_out_texts(data, train),
        valid=valid.drop(columns=corpora.PAD),
        multi_label=True,
        label_set="goemotions",
        label_sets=["ekman", "sentiment"],
        readouts=READOUTS,
        extra=[*_read_open_tables(data), _read_table(data, corpora.read_xed, 3000, ["ekman"])],
    )
    return replace(corpus, name="goemotions")


def _read_open_tables(data: Path) -> list[ExtraTable]:
    written = synthetic.fill_slots(corpora.read_written_texts())
    parts = pd.concat([written, read_dynasent(data, "train"), corpora.read_nhs(data, "train")])
    joined = synthetic.join_sentences(corpora.remove_held_out_texts(data, parts), 30_000)
    read = partial(_read_table, data)
    return [
        read(corpora.read_nhs, 7000, validate=True),
        read(read_dynasent, 6500, validate=True),
        read(corpora.read_cebab, 4000),
        read(corpora.read_vader, 5000, ["pleasure", "neutral"]),
        _build_table(data, written, 12_000),
        _build_table(data, joined, 8000),
    ]


def _edit_stories(data: Path) -> pd.DataFrame:
    stories = corpora.remove_held_out_texts(data, corpora.read_situations(data, "train"))
    return synthetic.edit_stories(stories, 200_000)


def _read_table(
    data: Path,
    reader: Reader,
    texts_per_epoch: int,
    bias: Sequence[str] = (),
    validate: bool = False,
) -> ExtraTable:
    valid = reader(data, "valid") if validate else None
    return _build_table(data, reader(data, "train"), texts_per_epoch, bias, valid)


def _build_table(
    data: Path,
    train: pd.DataFrame,
    texts_per_epoch: int,
    bias: Sequence[str] = (),
    valid: pd.DataFrame | None = None,
) -> ExtraTable:
    splits = {"train": corpora.remove_held_out_texts(data, train)}
    return ExtraTable(splits if valid is None else splits | {"valid": valid}, texts_per_epoch, bias)
