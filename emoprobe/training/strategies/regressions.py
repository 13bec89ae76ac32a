"""One-vs-rest regressions with out-of-fold logits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from emoprobe.errors import UserError
from emoprobe.text.normalization import compute_duplicate_key
from emoprobe.training.folds import create_folds

FOLDS = 5
MAX_OUT_OF_FOLD_TEXTS = 10_000  # enough to fit a temperature and thresholds

FitLabel = Callable[[Any, np.ndarray], tuple[np.ndarray, float]]
"""From features, and whether each text has the label, to a weight per feature and a bias."""


def fit_regressions(
    fit_label: FitLabel, texts: list[str], features: Any, flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit one regression per label, on all texts and on cross-validation folds.

    Args:
        fit_label: Fits a single label.
        texts: Used to keep duplicates in one fold.
        features: Texts × features.
        flags: Indicators, as texts × labels.

    Returns:
        The weights (features × labels), the biases and the out-of-fold logits, which are NaN for
        the folds that a large corpus skips.

    Raises:
        UserError: If there are fewer than two distinct texts.
    """
    unique_count = len(set(map(compute_duplicate_key, texts)))
    if unique_count < 2:
        raise UserError("Training needs at least two different texts.")
    out_of_fold, scored_count = np.full(flags.shape, np.nan), 0
    for train_indices, test_indices in create_folds(texts, min(FOLDS, unique_count)):
        weight, bias = _fit_all_labels(fit_label, features[train_indices], flags[train_indices])
        out_of_fold[test_indices] = features[test_indices] @ weight + bias
        if (scored_count := scored_count + len(test_indices)) >= MAX_OUT_OF_FOLD_TEXTS:
            break
    return *_fit_all_labels(fit_label, features, flags), out_of_fold


def _fit_all_labels(
    fit_label: FitLabel, features: Any, flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weight = np.zeros((features.shape[1], flags.shape[1]))
    # A constant label gets zero weights, and its smoothed frequency as the bias.
    bias = logit((flags.sum(axis=0) + 0.5) / (len(flags) + 1))
    for label, has_label in enumerate(flags.T.astype(bool)):
        if has_label.any() and not has_label.all():
            weight[:, label], bias[label] = fit_label(features, has_label)
    return weight, bias
