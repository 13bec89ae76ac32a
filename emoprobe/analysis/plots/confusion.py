"""The figure of a confusion matrix."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from emoprobe.analysis.plots import canvas

MIN_PRINTED_SHARE = 0.05


def plot_confusion(counts: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw a row-normalized heat map.

    Args:
        counts: `Confusion.table`.
        ax: Axes to draw on. None creates a figure.

    Returns:
        The axes.
    """
    size = len(counts)
    side = min(3.5 + 0.26 * size, 40)
    ax = canvas.create_axes(ax, side, side)
    totals = counts.sum(axis=1).to_numpy()
    for row, column in np.argwhere(counts.to_numpy()):
        count = counts.to_numpy()[row, column]
        share = count / totals[row]
        cell = Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=colormaps["Blues"](share**0.6))
        ax.add_artist(cell).set_in_layout(False)
        names = f"{counts.index[row]}, called {counts.columns[column]}"
        canvas.set_tooltip(cell, names, f"{count} of {totals[row]} ({share:.0%})")
        if share >= MIN_PRINTED_SHARE:
            ax.text(
                column,
                row,
                f"{100 * share:.0f}",
                ha="center",
                va="center",
                fontsize=8 if size > 12 else 11,
                color="white" if share > 0.45 else canvas.INK,
            )
    labels = list(map(canvas.escape_label, counts.index))
    ax.set_xticks(range(size), labels, rotation=90)
    ax.set_yticks(range(size), labels)
    ax.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5), aspect="equal")
    ax.set(xlabel="Predicted label", ylabel="Gold label")
    ax.set_title(f"Percent of each gold label, printed from {MIN_PRINTED_SHARE:.0%}")
    return ax
