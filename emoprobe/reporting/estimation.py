"""Weighted shares and means, their differences, and the correction for multiple tests.

Every estimate derives from additive sums, so "the rest" is the total minus a group.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import hypergeom

from emoprobe.utils.statistics import LEVEL, QUANTILES, Z, compute_wilson_interval

FAMILY_ERROR_RATE = 1 - LEVEL


class Cells:
    """Answers divided into cells, such as groups, and clustered by person within each.

    Args:
        answers: Has the columns `weight` and `person`.
        keys: The cell of each answer. None makes one cell.

    Attributes:
        keys: The distinct keys, sorted.
    """

    def __init__(self, answers: pd.DataFrame, keys: Any = None) -> None:
        keys = np.zeros(len(answers), int) if keys is None else keys
        self._codes, self.keys = pd.factorize(keys, sort=True)
        people = answers["person"].to_numpy()
        self._clusters, distinct = pd.factorize(people * len(self.keys) + self._codes)
        self._cluster_codes = distinct % len(self.keys)
        self._weights = answers["weight"].to_numpy()

    def compute_sums(self, values: Any) -> pd.DataFrame:
        """Compute the sufficient statistics of a weighted mean and its cluster-robust variance.

        Args:
            values: One number or boolean per answer.

        Returns:
            One row per key. `count` is the number of answers, `matches` the unweighted sum of
            `values`, and `people` the number of distinct people.
        """
        values = np.asarray(values, float)
        weights = np.bincount(self._clusters, self._weights)
        totals = np.bincount(self._clusters, self._weights * values)
        by_answer = {"count": None, "matches": values, "answer_weight_square": self._weights**2}
        by_cluster = {
            "people": None,
            "weight": weights,
            "total": totals,
            "weight_square": weights**2,
            "total_square": totals**2,
            "product": weights * totals,
        }
        return pd.DataFrame(
            {name: np.bincount(self._codes, terms) for name, terms in by_answer.items()}
            | {name: np.bincount(self._cluster_codes, terms) for name, terms in by_cluster.items()},
            index=self.keys,
        )


def _compute_moments(sums: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return the weighted mean and its linearized variance."""
    mean = sums["total"] / sums["weight"]
    residual = sums["total_square"] - 2 * mean * sums["product"] + mean**2 * sums["weight_square"]
    return mean, residual.clip(lower=0) / sums["weight"] ** 2


def compute_kish_sizes(sums: pd.DataFrame) -> pd.Series:
    """Compute Kish's effective sample size.

    Args:
        sums: Output of `Cells.compute_sums`.

    Returns:
        One size per row. It equals `count` for equal weights.
    """
    return sums["weight"] ** 2 / sums["answer_weight_square"]


def compute_effective_size(answers: pd.DataFrame) -> float:
    """Compute Kish's effective sample size of all answers.

    Args:
        answers: Has the column `weight`.

    Returns:
        The size.
    """
    return answers["weight"].sum() ** 2 / (answers["weight"] ** 2).sum()


def estimate_shares(sums: pd.DataFrame) -> pd.DataFrame:
    """Estimate shares, with Wilson intervals at the effective sample size.

    That size is Kish's, or smaller where the cluster-robust variance implies it.

    Args:
        sums: Output of `Cells.compute_sums` for boolean values.

    Returns:
        The columns `count`, `total`, `share`, `low`, `high` and `effective_size`.
    """
    share, variance = _compute_moments(sums)
    share = share.clip(0, 1)
    # With few clusters the variance is itself uncertain, which the t quantile accounts for.
    t_quantile = stdtrit(np.maximum(sums["people"] - 1, 1), QUANTILES[1])
    factor = np.where(sums["people"] < sums["count"], (Z / t_quantile) ** 2, 1)
    size = (share * (1 - share) / variance * factor).where(
        variance > 1e-15, sums["weight"] ** 2 / sums["weight_square"]
    )
    size = size.clip(1, compute_kish_sizes(sums).clip(lower=1))
    low, high = compute_wilson_interval(share * size, size)
    counts = {"count": sums["matches"].round().astype(int), "total": sums["count"].astype(int)}
    return pd.DataFrame(counts | {"share": share, "low": low, "high": high, "effective_size": size})


def estimate_means(sums: pd.DataFrame, value_range: Any) -> pd.DataFrame:
    """Estimate means, with t intervals that are NaN for a single person.

    A small sample often lacks a rare, distant mode, so the variance includes that of one more
    person at a distance of `value_range`.

    Args:
        sums: Output of `Cells.compute_sums`.
        value_range: The maximum minus the minimum value, as a scalar or one per row.

    Returns:
        The columns `total`, `mean`, `low` and `high`.
    """
    mean, variance = _compute_moments(sums)
    size = (sums["weight"] ** 2 / sums["weight_square"]).where(sums["people"] > 1)
    variance = variance * size / (size - 1) + (value_range / size) ** 2
    margin = stdtrit(size - 1, QUANTILES[1]) * np.sqrt(variance)
    columns = {"mean": mean, "low": mean - margin, "high": mean + margin}
    return pd.DataFrame({"total": sums["count"]} | columns)


def compare_shares(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Compare independent shares, with Newcombe's interval and Fisher's mid-p test.

    Args:
        first: Output of `estimate_shares`.
        second: The same, with the same index.

    Returns:
        The columns `difference`, `difference_low`, `difference_high` and `p_value`.
    """
    difference = first["share"] - second["share"]
    below = np.hypot(first["share"] - first["low"], second["high"] - second["share"])
    above = np.hypot(first["high"] - first["share"], second["share"] - second["low"])
    sizes = [each["effective_size"].round() for each in (first, second)]
    counts = [(each["share"] * n).round() for each, n in zip((first, second), sizes, strict=True)]
    parameters = (sizes[0] + sizes[1], counts[0] + counts[1], sizes[0])
    tail = hypergeom.cdf(counts[0], *parameters) - hypergeom.pmf(counts[0], *parameters) / 2
    return pd.DataFrame(
        {
            "difference": difference,
            "difference_low": difference - below,
            "difference_high": difference + above,
            "p_value": (2 * np.minimum(tail, 1 - tail)).clip(0, 1),
        }
    )


def select_significant(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Apply the weighted Holm procedure at `FAMILY_ERROR_RATE`.

    Args:
        p_values: One per hypothesis.
        weights: Each hypothesis's positive share of the error rate, on any scale.

    Returns:
        Whether each null hypothesis is rejected.
    """
    order = np.argsort(p_values / weights, kind="stable")
    remaining = weights[order][::-1].cumsum()[::-1]
    passes = p_values[order] <= FAMILY_ERROR_RATE * weights[order] / remaining
    is_significant = np.zeros(len(order), bool)
    is_significant[order] = np.logical_and.accumulate(passes)
    return is_significant
