"""Compares each group's share of negative answers with that of the rest."""

import pandas as pd

from emoprobe.reporting.disclosure import SMALL_GROUPS
from emoprobe.reporting.estimation import Cells, compare_shares, estimate_shares

MIN_COMPARED_PEOPLE = 10


def compare_groups(answers: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Estimate each group's share of negative answers, and test it against the rest.

    Args:
        answers: `Question.answers`.
        groups: The group of each answer, from `pool_small_groups`.

    Returns:
        The columns `group`, `rest_share` and `rest_total`, and those of `estimate_shares` and
        `compare_shares`. Groups that are too small to test have NaN there, and are last and
        unranked.
    """
    sums = Cells(answers, groups).compute_sums(answers["tone"] == "negative")
    rest_sums = sums.sum() - sums
    is_tested = (
        (sums["people"] >= MIN_COMPARED_PEOPLE)
        & (rest_sums["people"] >= MIN_COMPARED_PEOPLE)
        & (sums.index != SMALL_GROUPS)
    )
    shares, rest = estimate_shares(sums), estimate_shares(rest_sums[is_tested])
    table = shares.join(compare_shares(shares[is_tested], rest))
    table = table.join(rest[["share", "total"]].add_prefix("rest_"))
    ranked = table[is_tested].sort_values("share", ascending=False, kind="stable")
    return pd.concat([ranked, table[~is_tested]]).reset_index(names="group")
