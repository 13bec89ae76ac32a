"""Detection of the column of open answers."""

import re
from statistics import median

from emoprobe.data.headings import MIN_SENTENCE_WORDS, TEXT_COLUMN_NAMES, count_words, is_question
from emoprobe.text.normalization import normalize_name

MAX_CATEGORY_COUNT = 12
_SCALE_POINT = re.compile(
    r"(\d+\W*)?(yes|no|y|n|true|false|n/a|neutral|not applicable|not sure|(i )?(don.t|do not) know"
    r"|prefer not to (say|answer)|neither \w+ n?or \w+"
    r"|((strongly|somewhat|slightly|very|fairly|quite|extremely|tend to|not at all|not very) )?"
    r"((dis)?agree|(dis|un)?satisfied|(un)?likely|(un)?important))?"
)
_COMMENT_HEADING = re.compile(r"\b(comments?|feedback|suggestions?|anything else)\b", re.IGNORECASE)


def find_text_candidates(headings: list[str], samples: dict[int, list[str]]) -> list[int]:
    """Find the columns that are most likely to hold the texts.

    Args:
        headings: The name of each column, or its question text.
        samples: Non-blank strings of each eligible column, by column index.

    Returns:
        Column indices. The choice is certain only if there is exactly one.
    """
    named, suggested = (
        [i for i in samples if normalize_name(headings[i]) in names] for names in TEXT_COLUMN_NAMES
    )
    unscaled = [i for i in samples if not _is_scale(samples[i])]
    varied = [i for i in unscaled if not _is_categorical(samples[i])]
    prose = [i for i in varied if _is_prose(samples[i])]
    requests = [
        i for i in varied if is_question(headings[i]) and _COMMENT_HEADING.search(headings[i])
    ]
    # A column called "text" or "response" may hold yes or no, next to the open answers.
    return (
        [i for i in named if i in varied or not (prose or requests)]
        or [i for i in suggested if i in prose]
        or [i for i in varied if i in (*suggested, *prose, *requests)]
        or [i for i in unscaled if i in suggested]
        or _find_last_candidates(headings, samples, unscaled, varied)
    )


def _find_last_candidates(
    headings: list[str], samples: dict[int, list[str]], unscaled: list[int], varied: list[int]
) -> list[int]:
    """Return questions with short answers and columns of repeated sentences, or [] if unsure."""
    questions = [i for i in varied if is_question(headings[i])]
    if any(not samples[i] for i in questions):
        return []
    return questions + [i for i in unscaled if _is_prose(samples[i])]


def _is_scale(values: list[str]) -> bool:
    """Test for yes or no, numbers, or the points of a Likert scale."""
    return bool(values) and all(_SCALE_POINT.fullmatch(normalize_name(value)) for value in values)


def _is_categorical(values: list[str]) -> bool:
    return 0 < len(set(values)) <= min(MAX_CATEGORY_COUNT, len(values) / 2)


def _is_prose(values: list[str]) -> bool:
    return bool(values) and median(map(count_words, set(values))) >= MIN_SENTENCE_WORDS
