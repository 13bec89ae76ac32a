"""Confidence intervals and significance tests, all at the 95% level."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtri

LEVEL = 0.95
QUANTILES = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
Z = float(ndtri(QUANTILES[1]))
RESAMPLES = 1000
MAX_WEIGHTS_PER_BLOCK = 1_000_000
MAX_BOUNDARY_COUNT = 2
MIN_PSEUDO_COUNT = 0.5  # per label: the Jeffreys prior

Score = Callable[[np.ndarray], Any]
"""From true positives and errors of shape (2, ..., labels) to a metric of shape (...)."""


def compute_wilson_interval(count: Any, total: Any) -> tuple[Any, Any]:
    """Compute the Wilson score interval of a proportion, for scalars or arrays.

    Within `MAX_BOUNDARY_COUNT` of 0 or `total`, where its coverage falls to 84%, the outer bound is
    the one-sided Poisson bound (Brown, Cai & DasGupta 2001).

    Args:
        count: Number of successes.
        total: Number of trials.

    Returns:
        The lower and upper bounds.
    """

    def compute_lower_bound(successes: Any) -> Any:
        half_width = Z * np.sqrt(successes * (total - successes) / total + Z**2 / 4)
        wilson = (successes + Z**2 / 2 - half_width) / (total + Z**2)
        poisson = gammaincinv(np.maximum(successes, 1e-9), 1 - LEVEL) / total
        return np.minimum(wilson, np.where(successes <= MAX_BOUNDARY_COUNT, poisson, 1)).clip(0, 1)

    return compute_lower_bound(count), 1 - compute_lower_bound(total - count)


def sample_bootstrap_sums(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sum the columns under Bayesian bootstrap weights, which never drop a rare label's texts.

    Args:
        values: Texts × columns.
        rng: Source of the weights.

    Returns:
        `RESAMPLES` × columns.
    """
    # The exponential weights of identical rows add up to one gamma weight.
    rows, counts = np.unique(values, axis=0, return_counts=True)
    block_size = MAX_WEIGHTS_PER_BLOCK // RESAMPLES
    blocks = (slice(start, start + block_size) for start in range(0, len(rows), block_size))
    return sum(
        (
            rng.gamma(counts[each], size=(RESAMPLES, len(counts[each]))) @ rows[each]
            for each in blocks
        ),
        start=np.zeros((RESAMPLES, values.shape[1])),
    )


def sample_counts(
    outcomes: np.ndarray, pooled: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Resample outcome counts, and add pseudo-texts for the outcomes that the sample may lack.

    A plain bootstrap gives a label with no true positive an F1 of 0 in every resample.

    Args:
        outcomes: True positives and errors, of shape (2, models, texts, labels).
        pooled: Whether the metric pools all labels, which then share one pseudo-text.
        rng: Source of the weights.

    Returns:
        Counts with the pseudo-texts as errors, and counts with them as true positives. Both have
        the shape (2, models, `RESAMPLES`, labels).
    """
    _, model_count, text_count, label_count = outcomes.shape
    sums = sample_bootstrap_sums(np.moveaxis(outcomes, 2, 0).reshape(text_count, -1), rng)
    counts = np.moveaxis(sums.reshape(RESAMPLES, 2, model_count, label_count), 0, 2)
    shape = max(1 / label_count, 0 if pooled else MIN_PSEUDO_COUNT)
    pseudo_counts = rng.gamma(shape, size=(RESAMPLES, label_count))
    pessimistic, optimistic = counts.copy(), counts
    # Pooled, a wrong text typically has two errors: a missed label and a false one.
    pessimistic[1] += pseudo_counts * (2 if pooled else 1)
    optimistic[0] += pseudo_counts
    return pessimistic, optimistic


def build_interval(
    name: str, estimate: float, pessimistic: np.ndarray, optimistic: np.ndarray
) -> dict[str, float]:
    """Take each bound from the resamples that favour it.

    Args:
        name: Name of the metric.
        estimate: Its observed value, which the interval always contains.
        pessimistic: Resampled values for the lower bound.
        optimistic: Resampled values for the upper bound.

    Returns:
        `<name>`, `<name>_low` and `<name>_high`.
    """
    return {
        name: float(estimate),
        f"{name}_low": float(min(estimate, np.quantile(pessimistic, QUANTILES[0]))),
        f"{name}_high": float(max(estimate, np.quantile(optimistic, QUANTILES[1]))),
    }


def compare_paired(
    score: Score, first: np.ndarray, second: np.ndarray, pooled: bool = False
) -> dict[str, Any]:
    """Compare two models with a bootstrap interval and a permutation test.

    Args:
        score: Computes a metric from summed outcomes.
        first: One model's outcomes, of shape (2, texts, labels).
        second: The other model's outcomes.
        pooled: Whether `score` pools all labels, as accuracy and micro-F1 do.

    Returns:
        `difference`, its bounds, `p_value` and `separable`.
    """
    rng = np.random.default_rng(0)
    first_counts, second_counts = (each.sum(axis=1, keepdims=True) for each in (first, second))
    (observed,) = score(first_counts) - score(second_counts)
    gaps, repeats = np.unique(second - first, axis=1, return_counts=True)
    swapped = np.stack([rng.binomial(repeats, 0.5) @ gaps for _ in range(RESAMPLES)], axis=1)
    null_differences = score(first_counts + swapped) - score(second_counts - swapped)
    p_value = (1 + int((abs(null_differences) >= abs(observed) - 1e-12).sum())) / (RESAMPLES + 1)
    low, high = map(score, sample_counts(np.stack([first, second], axis=1), pooled, rng))
    interval = build_interval("difference", observed, low[0] - high[1], high[0] - low[1])
    return {**interval, "p_value": p_value, "separable": p_value <= 0.05}
