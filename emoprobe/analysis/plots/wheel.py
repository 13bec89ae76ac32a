"""The emotion wheel's figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Wedge

from emoprobe.analysis.plots import canvas
from emoprobe.analysis.taxonomy import COLOURS, get_canonical_name

MIN_COSINE = 0.1
MIN_STABILITY = 0.8
RIM_RADIUS = 1.17


def plot_wheel(
    table: pd.DataFrame, basic: list[str], ax: Axes | None, shares: pd.Series | None
) -> Axes:
    """Draw each emotion between its two basic emotions.

    Args:
        table: Output of `EmotionWheel.annotate_dyads`.
        basic: Basic emotions in circle order.
        ax: Axes to draw on. None creates a figure.
        shares: Each label's share of a corpus, which sets the marker sizes.

    Returns:
        The axes.
    """
    ax = canvas.create_axes(ax, 11, 11)
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
    ax.set_axis_off()
    colour, positions = _draw_rim(ax, basic, shares)

    drawn = table[table["cosine"] >= MIN_COSINE]
    if shares is not None:
        drawn = drawn[drawn["emotion"].map(shares) > 0]
    sizes = (
        3 + 15 * drawn["cosine"]
        if shares is None
        else _select_marker_sizes(shares, drawn["emotion"])
    )
    drawn = drawn.assign(size=sizes).sort_values("size", ascending=False)
    for first, second in set(zip(drawn["first"], drawn["second"], strict=True)):
        ax.plot(*np.array([positions[first], positions[second]]).T, color=canvas.PALE, zorder=0.5)

    measured = drawn["stability"].notna().any()
    rows: list[Any] = list(drawn.itertuples())
    points = np.array([_interpolate_pair(positions, row) for row in rows]).reshape(-1, 2)
    # Offset the labels that have the same mix, so that their markers do not overlap.
    points[:, 0] += 0.045 * drawn.groupby(["first", "second", "weight"]).cumcount().to_numpy()
    for row, point in zip(rows, points, strict=True):
        is_unstable = measured and not row.stability >= MIN_STABILITY
        (dot,) = ax.plot(
            *point,
            marker="D" if is_unstable else "o",
            markersize=row.size * (0.8 if is_unstable else 1),
            color=_interpolate_pair(colour, row),
            markeredgecolor=canvas.INK,
            markeredgewidth=0.7,
        )
        canvas.set_tooltip(dot, *_format_tooltip(row), _format_share(shares, row.emotion).strip())
    labels = [canvas.escape_label(row.emotion) + _format_label_suffix(row, shares) for row in rows]
    rim = (RIM_RADIUS - 0.13) * np.exp(1j * np.linspace(0, 2 * np.pi, 49))
    canvas.draw_labels(
        ax,
        np.vstack([points, list(positions.values())]),
        labels,
        np.append(drawn["size"], _compute_square_sizes(basic, shares) * 1.2) / 2,
        x_lines=[rim.real],
        y_lines=[rim.imag],
        xlims=(-1.05, 1.05),
        ylims=(-1.05, 1.05),
        textsize=9.5,
    )

    title = (
        "Dot size: cosine with the mix. In brackets: Plutchik's name for a mix of 20:80 or closer."
    )
    if shares is not None:
        title = "Dot size: share of the texts. A mix with no text is not drawn."
    if hidden := list(table.loc[table["cosine"] < MIN_COSINE, "emotion"]):
        named = ", ".join(map(canvas.escape_label, hidden[:4])) + (", …" if len(hidden) > 4 else "")
        title += f"\nLike no mix (cosine under {MIN_COSINE}), and not drawn: {named}"
    ax.set_title(title, fontsize=11, pad=-10)
    if measured:
        style = {"linestyle": "", "markerfacecolor": canvas.PALE, "markersize": 9}
        stable = canvas.create_legend_entry(
            f"same pair in at least {MIN_STABILITY:.0%} of resamples", marker="o", **style
        )
        canvas.add_legend(
            ax, [stable, canvas.create_legend_entry("less stable", marker="D", **style)], 2, -0.03
        )
    return ax


def _draw_rim(ax: Axes, basic: list[str], shares: pd.Series | None) -> tuple[dict, dict]:
    """Draw the basic emotions clockwise from the top, and return their colours and positions."""
    known = all(get_canonical_name(label) in COLOURS for label in basic)
    colour, positions, span = {}, {}, 360 / len(basic)
    for i, label in enumerate(basic):
        base_colour = (
            COLOURS[get_canonical_name(label)] if known else colormaps["hsv"](i / len(basic))
        )
        angle = 90 - i * span
        colour[label] = np.array(to_rgb(base_colour))
        x, y = positions[label] = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        arc = angle - span / 2 + 0.5, angle + span / 2 - 0.5
        ax.add_patch(
            Wedge((0, 0), RIM_RADIUS, *arc, width=0.11, color=base_colour, alpha=0.55, linewidth=0)
        )
        ax.plot(
            *positions[label],
            "s",
            color=base_colour,
            markersize=_compute_square_sizes([label], shares)[0] * 0.85,
            markeredgecolor=canvas.INK,
        )
        upright = angle - 90 if y > -0.01 else angle + 90
        ax.text(
            x * (RIM_RADIUS - 0.058),
            y * (RIM_RADIUS - 0.058),
            canvas.escape_label(label) + _format_share(shares, label),
            rotation=upright,
            ha="center",
            va="center",
            fontsize=12,
            weight="bold",
            color=canvas.INK,
        )
    return colour, positions


def _compute_square_sizes(basic: list[str], shares: pd.Series | None) -> np.ndarray:
    return np.full(len(basic), 8.0) if shares is None else _select_marker_sizes(shares, basic)


def _interpolate_pair(values: dict[str, np.ndarray], row: Any) -> np.ndarray:
    return np.round(row.weight * values[row.first] + (1 - row.weight) * values[row.second], 9)


def _select_marker_sizes(shares: pd.Series, labels: Any) -> np.ndarray:
    return canvas.compute_marker_sizes(shares).reindex(labels).to_numpy()


def _format_share(shares: pd.Series | None, label: str) -> str:
    return "" if shares is None else f" {shares[label]:.1%}"


def _format_label_suffix(row: Any, shares: pd.Series | None) -> str:
    is_a_mix = row.plutchik_dyad and 0.15 < row.weight < 0.85  # otherwise one emotion dominates
    return _format_share(shares, row.emotion) or (f"\n({row.plutchik_dyad})" if is_a_mix else "")


def _format_tooltip(row: Any) -> list[str]:
    stability = "" if np.isnan(row.stability) else f", stability {row.stability:.2f}"
    return [
        f"{row.emotion} = {row.weight:.1f} {row.first} + {1 - row.weight:.1f} {row.second}",
        f"cosine {row.cosine:.2f}{stability}",
        row.plutchik_pair and f"Plutchik's own pair: {row.plutchik_pair}",
    ]
