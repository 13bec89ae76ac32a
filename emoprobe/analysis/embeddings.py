"""Emotion embeddings from one or more runs, pooled or resampled."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from emoprobe.errors import UserError

Embeddings: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]
"""Vectors indexed by emotion, or one such table per run.

An emotion may have several rows, such as one per text. Its embedding is then their mean, and
resampling them shows how much a result depends on the texts.
"""

RESAMPLES = 200
MIN_ROWS_TO_RESAMPLE = 3


class EmbeddingRuns:
    """Validated emotion embeddings of one or more runs.

    Args:
        embeddings: Vectors indexed by emotion, or one such table per run.

    Raises:
        UserError: If a table is empty or not finite, or the runs have different labels.
    """

    def __init__(self, embeddings: Embeddings) -> None:
        tables = [embeddings] if isinstance(embeddings, pd.DataFrame) else list(embeddings)
        if not tables or any(table.empty for table in tables):
            raise UserError("embeddings is empty: no label has a vector.")
        tables = [table.rename(index=str) for table in tables]
        self.emotions: list[str] = list(tables[0].index.unique())
        if any(set(table.index) != set(self.emotions) for table in tables):
            raise UserError("The runs have different labels, so they cannot be pooled.")
        try:
            self._rows = [
                [table.loc[[emotion]].to_numpy(float) for emotion in self.emotions]
                for table in tables
            ]
        except ValueError as error:
            raise UserError("embeddings must be numeric and indexed by emotion.") from error
        if not all(np.isfinite(rows).all() for run in self._rows for rows in run):
            raise UserError("embeddings contains NaN or infinite values.")

    def concatenate(self) -> np.ndarray:
        """Concatenate the runs' mean vectors.

        Each run learns its own space, so a mean across runs would mix unrelated axes.

        Returns:
            One row per emotion.
        """
        return np.hstack([[rows.mean(axis=0) for rows in run] for run in self._rows])

    def compute_gram(self) -> np.ndarray:
        """Compute the inner products of the concatenated vectors.

        Returns:
            An emotions × emotions matrix.
        """
        vectors = self.concatenate()
        return vectors @ vectors.T

    def has_replicates(self) -> np.ndarray:
        """Test whether there are enough runs or rows to estimate variance.

        Returns:
            One boolean per emotion.
        """
        counts = np.array([len(rows) for rows in self._rows[0]])
        return (counts >= MIN_ROWS_TO_RESAMPLE) | (len(self._rows) > 1)

    def compute_replicate_grams(self, seed: int) -> list[np.ndarray]:
        """Compute the inner products within each run, on resampled rows if there are several.

        Args:
            seed: Seed of the resampling.

        Returns:
            One emotions × emotions matrix per run and resample.
        """
        has_rows = any(len(rows) > 1 for run in self._rows for rows in run)
        rng, grams = np.random.default_rng(seed), []
        for run in self._rows:
            for _ in range(RESAMPLES if has_rows else 1):
                means = np.array([rng.choice(rows, len(rows)).mean(axis=0) for rows in run])
                grams.append(means @ means.T)
        return grams


def compute_cosines(gram: np.ndarray) -> np.ndarray:
    """Normalize inner products.

    Args:
        gram: A Gram matrix.

    Returns:
        The cosine similarities.
    """
    lengths = np.sqrt(np.maximum(np.diag(gram), 1e-24))
    return np.clip(gram / np.outer(lengths, lengths), -1, 1)
