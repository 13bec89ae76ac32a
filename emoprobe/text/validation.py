"""The status of an input value: whether it is scored, and if not, why."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from emoprobe.errors import UserError
from emoprobe.text.language import is_non_english
from emoprobe.text.normalization import normalize_text

STATUSES = ("ok", "empty", "non_answer", "too_long", "not_english")
OK, EMPTY, NON_ANSWER, TOO_LONG, NOT_ENGLISH = STATUSES
MAX_CHARACTERS = 1_000_000

# Matches a whole answer. "No" and "Nothing to improve" are answers, and so are emoticons.
_NON_ANSWER = re.compile(
    r"""
    [-–—.…\ ]+ | \?+ | _+ | /+ | \*+ | \(blank\)
    | [-(\[<\#*\ ]* (
        n\ ?[./\\-]?\ ?a | n/c | x+ | null | nil | none | missing | skip(ped)?
        | not\ (applicable|answered|provided|stated|specified)
        | (does\ not|doesn'?t)\ apply | (did\ not|didn'?t)\ (answer|respond) | unanswered
        | no\ (further\ |other\ |more\ )?(comments?|answer|response|reply)(\ given|\ provided)?
        | nothing(\ (else|more|further))?(\ to\ (add|say))?
        | (please\ )?(see|as|same\ as|as\ stated|as\ per)\ (above|below|before|previous)
          (\ (answer|comment|question|response)s?)?
        | ditto | (prefer|rather)\ not\ (to\ )?(say|answer)
        | (i\ )?(do\ not|don'?t)\ know | idk
    ) [-.,!)\]>*\ ]*
    """,
    re.VERBOSE,
)
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0+$")  # a code such as -99 in a column of floats


def convert_value(value: Any) -> str:
    """Convert an input value to text. A string keeps its offsets.

    Args:
        value: Any scalar.

    Returns:
        The text, which is "" for a missing value.

    Raises:
        UserError: If `value` is a collection.
    """
    if hasattr(value, "as_py"):  # an Arrow scalar
        value = value.as_py()
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        if isinstance(value, Iterable):
            raise UserError(f"Each text must be a string, got {type(value).__name__}.")
        return "" if str(value) in ("None", "nan", "NaN", "NaT", "<NA>") else str(value)
    # The tokenizer rejects lone surrogates.
    return value if value.isascii() else value.encode(errors="replace").decode()


def normalize_missing_values(values: Any) -> tuple[str, ...]:
    """Normalize a survey's own codes for no answer.

    Args:
        values: One value, or a collection of them.

    Returns:
        Sorted keys that ignore case, spacing and a final full stop.
    """
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return tuple(sorted({_compute_key(normalize_text(convert_value(each))) for each in values}))


def get_text_status(text: str, missing: Collection[str] = (), english_only: bool = False) -> str:
    """Decide whether a text is scored.

    Args:
        text: Output of `convert_value`.
        missing: Output of `normalize_missing_values`.
        english_only: Apply the language check.

    Returns:
        One of `STATUSES`.
    """
    return validate_text(text, missing, english_only)[0]


def validate_text(text: str, missing: Collection[str], english_only: bool) -> tuple[str, str]:
    """Decide whether a text is scored, and keep the normalized text that the decision needs.

    Args:
        text: Output of `convert_value`.
        missing: Output of `normalize_missing_values`.
        english_only: Apply the language check.

    Returns:
        One of `STATUSES`, and the output of `normalize_text`, which is empty if `TOO_LONG`.
    """
    if len(text) > MAX_CHARACTERS:
        return TOO_LONG, ""
    if not (text := normalize_text(text)):
        return EMPTY, text
    if _NON_ANSWER.fullmatch(text.casefold()) or (missing and _compute_key(text) in missing):
        return NON_ANSWER, text
    return NOT_ENGLISH if english_only and is_non_english(text) else OK, text


def _compute_key(text: str) -> str:
    return _ZERO_FRACTION.sub("", text.casefold().rstrip(". "))
