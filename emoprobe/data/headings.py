"""Classification of a single cell as a column name, a question or a sentence."""

import re
from typing import Any

from emoprobe.text.normalization import normalize_name

# In order of precedence: a file with both "text" and "comment" means the first.
TEXT_COLUMN_NAMES = (
    {"text", "texts"},
    {
        *("sentence", "utterance", "situation", "tweet", "post", "message", "review", "feedback"),
        *("answer", "answers", "response", "responses", "comment", "comments"),
    },
)
QUESTION_CODE = re.compile(r"q\d+([._]\w+)*[a-z]?", re.IGNORECASE)
METADATA_NAME = re.compile(r"(\w+[ _])?id|name|date|timestamp|labels?|emotion|code|status")
_QUESTION = re.compile(
    r"[?:]\W*(\(.*\)\W*)?$|\(optional\)\W*$|^\W*q\d"
    r"|^(\d+[.)] )?(if .{1,60}, )?(please,? )?(briefly )?"
    r"(describe|tell us|let us know|(share|leave|add|enter|write) (your|any)|explain (your|why))\b"
    r"|^(\d+[.)] )?please,? (explain|specify|elaborate|comment)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?<!\S)[^\s\d]+(?!\S)")  # with no digit, so that a timestamp is not prose
MIN_SENTENCE_WORDS = 3


def count_words(text: str) -> int:
    """Count the words that contain no digit.

    Args:
        text: Input text.

    Returns:
        The word count.
    """
    return len(_WORD.findall(text))


def is_conventional_name(cell: Any) -> bool:
    """Test for a common column name, such as `id`, `comment` or `Q7`.

    Args:
        cell: A cell value of any type.

    Returns:
        Whether it is one, in any letter case.
    """
    name = normalize_name(cell)
    return any(name in names for names in TEXT_COLUMN_NAMES) or any(
        pattern.fullmatch(name) for pattern in (QUESTION_CODE, METADATA_NAME)
    )


def is_question(cell: Any) -> bool:
    """Test for a survey question or instruction.

    Args:
        cell: A cell value of any type.

    Returns:
        True for cells such as `Why? (optional)` and `Please describe your visit.`
    """
    text = normalize_name(cell)
    return len(text) < 2000 and bool(_QUESTION.search(text))


def is_sentence(cell: Any) -> bool:
    """Test whether a cell resembles a response rather than a name or a question.

    Args:
        cell: A cell value of any type.

    Returns:
        True for three or more words, or an exclamation, that is not a question.
    """
    text = str(cell).strip()
    return (len(text.split()) >= MIN_SENTENCE_WORDS or text.endswith("!")) and not is_question(text)
