"""The emotion graph's figure."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from emoprobe.analysis.plots import canvas

MAX_ARROWS = 25  # more are illegible
EARLIER = {"linewidth": 1.2, "linestyle": "--"}
LATER = {"linewidth": 1.2, "linestyle": "-"}
BOTH = {"linewidth": 3.2, "linestyle": "-"}
STAR = {"marker": "*", "markersize": 15, "color": canvas.ORANGE, "markeredgecolor": "white"}


def plot_graph(
    table: pd.DataFrame, chance_edges: list[float], min_weight: float, max_q: float, ax: Axes | None
) -> Axes:
    """Draw the most significant edges of the last two pairs of layers.

    Args:
        table: `EmotionGraph.table`.
        chance_edges: Expected edge count per pair of layers.
        min_weight: Edge threshold, for the title.
        max_q: Significance threshold, for the legend.
        ax: Axes to draw on. None creates a figure.

    Returns:
        The axes.
    """
    last = len(chance_edges) - 1
    edges = table[table["from_layer"] >= last - 1]
    ranked = edges.sort_values(["q_value", "weight"], ascending=[True, False])
    arrows = list(ranked.groupby(["source", "target"], sort=False))
    ax = canvas.create_axes(ax, 10, 8.5 if len(arrows) > 8 else 5 if arrows else 1)
    ax.set_axis_off()
    if last < 0:
        ax.set_title("A model with no probing layers has no emotion graph.")
        return ax

    title = (
        f"{len(edges)} edges with H ≥ {min_weight:g}, "
        f"of which {edges['supported'].sum()} supported. "
        f"Chance alone would give about {sum(chance_edges[-2:]):.0f}."
    )
    if len(arrows) > MAX_ARROWS:
        title += f"\nThe {MAX_ARROWS} arrows with the lowest q are drawn."
    ax.set_title(title)
    if arrows:
        _draw_edges(ax, arrows[:MAX_ARROWS], last)
        keys = [canvas.create_legend_entry(f"layers {last}→{last + 1}", **LATER)]
        if last > 0:
            earlier = canvas.create_legend_entry(f"layers {last - 1}→{last}", **EARLIER)
            keys = [earlier, *keys, canvas.create_legend_entry("both", **BOTH)]
        canvas.add_legend(
            ax, [*keys, canvas.create_legend_entry(f"supported (q ≤ {max_q:g})", **STAR)], columns=4
        )
    return ax


def _draw_edges(ax: Any, arrows: list, last: int) -> None:
    pairs = [pair for pair, _ in arrows]
    position = _compute_layout(nx.Graph(pairs))
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.15, 1.15))
    for (source, target), rows in arrows:
        style = BOTH if len(rows) > 1 else LATER if rows["from_layer"].item() == last else EARLIER
        start, end = position[source], position[target]
        if (target, source) in pairs:  # offset antiparallel edges
            offset = 0.012 * (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
            start, end = start + offset, end + offset
        supported = rows["supported"].any()
        colour = canvas.ORANGE if supported else canvas.GREY
        (line,) = ax.plot(
            *np.array([start, end + 0.04 * _normalize_vector(start - end)]).T, color=colour, **style
        )
        head = FancyArrowPatch(
            end + 0.06 * _normalize_vector(start - end),
            tuple(end),
            arrowstyle="-|>",
            mutation_scale=20,
            shrinkA=0,
            shrinkB=5,
            color=colour,
        )
        ax.add_patch(head)
        if supported:
            ax.plot(*(start + end) / 2, **STAR)
        details = [
            f"layers {row.from_layer}→{row.to_layer}: H = {row.weight:.1f} "
            f"({row.ci_low:.1f} to {row.ci_high:.1f}), q = {row.q_value:.2f}"
            for row in rows.itertuples()
        ]
        for artist in (line, head):
            canvas.set_tooltip(artist, f"{source} → {target}", *details)

    points = np.array(list(position.values()))
    ax.scatter(*points.T, s=55, color=canvas.INK, zorder=3)
    lines = np.array([[position[source], position[target]] for source, target in pairs])
    labels = list(map(canvas.escape_label, position))
    canvas.draw_labels(
        ax, points, labels, x_lines=lines[..., 0], y_lines=lines[..., 1], textsize=11
    )


def _normalize_vector(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _compute_layout(graph: nx.Graph) -> dict[str, np.ndarray]:
    """Compute a Kamada-Kawai layout, with a fixed distance between disconnected components."""
    paths = dict(nx.shortest_path_length(graph))
    component_distance = max(max(lengths.values()) for lengths in paths.values()) * 0.5 + 1.5
    distances = {a: {b: paths[a].get(b, component_distance) for b in graph} for a in graph}
    start = nx.spring_layout(graph, seed=0)
    return nx.kamada_kawai_layout(graph, dist=distances, pos=start)
