"""Decision thresholds of a multi-label model. A rare label seldom reaches 0.5."""

from collections.abc import Sequence

import numpy as np

from emoprobe.constants import OTHER_LABELS, THRESHOLD_METHODS
from emoprobe.errors import UserError
from emoprobe.text.normalization import normalize_name

MAX_RATE_FACTOR = 3
ThresholdSetting = str | dict[str, float]
"""One of `METHODS`, or values by label, in which `*` stands for the labels not named."""


def check_thresholds(setting: ThresholdSetting, labels: Sequence[str]) -> None:
    """Validate the `thresholds` setting before training.

    Args:
        setting: A method name, or values by label.
        labels: Label names, in class index order.

    Raises:
        UserError: If the method or a label is unknown, or a value is missing or outside [0, 1].
    """
    if isinstance(setting, dict):
        _resolve_explicit_thresholds(setting, labels)
    elif setting not in THRESHOLD_METHODS:
        raise UserError(
            f"thresholds must be values by label, or one of {', '.join(THRESHOLD_METHODS)}."
        )


def fit_thresholds(
    setting: ThresholdSetting,
    labels: Sequence[str],
    scores: np.ndarray,
    gold: np.ndarray,
    rates: np.ndarray,
) -> dict[str, float]:
    """Fit one threshold per label.

    Args:
        setting: Values by label, or a method. `rate` matches the label's training frequency,
            `expected-f1` treats the scores as true probabilities (Lipton et al. 2014), and `f1`
            maximizes F1 against `gold`.
        labels: Label names, in class index order.
        scores: Held-out probabilities, as texts × labels.
        gold: Held-out indicators, with NaN where unknown.
        rates: Frequency of each label in training.

    Returns:
        Thresholds by label.
    """
    if isinstance(setting, dict):
        return _resolve_explicit_thresholds(setting, labels)
    thresholds = {}
    for label, column, targets, rate in zip(labels, scores.T, gold.T, rates, strict=True):
        if (is_known := ~np.isnan(targets)).any():
            column, targets = column[is_known], targets[is_known]
        if rate in (0, 1):
            threshold = 1 - rate
        elif setting == "expected-f1":
            # Without a floor, an unpredictable rare label maximizes F1 by passing every text.
            floor = np.quantile(column, max(1 - MAX_RATE_FACTOR * rate, 0))
            threshold = max(_find_best_threshold(column, column), floor)
        elif (
            setting == "f1" and targets.sum() > 1
        ):  # a single positive is absent from its own fold's fit
            threshold = _find_best_threshold(column, targets)
        else:
            threshold = np.quantile(column, 1 - rate)
        thresholds[label] = float(threshold)
    return thresholds


def _find_best_threshold(scores: np.ndarray, targets: np.ndarray) -> float:
    """Return the midpoint of the two adjacent scores between which F1 is highest."""
    levels, level_indices, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    f1 = 2 * np.bincount(level_indices, targets).cumsum() / (counts.cumsum() + targets.sum())
    best = f1.argmax()
    return np.append(-levels, 0)[best : best + 2].mean()


def _resolve_explicit_thresholds(
    values: dict[str, float], labels: Sequence[str]
) -> dict[str, float]:
    by_name = {normalize_name(name): value for name, value in values.items()}
    if unknown := by_name.keys() - {OTHER_LABELS, *map(normalize_name, labels)}:
        raise UserError(f"There is a threshold for {min(unknown)!r}, which is not a label.")
    thresholds = {}
    for label in labels:
        value = by_name.get(normalize_name(label), by_name.get(OTHER_LABELS))
        if value is None or not 0 <= value <= 1:
            raise UserError(f"The label {label!r} needs a threshold from 0 to 1.")
        thresholds[label] = value
    return thresholds
