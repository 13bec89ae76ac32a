"""The confusion matrix."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from emoprobe.analysis.plots.confusion import plot_confusion


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix.

    Attributes:
        table: Text counts, with a row per gold label and a column per predicted label.
    """

    table: pd.DataFrame

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the matrix as a heat map.

        Args:
            ax: Axes to draw on. None creates a figure.

        Returns:
            The axes.
        """
        return plot_confusion(self.table, ax)


def confusion_matrix(gold: Any, predicted: Any) -> Confusion:
    """Count the texts of each pair of gold and predicted label.

    Args:
        gold: One gold label per text.
        predicted: One predicted label per text.

    Returns:
        A square matrix over the labels that occur in either argument.
    """
    counts = pd.crosstab(
        pd.Series(list(gold), name="gold"), pd.Series(list(predicted), name="predicted")
    )
    labels = counts.index.union(counts.columns).rename(None)
    return Confusion(counts.reindex(index=labels, columns=labels, fill_value=0))
