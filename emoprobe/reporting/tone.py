"""The tone of each result, and of an answer that was scored by sentence."""

import numpy as np
import pandas as pd

from emoprobe.errors import UserError
from emoprobe.reporting.columns import try_parse_number

TONES = ("negative", "mixed", "neutral", "positive")
TONE_VALUES = {"negative": -1.0, "mixed": 0.0, "neutral": 0.0, "positive": 1.0}


def derive_tones(results: pd.DataFrame) -> tuple[pd.Series, str | None]:
    """Take the tone from the first of `sentiment`, `polarity`, `label` and `pleasure` that has it.

    Args:
        results: Result columns of the rows with the status `ok`, as strings by key, and indexed
            by data row from 0.

    Returns:
        One of `TONES` per row, and the key that it came from. Without one, "" and None.

    Raises:
        UserError: If the key that gives the tone has an invalid value in some row.
    """
    for key in ("sentiment", "polarity", "label"):
        if key in results:
            tones = results[key].str.lower()
            has_tones = tones.isin(TONES).any()
            if key == "polarity":
                tones = tones.replace("", "neutral")
            is_valid = tones.isin(TONES)
            if is_valid.all() and (key != "label" or (tones != "neutral").any()):
                return tones, key
            if has_tones and key != "label":  # a label set can have tones among other labels
                _require_valid_cells(results[key], is_valid, f"one of {', '.join(TONES)}")
    if "pleasure" in results:
        pleasure = results["pleasure"].map(try_parse_number).astype(float)
        _require_valid_cells(results["pleasure"], pleasure.notna(), "a number")
        tones = pd.Series(np.where(pleasure < 0, "negative", "positive"), results.index)
        return tones.mask(_is_neutral(results), "neutral"), "pleasure"
    return pd.Series("", results.index, dtype=object), None


def _require_valid_cells(cells: pd.Series, is_valid: pd.Series, expected: str) -> None:
    if not is_valid.all():
        index = is_valid.idxmin()
        raise UserError(
            f"{cells.name} must be {expected}, got {cells[index]!r} in data row {index + 1}."
        )


def _is_neutral(results: pd.DataFrame) -> pd.Series:
    labels = results["label" if "label" in results else "labels"]
    return labels.str.lower().isin(["neutral", '["neutral"]'])


def combine_tones(tones: pd.Series, answer_indices: pd.Series) -> np.ndarray:
    """Combine sentence tones: an answer with both negative and positive sentences is mixed.

    Args:
        tones: One tone per sentence.
        answer_indices: The answer of each sentence.

    Returns:
        One tone per answer, by ascending answer index.
    """
    has_negative, has_positive = (
        tones.isin([tone, "mixed"]).groupby(answer_indices).any().to_numpy()
        for tone in ("negative", "positive")
    )
    conditions = [has_negative & has_positive, has_negative, has_positive]
    return np.select(conditions, ["mixed", "negative", "positive"], "neutral")
