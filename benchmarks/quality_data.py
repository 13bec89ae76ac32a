"""Load the corpora and check texts of the quality benchmark as frames with a `text` column."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SEED = 0
SPLITS = ("valid", "test")
TEXTS_DIRECTORY = Path(__file__).parent / "texts"
MIN_NHS_WORD_COUNT = 4
NHS_VALID_STRIDE = 10  # Training must exclude the nhs-phase1 rows whose index is divisible by it.


def read_tsv(path: Path, **options: Any) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False, **options)


def sample_rows(frame: pd.DataFrame, limit: int | None) -> pd.DataFrame:
    """Return a seeded sample of at most `limit` rows, or all rows if `limit` is None."""
    if limit is not None and len(frame) > limit:
        frame = frame.sample(limit, random_state=SEED)
    return frame.reset_index(drop=True)


@dataclass(frozen=True)
class Corpora:
    """One split of a data directory, with at most `limit` rows per corpus and language."""

    directory: Path
    split: str
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise ValueError(f"split must be one of {SPLITS}, got {self.split!r}.")
        if self.limit is not None and self.limit < 1:
            raise ValueError(f"limit must be at least 1, got {self.limit}.")
        if not (self.directory / "corpora").is_dir():
            raise ValueError(f"data_directory must contain corpora/, got {str(self.directory)!r}.")

    @property
    def dev_or_test(self) -> str:
        """The name of `split` in GoEmotions and EmoBank."""
        return "dev" if self.split == "valid" else "test"

    def read_parquet(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.directory / "corpora" / f"{name}.parquet")

    def read_split(self, name: str) -> pd.DataFrame:
        """Return every row of the split, in every language, ignoring `limit`."""
        frame = self.read_parquet(name)
        return frame[frame["split"] == self.split]

    def load_corpus(self, name: str, language: str = "en") -> pd.DataFrame:
        frame = self.read_split(name)
        return sample_rows(frame[frame["language"] == language], self.limit)

    def load_nhs(self) -> pd.DataFrame:
        """Load rated answers: nhs-phase2 for test, and held-out nhs-phase1 rows for valid."""
        if self.split == "test":
            frame = self.read_parquet("nhs-phase2")
            valence = 3 - frame["sentiment"]
        else:
            frame = self.read_parquet("nhs-phase1").iloc[::NHS_VALID_STRIDE]
            valence = frame["criticality"].replace(0, np.nan)
        frame["label"] = np.sign(valence).map({1: "positive", 0: "neutral", -1: "negative"})
        frame = frame[frame["text"].str.split().str.len() >= MIN_NHS_WORD_COUNT]
        return sample_rows(frame.dropna(subset="label"), self.limit)

    def load_empathetic(self) -> pd.DataFrame:
        frame = read_tsv(self.directory / "empathetic-dialogues" / f"{self.split}.tsv")
        frame["text"] = frame["text"].str.split().str.join(" ")  # Commas precede two spaces.
        return sample_rows(frame, self.limit)

    def load_goemotions(self) -> pd.DataFrame:
        directory = self.directory / "goemotions"
        names = (directory / "emotions.txt").read_text().split()
        frame = read_tsv(directory / f"{self.dev_or_test}.tsv", names=["text", "ids", "id"])
        frame["labels"] = [[names[int(index)] for index in ids.split(",")] for ids in frame["ids"]]
        frame["annotated"] = [names] * len(frame)
        return sample_rows(frame, self.limit)

    def load_emobank(self) -> pd.DataFrame:
        frame = pd.read_csv(self.directory / "emobank" / "emobank.csv", keep_default_na=False)
        frame = frame.rename(columns={"V": "pleasure", "A": "arousal", "D": "dominance"})
        return sample_rows(frame[frame["split"] == self.dev_or_test], self.limit)

    def load_translations(self, name: str, pair_count: int) -> pd.DataFrame:
        """Load at most `pair_count` texts per language, each with its English `translation`."""
        frame = self.read_split(name)
        if name == "m-absa":
            # Every language gets the same sentences, so each English text is scored once.
            parallel = frame.pivot(index="sentence_id", columns="language", values="text").dropna()
            frame = parallel.rename(columns={"en": "translation"}).melt(
                "translation", value_name="text"
            )
        limit = min(pair_count, self.limit or pair_count)
        samples = [sample_rows(rows, limit) for _, rows in frame.groupby("language")]
        return pd.concat(samples, ignore_index=True)

    def load_check_texts(self, name: str) -> pd.DataFrame:
        frame = read_tsv(TEXTS_DIRECTORY / f"{name}.tsv")
        return sample_rows(frame[frame["split"] == self.split], self.limit)
