"""The figures of pleasure, arousal and dominance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.proj3d import proj_transform

from emoprobe.analysis.norms import DIMENSIONS
from emoprobe.analysis.plots import canvas

STYLES: dict[str, dict[str, Any]] = {
    "norm": {"marker": "o", "color": canvas.BLUE, "linestyle": ""},
    "predicted": {"marker": "^", "color": canvas.ORANGE, "linestyle": ""},
}


def plot_pad(table: pd.DataFrame, ax: Axes | None, shares: pd.Series | None) -> Axes:
    """Draw the emotions by pleasure and arousal.

    Args:
        table: `PadSpace.table`.
        ax: Axes to draw on. None creates a figure.
        shares: Each label's share of a corpus, which sets the marker sizes.

    Returns:
        The axes.
    """
    ax = canvas.create_axes(ax, 11, 8.5)
    lowest = min(table["arousal"].min() - 0.15, -0.2)
    ax.set(xlim=(-1.05, 1.1), ylim=(lowest, 1.05))
    _draw_plane(ax)
    if shares is not None:
        table = table[table["emotion"].map(shares) > 0]
    points = table[DIMENSIONS[:2]].to_numpy()
    labels = list(map(canvas.escape_label, table["emotion"]))
    sizes = np.full(len(table), 8.0)
    if shares is not None:
        shares = shares.reindex(table["emotion"])
        sizes = canvas.compute_marker_sizes(shares).to_numpy()
        labels = [f"{label} {share:.1%}" for label, share in zip(labels, shares, strict=True)]
    _draw_dots(ax, table, points, sizes)
    canvas.draw_labels(ax, points, labels, sizes / 2)
    _add_source_legend(ax, gap=0.07)

    # Each prediction has the same margins, and error bars that wide would hide the dots.
    if len(predicted := table[table["source"] == "predicted"]):
        pleasure, arousal = (_compute_margin(predicted, dimension) for dimension in DIMENSIONS[:2])
        ax.set_title(
            f"95% interval of a prediction: pleasure ± {pleasure:.2f}, arousal ± {arousal:.2f}"
        )
    return ax


def _draw_plane(ax: Axes) -> None:
    ax.set(xlabel="Pleasure", ylabel="Arousal")
    ax.axhline(0, color=canvas.PALE, zorder=0)
    ax.axvline(0, color=canvas.PALE, zorder=0)


def _compute_margin(rows: pd.DataFrame, dimension: str) -> float:
    ends = rows[[f"{dimension}_low", f"{dimension}_high"]]
    return float(ends.sub(rows[dimension], axis=0).abs().to_numpy().max())


def plot_pad_3d(table: pd.DataFrame, ax: Any) -> Axes:
    """Draw the emotions in three dimensions.

    Args:
        table: `PadSpace.table`.
        ax: Axes to draw on. None creates a figure.

    Returns:
        The axes.
    """
    ax = canvas.create_axes(ax, 11, 10, projection="3d")
    points = table[DIMENSIONS].to_numpy()
    low, high = (
        np.floor(points.min(axis=0) * 5 - 0.2) / 5,
        np.ceil(points.max(axis=0) * 5 + 0.2) / 5,
    )
    for axis, dimension, *limits in zip("xyz", DIMENSIONS, low, high, strict=True):
        ticks = [tick for tick in (-0.5, 0, 0.5) if limits[0] < tick < limits[1]]
        ax.set(**{f"{axis}lim": limits, f"{axis}label": dimension.title(), f"{axis}ticks": ticks})
    ax.view_init(elev=22, azim=-66)
    ax.grid(False)
    for x, y, z in points:
        ax.plot([x, x], [y, y], [low[2], z], color=canvas.PALE, marker=".", markevery=[0])
    _draw_dots(ax, table, points, np.full(len(table), 8.0))
    _label_projection(ax, points, list(map(canvas.escape_label, table["emotion"])))
    _add_source_legend(ax, gap=0.0)
    return ax


def _label_projection(ax: Any, points: np.ndarray, labels: list[str]) -> None:
    """Label the projected points on 2-D axes that overlay the 3-D axes."""
    ax.apply_aspect()
    x, y, _ = proj_transform(points[:, 0], points[:, 1], points[:, 2], ax.get_proj())
    projected = (ax.transData - ax.transAxes).transform(np.column_stack([x, y]))
    overlay = ax.figure.add_axes(ax.get_position(), xlim=(0, 1), ylim=(0, 1))
    overlay.set_axis_off()
    canvas.draw_labels(overlay, projected, labels)


def _draw_dots(ax: Any, table: pd.DataFrame, points: np.ndarray, sizes: np.ndarray) -> None:
    for (_, row), point, size in zip(table.iterrows(), points, sizes, strict=True):
        (dot,) = ax.plot(*point[:, None], markersize=size, alpha=0.85, **STYLES[row["source"]])
        values = [f"{dimension} {_format_value(row, dimension)}" for dimension in DIMENSIONS]
        canvas.set_tooltip(dot, f"{row['emotion']} ({row['source']})", *values)


def _format_value(row: pd.Series, dimension: str) -> str:
    interval = f" ({row[f'{dimension}_low']:.2f} to {row[f'{dimension}_high']:.2f})"
    return f"{row[dimension]:.2f}{interval if row['source'] == 'predicted' else ''}"


def _add_source_legend(ax: Axes, gap: float) -> None:
    keys = [canvas.create_legend_entry(source, **style) for source, style in STYLES.items()]
    canvas.add_legend(ax, keys, columns=2, gap=gap)
