"""Turns answers into masked, bounded quotes with highlighted evidence."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from emoprobe.data.cells import is_formula
from emoprobe.reporting.disclosure import mask_email_addresses, mask_identifiers
from emoprobe.reporting.terms import NEGATIONS, STOP_WORDS
from emoprobe.text.repair import repair_text
from emoprobe.text.segmentation import split_sentences

MAX_QUOTE_CHARACTERS = 400
MAX_NAME_CHARACTERS = 80
MAX_SEARCHED_CHARACTERS = 3000
EVIDENCE_WORD_COUNT = 3


@dataclass(frozen=True)
class Quote:
    """One quoted answer or sentence.

    Attributes:
        parts: The masked text, split so that the parts at odd indices are highlighted.
        row_id: The row's id or number.
        tone: One of `TONES`, or "".
        labels: The predicted labels.
        groups: The name shown for the answer's group, by group column.
        rating: The respondent's rating, or "".
    """

    parts: list[str]
    row_id: str
    tone: str
    labels: tuple[str, ...]
    groups: dict[str, str]
    rating: str


def build_quotes(rows: pd.DataFrame, pattern: str | None = None) -> list[Quote]:
    """Quote rows, except those that disclosure control withholds.

    Args:
        rows: Answers or passages, with `is_withheld` and the `shown:<column>` group names.
        pattern: A regular expression. If given, quote only the first sentence that matches it, and
            highlight the match where there is no evidence.

    Returns:
        One quote per remaining row.
    """
    return [_build_quote(row, pattern) for row in rows[~rows["is_withheld"]].to_dict("records")]


def select_quotable(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Select the first rows with distinct key sentences that may be quoted.

    Args:
        rows: Answers or passages, in order of preference.
        count: Maximum row count.

    Returns:
        The rows.
    """
    return rows[~rows["is_withheld"]].drop_duplicates("key_text").head(count)


def _build_quote(row: dict[str, Any], pattern: str | None) -> Quote:
    text = row["text"]
    if text.startswith("'") and is_formula(text[1:]):  # escaped by the CSV writer
        text = text[1:]
    # Masking precedes truncation, which could leave half of a phone number.
    text = mask_identifiers(text)[:MAX_SEARCHED_CHARACTERS]
    if pattern:
        sentences = (text[start:end] for start, end in split_sentences(text))
        text = next((each for each in sentences if re.search(pattern, each, re.IGNORECASE)), text)
    text = truncate_text(text, MAX_QUOTE_CHARACTERS)
    parts = _split_highlights(text, list(map(re.escape, _parse_evidence(row["evidence"]))))
    if pattern and len(parts) == 1:
        parts = _split_highlights(text, [pattern])
    groups = {key.partition(":")[2]: row[key] for key in row if key.startswith("shown:")}
    row_id = truncate_text(mask_email_addresses(row["row_id"]))
    rating = truncate_text(mask_identifiers(row.get("rating", "")))
    return Quote(parts, row_id, row["tone"], row["labels"], groups, rating)


def _parse_evidence(cell: str) -> list[str]:
    """Return the repaired words with the highest positive weights, except stop words."""
    try:
        spans = json.loads(cell or "[]")
        words = [repair_text(span["text"]) for span in spans if span["weight"] > 0]
    except (ValueError, TypeError, KeyError):  # a spreadsheet may have truncated the cell
        return []
    uninformative = (STOP_WORDS - NEGATIONS) | {""}
    return [word for word in words[:EVIDENCE_WORD_COUNT] if word.lower() not in uninformative]


def _split_highlights(text: str, patterns: Sequence[str]) -> list[str]:
    if not patterns:
        return [text]
    pattern = rf"(?<![\w'’])({'|'.join(patterns)})(?!\w)"
    return re.split(pattern, text, maxsplit=EVIDENCE_WORD_COUNT, flags=re.IGNORECASE)


def truncate_text(text: str, limit: int = MAX_NAME_CHARACTERS) -> str:
    """Bound the length of a text.

    Args:
        text: Input text.
        limit: Maximum character count, without the ellipsis.

    Returns:
        The text, with an ellipsis if it was truncated.
    """
    return text if len(text) <= limit else f"{text[:limit].rstrip()}…"
