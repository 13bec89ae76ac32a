"""Hierarchical clustering of the emotions, with bootstrap support per branch."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from emoprobe.analysis.embeddings import EmbeddingRuns, Embeddings, compute_cosines
from emoprobe.analysis.plots.hierarchy import plot_hierarchy
from emoprobe.errors import UserError


@dataclass(frozen=True)
class EmotionHierarchy:
    """A dendrogram of the emotions.

    Attributes:
        table: One row per branch, by ascending distance.
        tree: SciPy linkage matrix.
        emotions: Leaf names.
    """

    table: pd.DataFrame
    tree: np.ndarray
    emotions: list[str]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the dendrogram.

        Args:
            ax: Axes to draw on. None creates a figure.

        Returns:
            The axes.
        """
        return plot_hierarchy(self.table, self.tree, self.emotions, ax)


def emotion_hierarchy(embeddings: Embeddings, seed: int = 0) -> EmotionHierarchy:
    """Cluster the emotions by average cosine distance.

    Args:
        embeddings: Vectors indexed by emotion, or one such table per run.
        seed: Seed of the resampling.

    Returns:
        The hierarchy. `support` is the share of runs and resamples that have the same branch.

    Raises:
        UserError: If there are fewer than three labels.
    """
    runs = EmbeddingRuns(embeddings)
    if len(runs.emotions) < 3:
        raise UserError(f"embeddings must have at least 3 labels, got {len(runs.emotions)}.")
    tree = _compute_linkage(runs.compute_gram())
    branches, replicates = _list_branches(tree), runs.compute_replicate_grams(seed)
    branch_counts = Counter(
        branch for gram in replicates for branch in _list_branches(_compute_linkage(gram))
    )
    has_replicates = runs.has_replicates()
    table = pd.DataFrame(
        {
            "emotions": ["; ".join(sorted(runs.emotions[i] for i in b)) for b in branches],
            "distance": tree[:, 2],
            "support": [
                branch_counts[b] / len(replicates) if has_replicates[list(b)].all() else np.nan
                for b in branches
            ],
        }
    )
    return EmotionHierarchy(table, tree, runs.emotions)


def _compute_linkage(gram: np.ndarray) -> np.ndarray:
    return linkage(squareform(1 - compute_cosines(gram), checks=False), method="average")


def _list_branches(tree: np.ndarray) -> list[frozenset[int]]:
    members = [frozenset([leaf]) for leaf in range(len(tree) + 1)]
    for left, right in tree[:, :2].astype(int):
        members.append(members[left] | members[right])
    return members[len(tree) + 1 :]
