"""The share of negative answers by period, and changes with the mix of groups held constant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from emoprobe.reporting.disclosure import MIN_PEOPLE, pad_undated_answers
from emoprobe.reporting.estimation import Cells, compute_kish_sizes, estimate_shares
from emoprobe.utils.statistics import Z

MAX_PERIOD_COUNT = 18
MIN_MEDIAN_PERIOD_SIZE = 30
MIN_PERIODS_FOR_HALVES = 4
CHANGE_COLUMNS = ["difference", "difference_low", "difference_high", "p_value"]
# The pandas frequency and the label format of each unit, from fine to coarse.
UNITS = {
    "day": ("D", "%d %b %Y"),
    "week": ("W", "week ending %d %b %Y"),
    "month": ("M", "%b %Y"),
    "quarter": ("Q", "Q%q %Y"),
    "year": ("Y", "%Y"),
}


@dataclass(frozen=True)
class Trend:
    """One question's answers over time.

    Attributes:
        unit: A key of `UNITS`.
        undated_count: Number of answers without a date.
        withheld_count: Number of dated answers that `pad_undated_answers` excludes.
        periods: One row per period, with the columns `period`, `start`, `adjusted_share`, those of
            `estimate_shares`, and `CHANGE_COLUMNS` against the period in `baseline`.
            `adjusted_share` is NaN unless every period can be compared with the previous one.
        halves: The same for the earlier and the later half. Empty with few periods.
        period_indices: The row of `periods` for each answer, or -1.
    """

    unit: str
    undated_count: int
    withheld_count: int
    periods: pd.DataFrame
    halves: pd.DataFrame
    period_indices: pd.Series

    @property
    def positions(self) -> list[float]:
        """The horizontal position of each period in a chart, from 0 to 1, with margins."""
        days = np.array([start.toordinal() for start in self.periods["start"]])
        return list(0.04 + 0.92 * (days - days[0]) / (days[-1] - days[0]))


def compute_trend(answers: pd.DataFrame) -> Trend | None:
    """Divide answers into periods, and compare each with the previous one.

    Args:
        answers: `Question.answers`, with `date`. The `group:` columns define the strata.

    Returns:
        The trend, or None if the answers do not fill two periods.
    """
    dated = answers[pad_undated_answers(answers).notna()]
    unit = _choose_unit(dated["date"])
    periods = dated["date"].dt.to_period(UNITS[unit][0])
    spans = _combine_small_periods(periods, dated["person"])
    if len(spans) < 2:
        return None
    group_columns = list(dated.filter(regex="^group:"))
    strata = dated.groupby(group_columns).ngroup() if group_columns else dated["person"] * 0
    table = _compare_spans(dated, periods, spans, strata.to_numpy(), unit)
    halves = table.iloc[:0]
    if len(spans) >= MIN_PERIODS_FOR_HALVES:
        middle = len(spans) // 2
        half_spans = [(spans[0][0], spans[middle - 1][1]), (spans[middle][0], spans[-1][1])]
        halves = _compare_spans(dated, periods, half_spans, strata.to_numpy(), unit)
    undated_count = int(answers["date"].isna().sum())
    withheld_count = len(answers) - len(dated) - undated_count
    indices = pd.Series(_index_spans(periods, spans), dated.index)
    indices = indices.reindex(answers.index, fill_value=-1)
    return Trend(unit, undated_count, withheld_count, table, halves, indices)


def _index_spans(periods: pd.Series, spans: list[tuple[pd.Period, ...]]) -> np.ndarray:
    return np.searchsorted([last.ordinal for _, last in spans], periods.array.asi8)


def _choose_unit(dates: pd.Series) -> str:
    """Choose the finest unit with few, well-filled periods, or else the coarsest that splits."""
    counts = {unit: dates.dt.to_period(each[0]).value_counts() for unit, each in UNITS.items()}
    usable = [unit for unit, sizes in counts.items() if len(sizes) > 1]
    for unit in usable:
        sizes = counts[unit]
        if len(sizes) <= MAX_PERIOD_COUNT and sizes.median() >= MIN_MEDIAN_PERIOD_SIZE:
            # Monthly data has as many distinct days as months.
            return [each for each in usable if len(counts[each]) == len(sizes)][-1]
    return usable[-1] if usable else "day"


def _combine_small_periods(periods: pd.Series, people: pd.Series) -> list[tuple[pd.Period, ...]]:
    """Return (first, last) spans of consecutive periods with at least `MIN_PEOPLE` people each."""
    spans: list[tuple[pd.Period, ...]] = []
    pending_periods, pending_people = [], set()
    for period, members in people.groupby(periods):
        pending_periods.append(period)
        pending_people |= set(members)
        if len(pending_people) >= MIN_PEOPLE:
            spans.append((pending_periods[0], period))
            pending_periods, pending_people = [], set()
    if spans and pending_periods:
        spans[-1] = (spans[-1][0], pending_periods[-1])
    return spans


def _compare_spans(
    answers: pd.DataFrame,
    periods: pd.Series,
    spans: list[tuple[pd.Period, ...]],
    strata: np.ndarray,
    unit: str,
) -> pd.DataFrame:
    indices = _index_spans(periods, spans)
    is_negative = (answers["tone"] == "negative").to_numpy()
    sums = Cells(answers, indices).compute_sums(is_negative)
    table = estimate_shares(sums)
    table.insert(0, "period", [_format_span(first, last, unit) for first, last in spans])
    table.insert(1, "start", [first.start_time.date() for first, _ in spans])
    table["adjusted_share"] = _compute_adjusted_shares(answers, is_negative, indices, strata)
    table["baseline"] = table["period"].shift()

    stratum_count = strata.max() + 1
    cell_sums = Cells(answers, indices * stratum_count + strata).compute_sums(is_negative)
    span_indices = cell_sums.index // stratum_count
    # Cells are too small to estimate their own design effect, so they take their period's.
    design_factors = (table["effective_size"] / compute_kish_sizes(sums)).to_numpy()
    cells = pd.DataFrame(
        {
            "share": cell_sums["total"] / cell_sums["weight"],
            "size": compute_kish_sizes(cell_sums) * design_factors[span_indices],
        }
    ).set_axis(cell_sums.index % stratum_count)
    by_span = [cells[span_indices == index] for index in range(len(spans))]
    changes = [[np.nan] * 4, *map(_compare_within_strata, by_span[1:], by_span)]
    table = table.join(pd.DataFrame(changes, columns=CHANGE_COLUMNS))
    if table["p_value"].iloc[1:].isna().any():  # period and stratum effects may be confounded
        table["adjusted_share"] = np.nan
    return table


def _format_span(first: pd.Period, last: pd.Period, unit: str) -> str:
    start, end = (period.strftime(UNITS[unit][1]) for period in (first, last))
    return end if first == last else f"{start.removesuffix(end[-5:])} to {end}"


def _compare_within_strata(current: pd.DataFrame, previous: pd.DataFrame) -> list[float]:
    """Compute the Mantel-Haenszel risk difference, its interval, and the test's p-value."""
    pair = current.align(previous, join="inner", axis=0)
    shares, sizes = (np.array([each[key] for each in pair]) for key in ("share", "size"))
    if sizes.sum(axis=1).min() < MIN_PEOPLE:
        return [np.nan] * 4
    totals = sizes.sum(axis=0)
    weights = sizes.prod(axis=0) / totals
    excess = weights @ (shares[0] - shares[1])
    pooled = (shares * sizes).sum(axis=0) / totals
    null_variance = weights @ (pooled * (1 - pooled) * totals / np.maximum(totals - 1, 1))
    # Half of the usual continuity correction approximates a mid-p value.
    z_score = max(abs(excess) - 0.25, 0) / np.sqrt(max(null_variance, 1e-12))
    # Agresti and Caffo's added outcomes keep a share of 0 or 1 from having no variance.
    smoothed = (shares * sizes + 1) / (sizes + 2)
    variance = weights**2 @ (smoothed * (1 - smoothed) / sizes).sum(axis=0)
    difference, margin = excess / weights.sum(), Z * np.sqrt(variance) / weights.sum()
    bounds = np.clip([difference - margin, difference + margin], -1, 1)
    return [difference, *bounds, 2 * ndtr(-z_score)]


def _compute_adjusted_shares(
    answers: pd.DataFrame, is_negative: np.ndarray, indices: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Fit additive period and stratum effects by backfitting, and predict at the overall mix."""
    weights = answers["weight"].to_numpy()
    period_weights, stratum_weights = np.bincount(indices, weights), np.bincount(strata, weights)
    period_effects = np.zeros(len(period_weights))
    for _ in range(100):
        residuals = is_negative - period_effects[indices]
        stratum_effects = np.bincount(strata, weights * residuals) / stratum_weights
        residuals = is_negative - stratum_effects[strata]
        period_effects = np.bincount(indices, weights * residuals) / period_weights
    return (period_effects + np.average(stratum_effects, weights=stratum_weights)).clip(0, 1)
