"""Shared plotting helpers: axes, escaping, label layout, tooltips and rendering."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import textalloc
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

INK, GREY, PALE, BLUE, ORANGE = "#1f2933", "#7b8794", "#d9dee4", "#2457a6", "#c2570c"
MAX_LABEL_CHARACTERS = 32

_tooltips: WeakKeyDictionary[Artist, str] = WeakKeyDictionary()
ElementTree.register_namespace("", "http://www.w3.org/2000/svg")
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


def create_axes(ax: Axes | None, width: float, height: float, **options: Any) -> Any:
    """Create axes unless given, and hide the top and right spines.

    Args:
        ax: Axes to draw on. None creates a figure.
        width: Figure width in inches.
        height: Figure height in inches.
        **options: Passed to `add_subplot`.

    Returns:
        The axes.
    """
    if ax is None:
        ax = plt.figure(figsize=(width, height)).add_subplot(**options)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def escape_label(label: Any) -> str:
    """Truncate a label and escape Matplotlib's math syntax.

    Args:
        label: Any value.

    Returns:
        Printable text.
    """
    text = _replace_unprintable(str(label))
    if len(text) > MAX_LABEL_CHARACTERS:
        text = text[: MAX_LABEL_CHARACTERS - 1] + "…"
    return text.replace("$", r"\$")


def _replace_unprintable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def set_tooltip(artist: Artist, *lines: str) -> None:
    """Attach a tooltip, which `render_figure` writes into the SVG.

    Args:
        artist: The element under the pointer.
        *lines: Tooltip lines. Empty ones are dropped.
    """
    artist.set_gid(f"hover-{uuid4().hex}")
    _tooltips[artist] = "\n".join(map(_replace_unprintable, filter(None, lines)))


def create_legend_entry(label: str, **style: Any) -> Line2D:
    """Create a legend handle.

    Args:
        label: Legend text.
        **style: Passed to `Line2D`.

    Returns:
        The handle.
    """
    return Line2D([], [], label=label, **{"color": INK, **style})


def add_legend(ax: Axes, entries: list[Line2D], columns: int, gap: float = 0.0) -> None:
    """Add a legend below the axes.

    Args:
        ax: Target axes.
        entries: Legend handles.
        columns: Number of columns.
        gap: Distance from the axes, as a fraction of their height.
    """
    ax.legend(
        handles=entries,
        ncols=columns,
        loc="upper center",
        bbox_to_anchor=(0.5, -gap),
        frameon=False,
    )


def compute_marker_sizes(shares: pd.Series) -> pd.Series:
    """Scale marker area with share, above a minimum size.

    Args:
        shares: One share per label.

    Returns:
        Diameters in points.
    """
    return (26 * (shares / max(shares.max(), 1e-9)) ** 0.5).clip(lower=2.5)


def draw_labels(
    ax: Axes, points: np.ndarray, labels: Sequence[str], dot_radius: Any = 4, **options: Any
) -> None:
    """Label the first points without overlapping any point or label.

    Args:
        ax: Target axes.
        points: Coordinates of shape (n, 2).
        labels: Texts of the first `len(labels)` points.
        dot_radius: Marker radius in points, as a scalar or per point.
        **options: Passed to `textalloc.allocate`.
    """
    if not len(labels):
        return
    x, y = points.T
    radii = np.broadcast_to(dot_radius, len(points)) * ax.figure.dpi / 72
    textalloc.allocate(
        ax,
        x[: len(labels)],
        y[: len(labels)],
        list(labels),
        x_scatter=x,
        y_scatter=y,
        scatter_sizes=radii,
        text_scatter_sizes=radii[: len(labels)],
        **{
            "textsize": 10,
            "textcolor": INK,
            "linecolor": INK,
            "linewidth": 0.7,
            "avoid_label_lines_overlap": True,
            "margin": 0.004,
            "min_distance": 0.006,
            "max_distance": 0.25,
            "nbr_candidates": 800,
            **options,
        },
    )


def render_figure(ax: Axes, stem: Path | None = None) -> str:
    """Render a figure as SVG and close it.

    Args:
        ax: Any axes of the figure.
        stem: If given, the path without extension at which to save SVG and PNG files.

    Returns:
        The SVG markup.
    """
    figure: Any = ax.figure
    buffer = io.BytesIO()
    with _apply_export_settings():
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type", "Format"))
        )
        if stem is not None:
            figure.savefig(stem.with_name(f"{stem.name}.png"), dpi=150)
    root = ElementTree.fromstring(buffer.getvalue())
    texts = {artist.get_gid(): text for artist, text in _tooltips.items()}
    for element in root.findall(".//*[@id]"):
        if element.get("id") in texts:
            title = ElementTree.Element("title")
            title.text = texts[element.attrib.pop("id")]
            element.insert(0, title)
    plt.close(figure)
    svg = ElementTree.tostring(root, encoding="unicode")
    if stem is not None:
        stem.with_name(f"{stem.name}.svg").write_text(svg, encoding="utf-8")
    return svg


@contextmanager
def _apply_export_settings() -> Iterator[None]:
    # Keep SVG text elements, which are searchable and use the browser's fonts.
    settings: Any = {"svg.fonttype": "none", "savefig.bbox": "tight"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
