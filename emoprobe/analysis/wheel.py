"""The emotion wheel: each emotion as the most similar weighted mix of two basic emotions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from emoprobe.analysis.embeddings import EmbeddingRuns, Embeddings
from emoprobe.analysis.plots.wheel import plot_wheel
from emoprobe.analysis.taxonomy import BASIC_EMOTIONS, get_dyad_name, get_dyad_pair, match_labels
from emoprobe.errors import UserError
from emoprobe.tasks import is_neutral

WEIGHTS = np.arange(1, 10) / 10


@dataclass(frozen=True)
class EmotionWheel:
    """The best mix for each non-basic emotion.

    Attributes:
        table: One row per emotion. `weight` is the share of `first`.
        basic: The labels on the circle, in order.
    """

    table: pd.DataFrame
    basic: list[str]

    def annotate_dyads(self) -> pd.DataFrame:
        """Add Plutchik's name for each pair, and his pair for each emotion.

        Returns:
            A copy of `table` with `plutchik_dyad` and `plutchik_pair`.
        """
        return self.table.assign(
            plutchik_dyad=list(map(get_dyad_name, self.table["first"], self.table["second"])),
            plutchik_pair=list(map(get_dyad_pair, self.table["emotion"])),
        )

    def plot(self, ax: Axes | None = None, shares: pd.Series | None = None) -> Axes:
        """Draw the wheel. Without `shares`, marker size shows the cosine.

        Args:
            ax: Axes to draw on. None creates a figure.
            shares: Each label's share of a corpus, which sets the marker sizes.

        Returns:
            The axes.
        """
        return plot_wheel(self.annotate_dyads(), self.basic, ax, shares)


def emotion_wheel(
    embeddings: Embeddings, basic_emotions: Sequence[str] = BASIC_EMOTIONS, seed: int = 0
) -> EmotionWheel:
    """Fit each non-basic emotion as a mix of two basic emotions.

    Args:
        embeddings: Vectors indexed by emotion, or one such table per run.
        basic_emotions: At least three labels, in circle order.
        seed: Seed of the resampling.

    Returns:
        The wheel. `stability` is the share of runs and resamples that select the same pair, or NaN
        if there are too few rows.

    Raises:
        UserError: If a basic emotion has no label.
    """
    runs = EmbeddingRuns(embeddings)
    names = np.array(runs.emotions)
    basic = _match_basic_labels(basic_emotions, runs.emotions)
    others = np.flatnonzero(~np.isin(names, basic) & ~np.array(list(map(is_neutral, names))))
    circle = [runs.emotions.index(label) for label in basic]
    # Pair each basic emotion with those less than 180° ahead, which excludes opposites.
    pairs = np.array(
        [
            (circle[index], circle[(index + step) % len(circle)])
            for index in range(len(circle))
            for step in range(1, (len(circle) + 1) // 2)
        ]
    )
    pair, weight, cosine = _find_best_mixes(runs.compute_gram(), others, pairs)
    wins = [
        _find_best_mixes(gram, others, pairs)[0] == pair
        for gram in runs.compute_replicate_grams(seed)
    ]
    measurable = runs.has_replicates()[np.column_stack([others, pairs[pair]])].all(axis=1)
    table = pd.DataFrame(
        {
            "emotion": names[others],
            "first": names[pairs[pair, 0]],
            "second": names[pairs[pair, 1]],
            "weight": weight,
            "cosine": cosine,
            "stability": np.where(measurable, np.mean(wins, axis=0), np.nan),
        }
    )
    return EmotionWheel(table, basic)


def _match_basic_labels(names: Sequence[str], labels: list[str]) -> list[str]:
    found = match_labels(names, labels)
    if missing := [name for name in names if name not in found]:
        raise UserError(
            f"The wheel needs a label for each basic emotion, and there is none for "
            f"{', '.join(missing)}. Name your own, in circle order, with --basic-emotions."
        )
    if len(set(found.values())) < max(len(names), 3):
        raise UserError("The wheel needs at least three basic emotions, all of them different.")
    return list(found.values())


def _find_best_mixes(
    gram: np.ndarray, emotions: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each emotion's best pair index, weight and cosine."""
    first, second = pairs[:, :1], pairs[:, 1:]
    w, v = WEIGHTS, 1 - WEIGHTS
    mix_square = (
        w**2 * gram[first, first] + 2 * w * v * gram[first, second] + v**2 * gram[second, second]
    )
    rows = emotions[:, None, None]
    dot = w * gram[rows, first] + v * gram[rows, second]
    cosine = dot / np.sqrt(np.maximum(mix_square * gram[rows, rows], 1e-24))
    cosine = cosine.reshape(len(emotions), mix_square.size)
    pair, weight = np.divmod(cosine.argmax(axis=1), len(WEIGHTS))
    return pair, WEIGHTS[weight], cosine.max(axis=1)
