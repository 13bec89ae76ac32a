"""Classification metrics."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from emoprobe.utils.statistics import (
    RESAMPLES,
    build_interval,
    compute_wilson_interval,
    sample_bootstrap_sums,
    sample_counts,
)

CALIBRATION_BINS = 15


def compute_single_label_metrics(gold: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Compute accuracy, F1 and calibration error.

    Args:
        gold: One class index per text.
        scores: Probabilities, as texts × labels.

    Returns:
        Metrics by name.
    """
    ranked = np.argsort(-scores, axis=1, kind="stable")
    is_correct = ranked[:, 0] == gold
    low, high = compute_wilson_interval(is_correct.sum(), len(gold))
    return {
        "n": len(gold),
        "accuracy": float(is_correct.mean()),
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "top3_accuracy": float((ranked[:, :3] == gold[:, None]).any(axis=1).mean()),
        "macro_f1": float(f1_score(gold, ranked[:, 0], average="macro")),
        "micro_f1": float(is_correct.mean()),
        "calibration_error": compute_calibration_error(scores.max(axis=1), is_correct),
    }


def compute_multi_label_metrics(gold: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """Compute macro, micro and per-sample F1, with bootstrap intervals.

    Args:
        gold: Indicators, as texts × labels.
        predictions: Predicted indicators of the same shape.

    Returns:
        Metrics by name. A correct empty prediction scores 1 in `samples_f1`, and 0 in
        `samples_f1_strict`.
    """
    outcomes, rng = compute_outcomes(gold, predictions), np.random.default_rng(0)
    by_text = outcomes.sum(axis=2, keepdims=True)
    metrics: dict[str, float] = {"n": len(gold)}
    # Micro-F1 is the macro-F1 of a single label that holds all outcomes.
    for name, values, pooled in (("macro_f1", outcomes, False), ("micro_f1", by_text, True)):
        resampled = map(compute_macro_f1, sample_counts(values[:, None], pooled, rng))
        metrics |= build_interval(name, compute_macro_f1(values.sum(axis=1)), *resampled)
    for name, zero_division in (("samples_f1", 1), ("samples_f1_strict", 0)):
        scores = compute_f1(by_text, zero_division)
        total, remainder = sample_bootstrap_sums(np.hstack([scores, 1 - scores]), rng).T
        pseudo_weight = rng.exponential(size=RESAMPLES)  # of a text that scores 0, or 1
        weight = total + remainder + pseudo_weight
        metrics |= build_interval(
            name, scores.mean(), total / weight, (total + pseudo_weight) / weight
        )
    return metrics


def compute_outcomes(gold: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Mark the true positives and the errors.

    Args:
        gold: Indicators, as texts × labels.
        predictions: Predicted indicators of the same shape.

    Returns:
        An array of shape (2, texts, labels). Its sum over texts is `counts`.
    """
    gold, predictions = gold.astype(bool), predictions.astype(bool)
    return np.array([gold & predictions, gold ^ predictions], dtype=float)


def compute_f1(counts: np.ndarray, zero_division: float = 0) -> np.ndarray:
    """Compute F1 elementwise.

    Args:
        counts: True positives and errors, stacked on the first axis.
        zero_division: The value where both are 0.

    Returns:
        F1 scores.
    """
    true_positives, errors = counts
    total = 2 * true_positives + errors
    return np.where(total > 0, 2 * true_positives / np.maximum(total, 1e-300), zero_division)


def compute_macro_f1(counts: np.ndarray) -> Any:
    """Average F1 over the labels.

    Args:
        counts: True positives and errors, of shape (2, ..., labels).

    Returns:
        Macro-F1, of shape (...).
    """
    return compute_f1(counts).mean(axis=-1)


def compute_micro_f1(counts: np.ndarray) -> Any:
    """Compute F1 from the counts of all labels together.

    Args:
        counts: True positives and errors, of shape (2, ..., labels).

    Returns:
        Micro-F1, of shape (...).
    """
    return compute_macro_f1(counts.sum(axis=-1, keepdims=True))


def compute_calibration_error(confidence: np.ndarray, is_correct: np.ndarray) -> float:
    """Compute the expected calibration error over equal-width bins.

    Args:
        confidence: Probability of each top label.
        is_correct: Whether each top label is correct.

    Returns:
        The weighted mean gap between confidence and accuracy.
    """
    bins = np.ceil(confidence * CALIBRATION_BINS).astype(int)
    return float(np.abs(np.bincount(bins, weights=confidence - is_correct)).sum() / len(is_correct))


def get_selection_metric(multi_label: bool) -> str:
    """Name the metric that selects the best epoch. It must not depend on thresholds.

    Args:
        multi_label: Whether the task is multi-label.

    Returns:
        `average_precision` or `accuracy`.
    """
    return "average_precision" if multi_label else "accuracy"


def compute_selection_metrics(gold: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    """Compute the metric that selects the best epoch.

    Args:
        gold: Class indices, or indicators as texts × labels.
        logits: Texts × labels.

    Returns:
        The value under the metric's name.
    """
    if gold.ndim == 1:
        value = np.mean(logits.argmax(axis=1) == gold)
    else:
        present = np.flatnonzero(gold.any(axis=0))
        value = np.mean([average_precision_score(gold[:, i], logits[:, i]) for i in present] or [0])
    return {get_selection_metric(gold.ndim == 2): float(value)}


def format_metrics(metrics: dict[str, float]) -> str:
    """Format metrics for the terminal.

    Args:
        metrics: `Evaluation.metrics`.

    Returns:
        One line.
    """
    if "accuracy" in metrics:
        template = (
            "accuracy {accuracy:.3f} (95% interval {accuracy_low:.3f} to {accuracy_high:.3f}), "
            "top-3 {top3_accuracy:.3f}, macro-F1 {macro_f1:.3f}, "
            "calibration error {calibration_error:.3f}"
        )
    else:
        template = (
            "macro-F1 {macro_f1:.3f} (95% interval {macro_f1_low:.3f} to {macro_f1_high:.3f}), "
            "micro-F1 {micro_f1:.3f}, per-text F1 {samples_f1:.3f} "
            "({samples_f1_strict:.3f} if a correct empty prediction scores 0)"
        )
    suffixes = [
        f", {key.rpartition('_')[0]} {'r' if key.endswith('_r') else 'AUC'} {value:.3f}"
        for key, value in metrics.items()
        if key.endswith(("_r", "_auc"))
    ]
    suffixes += [
        f", {key.removesuffix('_set_f1')} macro-F1 {value:.3f}"
        for key, value in metrics.items()
        if key.endswith("_set_f1")
    ]
    suffixes += [
        f", {value:.1%} wrongly called {key.removeprefix('called_')}"
        for key, value in metrics.items()
        if key.startswith("called_") and not key.endswith(("_r", "_auc", "_set_f1"))
    ]
    return f"{metrics['n']:,} texts, {template.format(**metrics)}{''.join(suffixes)}"
