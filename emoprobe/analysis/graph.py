"""The emotion graph: changes in confusion between adjacent layers, with a significance test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import sparse
from scipy.special import ndtri

from emoprobe.analysis.plots.graph import plot_graph
from emoprobe.errors import UserError
from emoprobe.utils.statistics import QUANTILES

MIN_WEIGHT, MAX_WEIGHT = 2.0, 200.0
MAX_Q_VALUE = 0.05
RESAMPLE_BLOCKS, BLOCK_SIZE = 20, 100
TOLERANCE = 1e-9


@dataclass(frozen=True)
class EmotionGraph:
    """The edges of the emotion graph.

    Attributes:
        table: One row per edge.
        chance_edges: Per `from_layer`, the mean edge count when each text's two predictions are
            swapped at random.
    """

    table: pd.DataFrame
    chance_edges: list[float]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the last two pairs of layers, as in the paper.

        Args:
            ax: Axes to draw on. None creates a figure.

        Returns:
            The axes.
        """
        return plot_graph(self.table, self.chance_edges, MIN_WEIGHT, MAX_Q_VALUE, ax)

    def write_graphml(self, path: str | Path) -> None:
        """Write the edges as GraphML.

        Args:
            path: Path of the file.
        """
        graph = nx.from_pandas_edgelist(self.table, edge_attr=True, create_using=nx.MultiDiGraph)
        nx.write_graphml(graph, path, edge_id_from_attribute="id")


def emotion_graph(gold: Sequence[Any], predictions: Any, seed: int = 0) -> EmotionGraph:
    """Find the edges s → t with H(s, t) ≥ 2, each with a confidence interval and a q-value.

    Args:
        gold: One gold label per text.
        predictions: `predictions[run][layer]` holds one label per text.
        seed: Seed of the permutation test.

    Returns:
        The graph.

    Raises:
        UserError: If `predictions` does not have that shape.
    """
    names, gold_ids, predicted = _encode_labels(gold, predictions)
    shifts, keys = _compute_shifts(gold_ids, predicted, len(names))
    weights = shifts.sum(axis=0)
    q_values, null_edge_rates = _run_permutation_test(shifts, np.random.default_rng(seed))

    edges = np.flatnonzero(np.abs(weights) >= MIN_WEIGHT - TOLERANCE)
    layer, first, second = (key[edges] for key in keys)
    forward = weights[edges] > 0
    low, high = _compute_intervals(
        shifts[:, edges] * np.where(forward, 1.0, -1.0),
        gold_ids,
        np.stack([first, second]),
        selected_share=len(edges) / max(int((keys[1] != keys[2]).sum()), 1),
    )
    table = pd.DataFrame(
        {
            "from_layer": layer,
            "to_layer": layer + 1,
            "source": names[np.where(forward, first, second)],
            "target": names[np.where(forward, second, first)],
            "weight": np.abs(weights[edges]),
            "ci_low": low,
            "ci_high": high,
            "q_value": q_values[edges],
            "supported": q_values[edges] <= MAX_Q_VALUE,
        }
    ).sort_values(["from_layer", "source", "target"], ignore_index=True)
    per_layer = [float(null_edge_rates[keys[0] == i].sum()) for i in range(predicted.shape[1] - 1)]
    return EmotionGraph(table, per_layer)


