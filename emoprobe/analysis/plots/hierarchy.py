"""The figure of the emotion hierarchy."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list

from emoprobe.analysis.plots import canvas

MIN_STRONG_SUPPORT = 0.8


def plot_hierarchy(
    table: pd.DataFrame, tree: np.ndarray, emotions: list[str], ax: Axes | None
) -> Axes:
    """Draw a dendrogram with the support of each branch.

    Args:
        table: `EmotionHierarchy.table`.
        tree: SciPy linkage matrix.
        emotions: Leaf names.
        ax: Axes to draw on. None creates a figure.

    Returns:
        The axes.
    """
    ax = canvas.create_axes(ax, 10, 1.5 + 0.3 * len(emotions))
    order = leaves_list(tree)
    nodes = [(0.0, float(row)) for row in np.argsort(order)]
    for (left, right, distance, _), (_, branch) in zip(tree, table.iterrows(), strict=True):
        (x1, y1), (x2, y2) = nodes[int(left)], nodes[int(right)]
        nodes.append((distance, (y1 + y2) / 2))
        weak = branch["support"] < MIN_STRONG_SUPPORT
        (line,) = ax.plot(
            [x1, distance, distance, x2],
            [y1, y1, y2, y2],
            color=canvas.GREY if weak else canvas.INK,
            linestyle=":" if weak else "-",
        )
        support = "" if np.isnan(branch["support"]) else f"{branch['support']:.0%}"
        canvas.set_tooltip(line, branch["emotions"], f"distance {distance:.2f}", support)
        if support and len(nodes) < 2 * len(emotions) - 1:  # the root always has full support
            ax.annotate(
                support,
                nodes[-1],
                (-3, 0),
                textcoords="offset points",
                ha="right",
                va="center",
                fontsize=8,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
            )

    ax.set_yticks(range(len(order)), [canvas.escape_label(emotions[leaf]) for leaf in order])
    ax.set(xlabel="Cosine distance", ylim=(len(order) - 0.5, -0.5))
    ax.set_xlim(left=-0.05 * tree[:, 2].max() - 1e-6)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if table["support"].notna().any():
        ax.set_title(f"Each branch with its support. Dotted: under {MIN_STRONG_SUPPORT:.0%}.")
    return ax
