"""Themes, from frequent words or from the table's topic columns, ranked by negative passages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emoprobe.data.cells import FLAGS
from emoprobe.reporting.differencing import ShownSets
from emoprobe.reporting.disclosure import mask_names
from emoprobe.reporting.quotes import Quote, build_quotes, select_quotable, truncate_text
from emoprobe.reporting.scored_table import BLANK, unify_spellings
from emoprobe.reporting.terms import TermCounts

THEME_COUNT = 6
MAX_TOPIC_COUNT = 50
QUOTES_PER_THEME = 2
MIN_NEGATIVE_COUNT = 3
TYPICAL_LENGTH = 90
# Words that say how something was, or that occur with any subject.
NON_SUBJECT_WORDS = frozenset(
    """
    absolutely afraid amazing angry annoyed annoying answer anxious appalling arrived ask asked
    asking awful bad badly best better big brilliant bring brought called completely day days
    difficult disappointed disappointing disgusting dreadful easy excellent experience extremely
    fantastic far feel feeling feels felt fine friendly frightened frightening frustrated
    frustrating furious gave given good great happy hard hate helpful horrible hour hours improve
    improved kept kind knew know later left let little long longer look love lovely minute minutes
    month months need needed needs new nice nightmare okay old people poor right rude sad scared
    seen sure taken takes taking tell terrible thank thanks think thought time times told took
    totally tried try trying twice unacceptable unhappy upset use used useless want wanted week
    weeks wonderful worried worse worst wrong year years
    """.split()
)


@dataclass(frozen=True)
class Theme:
    """The passages on one subject.

    Attributes:
        name: A word, or a topic of the table.
        total: Number of passages.
        negative: Number of negative passages.
        mixed: Number of mixed passages.
        positive: Number of positive passages.
        quotes: Typical negative passages.
    """

    name: str
    total: int
    negative: int
    mixed: int
    positive: int
    quotes: list[Quote]


def find_themes(passages: pd.DataFrame, counts: TermCounts, shown: ShownSets | None) -> list[Theme]:
    """Choose the words that together cover the most negative passages, and count all their uses.

    Args:
        passages: `Question.passages`.
        counts: Term counts of a sample of them.
        shown: The sets that have figures. None disables disclosure control.

    Returns:
        The themes, by descending count of negative passages.
    """
    texts = passages["text"].astype("string[pyarrow]")  # for its linear-time regular expressions
    themes, quoted = [], set[str]()
    for forms in _select_theme_words(counts):
        pattern = rf"\b(?:{'|'.join(forms)})\b"
        members = passages[texts.str.contains(pattern, case=False).to_numpy(bool)]
        if shown is None or shown.add_subset(members["answer_index"]):
            themes.append(_build_theme(forms[0], members, quoted, pattern))
    return _sort_themes(themes)


def _select_theme_words(counts: TermCounts) -> Iterator[list[str]]:
    """Yield the forms of each word, the most frequent first, by greedy set cover."""
    is_uncovered = (counts.passages["tone"] == "negative").to_numpy(copy=True)
    stems = defaultdict(list)
    for index in np.argsort(-counts.count_passages(is_uncovered), kind="stable"):
        term = counts.terms[index]
        if term.isascii() and term.isalpha() and term not in NON_SUBJECT_WORDS:
            stems[re.sub(r"(?<=\w{3})(ing|ed|es|(?<!s)s|e)$", "", term)].append(index)
    candidates = list(stems.values())
    for _ in range(THEME_COUNT):
        term_counts = counts.count_passages(is_uncovered)
        best = max(candidates, key=lambda indices: term_counts[indices].sum(), default=[])
        if term_counts[best].sum() < MIN_NEGATIVE_COUNT:
            return
        is_uncovered &= counts.matrix[:, best].getnnz(axis=1) == 0
        yield list(counts.terms[best])


def summarize_topics(passages: pd.DataFrame, include_quotes: bool, shown: ShownSets) -> list[Theme]:
    """Summarize the topics in the `topic:` columns that pass disclosure control.

    Args:
        passages: `Question.passages`.
        include_quotes: Whether to quote passages.
        shown: The sets that have figures.

    Returns:
        The topics, by descending count of negative passages.
    """
    topics, quoted = [], set[str]()
    for column in passages.filter(regex="^topic:"):
        for name, index in _iter_topics(passages[column], column.partition(":")[2]):
            members = passages.loc[index]
            if shown.add_subset(members["answer_index"]):
                topics.append(_build_theme(name, members, quoted if include_quotes else None))
    return _sort_themes(topics)


def _iter_topics(cells: pd.Series, column: str) -> Iterator[tuple[str, pd.Index]]:
    """Yield the rows of a 0/1 column, or those of each name in a column of joined names."""
    flags = cells.str.lower().map(FLAGS)
    if flags.notna().all():
        yield re.sub(r"(?i)^topic[ _-]+(?=.)", "", column).replace("_", " "), cells.index[flags]
        return
    names = mask_names(unify_spellings(cells.str.split(r"[;|]").explode().str.strip()))
    for name in names[names != BLANK].value_counts().index[:MAX_TOPIC_COUNT]:
        yield name, names.index[names == name].unique()


def _build_theme(
    name: str, members: pd.DataFrame, quoted: set[str] | None, pattern: str | None = None
) -> Theme:
    """Count a theme's tones. Quote it unless `quoted`, the texts already used, is None."""
    quotes = []
    if quoted is not None:
        negative = members[(members["tone"] == "negative") & ~members["text"].isin(quoted)]
        # Typical means of average strength and readable length. The extremes have their own list.
        distance = (negative["valence"] - negative["valence"].median()).abs().fillna(0)
        distance += np.abs(np.log((negative["text"].map(len).astype(float) + 1) / TYPICAL_LENGTH))
        selected = select_quotable(negative.iloc[distance.argsort()], QUOTES_PER_THEME)
        quoted.update(selected["text"])
        quotes = build_quotes(selected, pattern)
    counts = [int((members["tone"] == tone).sum()) for tone in ("negative", "mixed", "positive")]
    return Theme(truncate_text(name), len(members), counts[0], counts[1], counts[2], quotes)


def _sort_themes(themes: list[Theme]) -> list[Theme]:
    return sorted(themes, key=lambda theme: -theme.negative)
