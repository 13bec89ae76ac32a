"""Corrects all of a report's tests for multiplicity, and lists the differences that remain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emoprobe.reporting.estimation import select_significant
from emoprobe.reporting.sections import Section

# Shares of the error rate. Periods are many and small, so groups use it to more effect.
GROUP_WEIGHT, TIME_WEIGHT = 3.0, 1.0
FINDING_COLUMNS = [
    *("question", "kind", "column", "name", "baseline", "share", "low", "high", "count", "total"),
    *("baseline_share", "baseline_total", "difference", "difference_low", "difference_high"),
    "p_value",
]


@dataclass(frozen=True)
class _Comparisons:
    """A table with a `p_value` column. With `is_pair`, its two rows are one hypothesis."""

    question: str
    kind: str
    column: str
    table: pd.DataFrame
    weight: float
    is_pair: bool = False

    @property
    def p_values(self) -> pd.Series:
        p_values = self.table["p_value"].dropna()
        return p_values.iloc[:1] if self.is_pair else p_values


def mark_findings(sections: Sequence[Section], time_column: str | None) -> pd.DataFrame:
    """Add the column `is_clear` to every table of comparisons.

    Args:
        sections: Modified in place.
        time_column: Name of the date column, if any.

    Returns:
        One row per clear difference, with `FINDING_COLUMNS`, the most certain first.
    """
    families = [each for section in sections for each in _iter_comparisons(section, time_column)]
    p_values = [family.p_values for family in families]
    weights = [
        np.full(len(values), family.weight / max(len(values), 1))
        for family, values in zip(families, p_values, strict=True)
    ]
    rejections = iter(select_significant(np.hstack([[], *p_values]), np.hstack([[], *weights])))
    findings = []
    for family, values in zip(families, p_values, strict=True):
        table = family.table
        indices = [index for index in values.index if next(rejections)]
        excludes_zero = table["difference_low"] * table["difference_high"] > 0
        is_stated = table.index.isin(indices) & excludes_zero
        table["is_clear"] = is_stated.any() if family.is_pair else is_stated
        findings += _describe_rows(family)[is_stated].to_dict("records")
    frame = pd.DataFrame(findings, columns=FINDING_COLUMNS)
    return frame.sort_values("p_value", kind="stable", ignore_index=True)


def _iter_comparisons(section: Section, time_column: str | None) -> Iterator[_Comparisons]:
    for grouping in section.groupings:
        if not (table := grouping.tone).empty:
            weight = GROUP_WEIGHT / len(section.groupings)
            yield _Comparisons(
                section.name, "group", grouping.column, table, weight, len(table) == 2
            )
    if section.trend and time_column:
        tables = [each for each in (section.trend.periods, section.trend.halves) if len(each)]
        for table in tables:
            yield _Comparisons(section.name, "time", time_column, table, TIME_WEIGHT / len(tables))


def _describe_rows(family: _Comparisons) -> pd.DataFrame:
    table = family.table.assign(question=family.question, kind=family.kind, column=family.column)
    if family.kind == "time":
        previous = table.shift()
        return table.assign(
            name=table["period"], baseline_share=previous["share"], baseline_total=previous["total"]
        )
    return table.assign(
        name=table["group"],
        baseline=table["group"].iloc[-1] if family.is_pair else "the rest",
        baseline_share=table["rest_share"],
        baseline_total=table["rest_total"],
    )
