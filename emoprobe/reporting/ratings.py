"""Finds the answers whose tone contradicts the respondent's own rating."""

import pandas as pd

from emoprobe.reporting.scored_table import unify_spellings
from emoprobe.reporting.tone import TONE_VALUES

MAX_LEVEL_COUNT = 12
MIN_TONE_SPREAD = 0.3
PRIOR_COUNT = 2


def classify_ratings(answers: pd.DataFrame) -> dict[str, str]:
    """Learn which ratings are good and which are poor from the tone of their answers.

    Scales run in either direction, may be words, and often have codes such as 6 for "don't know",
    so their numeric range says little.

    Args:
        answers: `Question.answers`, with `rating`.

    Returns:
        `positive` for each rating in the top third of the range of mean tones, and `negative` for
        each in the bottom third, if its mean has that sign: where a question asks for criticism,
        criticism contradicts no rating. Empty if tone hardly varies with the rating.
    """
    rated = answers[answers["rating"] != ""]
    levels, numbers = unify_spellings(rated["rating"]), pd.to_numeric(rated["rating"], "coerce")
    if numbers.nunique() > MAX_LEVEL_COUNT:
        levels = pd.qcut(numbers, 5, duplicates="drop")
    values = rated["tone"].map(TONE_VALUES).astype(float)
    grouped = values.groupby(levels, observed=True)
    means = (grouped.sum() + PRIOR_COUNT * values.mean()) / (grouped.size() + PRIOR_COUNT)
    spread = means.max() - means.min()
    if not spread >= MIN_TONE_SPREAD:
        return {}
    by_rating = levels.map(means).astype(float).groupby(rated["rating"]).first()
    good = by_rating[by_rating > max(means.max() - spread / 3, 0)]
    poor = by_rating[by_rating < min(means.min() + spread / 3, 0)]
    return dict.fromkeys(good.index, "positive") | dict.fromkeys(poor.index, "negative")


def find_contradictions(answers: pd.DataFrame, rating_tones: dict[str, str]) -> pd.DataFrame:
    """Select negative answers with a good rating, and positive ones with a poor rating.

    Args:
        answers: `Question.answers`, with `rating`.
        rating_tones: Output of `classify_ratings`.

    Returns:
        Those answers, the most strongly worded first.
    """
    opposites = answers["tone"].map({"negative": "positive", "positive": "negative"})
    found = answers[answers["rating"].map(rating_tones).astype(object) == opposites]
    return found.sort_values("valence", key=abs, ascending=False, kind="stable")
