"""Counts the words and two-word phrases of passages, and finds those that mark a subset."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from emoprobe.reporting.disclosure import MIN_PEOPLE, mask_email_addresses

MAX_COUNTED_CHARACTERS = 1000
PRIOR_TERM_COUNT = 500
MIN_Z_SCORE = 1.96
NEGATIONS = frozenset("no not never nobody too don't didn't wasn't couldn't can't isn't".split())
STOP_WORDS = (
    ENGLISH_STOP_WORDS
    - frozenset("bill call computer fire front full interest system empty part amount".split())
) | frozenset(
    """
    i'm i've i'd i'll it's that's there's they're we're we've you're won't wouldn't doesn't weren't
    hadn't haven't aren't just really quite did does got getting going went came come said say
    able bit lot lots like thing things way make makes having doing im ive dont didnt etc xxxx xxx
    """.split()
)
_CLAUSE_BOUNDARY = re.compile(r"[^\w\s'’-]+|\w*\d\w*|\n")
_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")


@dataclass(frozen=True)
class TermCounts:
    """The terms that at least `MIN_PEOPLE` people use.

    Attributes:
        passages: The counted rows.
        terms: The terms, sorted.
        matrix: Whether each passage has each term.
    """

    passages: pd.DataFrame
    terms: np.ndarray
    matrix: csr_matrix

    def count_passages(self, is_selected: np.ndarray) -> np.ndarray:
        """Count the selected passages that have each term.

        Args:
            is_selected: One boolean per passage.

        Returns:
            One count per term.
        """
        return np.asarray(is_selected, float) @ self.matrix


def count_terms(passages: pd.DataFrame, limit: int) -> TermCounts:
    """Count terms in a random sample of passages.

    Args:
        passages: `Question.passages`.
        limit: Maximum sample size.

    Returns:
        The counts.
    """
    sample = passages.sample(limit, random_state=0) if len(passages) > limit else passages
    term_lists = [_extract_terms(text[:MAX_COUNTED_CHARACTERS]) for text in sample["text"]]
    if not any(term_lists):
        return TermCounts(sample, np.array([], object), csr_matrix((len(sample), 0)))
    vectorizer = CountVectorizer(analyzer=lambda terms: terms, binary=True)
    matrix = vectorizer.fit_transform(term_lists)
    # In documents one speaker has many passages, and each is quoted as an answer.
    authors = pd.factorize(sample["answer_index"])[0]
    membership = csr_matrix((np.ones(len(sample)), (authors, np.arange(len(sample)))))
    is_common = (membership @ matrix).getnnz(axis=0) >= MIN_PEOPLE
    return TermCounts(sample, vectorizer.get_feature_names_out()[is_common], matrix[:, is_common])


def _extract_terms(text: str) -> list[str]:
    terms = []
    text = "\n".join(map(mask_email_addresses, text.splitlines()))
    for clause in _CLAUSE_BOUNDARY.split(text.replace("[e-mail]", ".")):
        words = _WORD.findall(clause.lower().replace("’", "'"))
        content = {word for word in words if 2 < len(word) < 30} - STOP_WORDS - NEGATIONS
        terms += content
        terms += [
            f"{first} {second}"
            for first, second in pairwise(words)
            if second in content and (first in content or first in NEGATIONS)
        ]
    return terms


def find_marking_phrases(counts: TermCounts, is_target: np.ndarray, limit: int) -> pd.DataFrame:
    """Rank terms by log-odds with an informative Dirichlet prior (Monroe et al. 2008).

    Args:
        counts: Output of `count_terms`.
        is_target: Whether each passage is in the subset to describe.
        limit: Maximum number of phrases.

    Returns:
        The columns `phrase`, `count`, `rest_count` and `z_score`. No two phrases share a word.
    """
    rows: list[tuple[str, int, int, float]] = []
    target, rest = counts.count_passages(is_target), counts.count_passages(~is_target)
    if len(counts.terms) > 1:
        total = target + rest
        prior = min(PRIOR_TERM_COUNT, total.sum() / 10) * total / total.sum()
        log_odds = [np.log((n + prior) / ((n + prior).sum() - n - prior)) for n in (target, rest)]
        # With few texts, a term that the rest never uses has a huge variance without the 0.5.
        variances = 1 / (target + prior + 0.5) + 1 / (rest + prior + 0.5)
        z_scores = (log_odds[0] - log_odds[1]) / np.sqrt(variances)
        # A phrase says more than its words, so it wins a near tie.
        ranks = z_scores * np.array([1.2 if " " in term else 1 for term in counts.terms])
        used_words: set[str] = set()
        for index in np.argsort(-ranks, kind="stable"):
            words = set(counts.terms[index].split()) - NEGATIONS
            is_marking = z_scores[index] >= MIN_Z_SCORE and target[index] >= MIN_PEOPLE
            if is_marking and len(rows) < limit and not words & used_words:
                used_words |= words
                rows.append(
                    (counts.terms[index], int(target[index]), int(rest[index]), z_scores[index])
                )
    return pd.DataFrame(rows, columns=["phrase", "count", "rest_count", "z_score"])