def _encode_labels(
    gold: Sequence[Any], predictions: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the label names, the gold ids, and the predicted ids as (runs, layers, texts)."""

    def to_list(items: Any) -> list[Any]:
        return list(items.values() if isinstance(items, Mapping) else items)

    runs = [to_list(run) for run in to_list(predictions)]
    layers = [layer for run in runs for layer in run]
    same_depth = len({len(run) for run in runs}) == 1
    has_valid_shape = all(
        not isinstance(layer, str) and len(layer) == len(gold) for layer in layers
    )
    if not (len(gold) and layers and same_depth and has_valid_shape):
        raise UserError(
            "predictions[run][layer] must hold one label for each gold label, and every run must "
            "have the same number of layers."
        )
    names, ids = np.unique(np.array([list(gold), *map(list, layers)]), return_inverse=True)
    ids = ids.reshape(-1, len(gold))
    return names, ids[0], ids[1:].reshape(len(runs), -1, len(gold))


def _compute_shifts(
    gold: np.ndarray, predicted: np.ndarray, label_count: int
) -> tuple[sparse.csc_array, tuple[np.ndarray, ...]]:
    """Compute each text's contribution to each H, as texts × hypotheses.

    A hypothesis is a pair of adjacent layers and a pair of labels with first < second. Its key,
    (layer, first, second), is also returned. Hypotheses that no text affects get no column.
    """
    run_count, layer_count, _ = predicted.shape
    run, layer, text = np.nonzero(predicted[:, :-1] != predicted[:, 1:])
    percent = 100 / np.bincount(gold)[gold[text]] / run_count
    # A changed prediction increments L(gold, new label), and decrements L(gold, old label).
    predicted_label = np.concatenate([predicted[run, layer + 1, text], predicted[run, layer, text]])
    layer, text, change = np.tile(layer, 2), np.tile(text, 2), np.concatenate([percent, -percent])
    source = gold[text]
    shape = (max(layer_count - 1, 1), label_count, label_count)
    pair = np.minimum(source, predicted_label), np.maximum(source, predicted_label)
    keys, column = np.unique(np.ravel_multi_index((layer, *pair), shape), return_inverse=True)
    parts = change * np.sign(predicted_label - source)
    matrix = sparse.csc_array((parts, (text, column)), shape=(len(gold), len(keys)))
    return matrix, np.unravel_index(keys, shape)


def _run_permutation_test(
    shifts: sparse.csc_array, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each hypothesis's q-value, and its edge frequency under the null hypothesis.

    Swapping a text's two predictions negates its row. The false discovery rate at a standardized H
    is the mean number of permuted hypotheses that reach it, divided by the observed number. Pooling
    all hypotheses resolves smaller rates than separate p-values can.
    """
    sd = np.maximum(np.sqrt(shifts.power(2).sum(axis=0)), TOLERANCE)
    observed = np.abs(shifts.sum(axis=0)) / sd

    def count_at_least(values: np.ndarray) -> np.ndarray:
        return values.size - np.searchsorted(np.sort(values, axis=None), observed - TOLERANCE)

    false_counts, edges = np.ones(len(observed)), np.zeros(len(observed))
    for _ in range(RESAMPLE_BLOCKS):
        swapped = np.abs(rng.choice([-1.0, 1.0], (BLOCK_SIZE, shifts.shape[0])) @ shifts)
        false_counts += count_at_least(swapped / sd)
        edges += (swapped >= MIN_WEIGHT - TOLERANCE).sum(axis=0)
    rounds = RESAMPLE_BLOCKS * BLOCK_SIZE
    rates = np.minimum(false_counts / (rounds + 1) / count_at_least(observed), 1)
    ascending_order = np.argsort(observed)
    rates[ascending_order] = np.minimum.accumulate(rates[ascending_order])
    return rates, edges / rounds


def _compute_intervals(
    shifts: Any, gold: np.ndarray, label_pairs: np.ndarray, selected_share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of each column's sum, which adds a paired difference for each of 2 labels.

    Each label gets one pseudo-text in each direction (Bonett & Price 2012), because most of these
    differences rest on a few texts. The edges were selected for being large, so the error rate is
    multiplied by `selected_share` (Benjamini & Yekutieli 2005).
    """
    label_count = max(gold.max(), label_pairs.max(initial=0)) + 1
    membership = sparse.eye_array(label_count, format="csc")[:, gold]
    sizes = np.bincount(gold, minlength=label_count)[label_pairs]
    sums, squares = (
        np.take_along_axis((membership @ values).toarray(), label_pairs, axis=0)
        for values in (shifts, shifts.power(2))
    )
    means = sums * sizes / (sizes + 2)
    variances = ((squares * sizes**2 + 2 * 100**2) / (sizes + 2) - means**2) / (sizes + 2)
    margin = -ndtri(QUANTILES[0] * selected_share) * np.sqrt(variances.sum(axis=0))
    centre, weight = means.sum(axis=0), sums.sum(axis=0)
    return (centre - margin).clip(-MAX_WEIGHT, weight), (centre + margin).clip(weight, MAX_WEIGHT)
