"""The language check. `benchmarks/language_check.py` measures both of its error rates."""

import math
import re
from functools import cache, lru_cache
from typing import Any

import regex

from emoprobe.text.lexicon import (
    get_lexicon_path,
    is_common_word,
    is_dictionary_word,
    is_misspelled_word,
)
from emoprobe.utils.optional import import_optional

SAMPLE_CHARACTERS = 1000
# Below this share of words that are not common in English, the detector is not consulted.
MIN_UNKNOWN_SHARE = 1 / 3
# Natural logarithms of the odds of another language against English.
MIN_LOG_ODDS = 0.25
STRONG_LOG_ODDS = 3.0
MIN_MISSPELLING_LENGTH, MAX_MISSPELLING_LENGTH = 4, 20

_NOT_PROSE = regex.compile(r"[@#]\w+|\b(?:http|www\.)\S*|\b\w*\d\w*")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_WORD = regex.compile(rf"{_UNSPACED}{{1,3}}|\p{{L}}(?:(?!{_UNSPACED})[\p{{L}}\p{{M}}]|'\b)*")
# The same words as `_WORD` finds in an ASCII text, several times as fast.
_ASCII_WORD = re.compile(r"[A-Za-z]+(?:'\b[A-Za-z]*)*")
_NOT_PROSE_SIGN = re.compile(r"[@#\d]")
# A single letter, laughter or a hum
_NOT_A_WORD = regex.compile(r"[a-z]|[ah]*h[ah]*|(?:he){2,}h?|h*m+")
_ELONGATION = regex.compile(r"(.)\1{2,}")


def is_non_english(text: str) -> bool:
    """Test whether a text has many words that English lacks, and the detector agrees.

    Args:
        text: Output of `normalize_text`.

    Returns:
        Whether it is in another language, wholly or in large part.
    """
    all_words = _split_prose(text[:SAMPLE_CHARACTERS])
    distinct = set(" ".join(all_words).lower().split())
    # Most texts end here. Removing names could only lower this share.
    if len(distinct) - sum(map(_is_english_word, distinct)) < MIN_UNKNOWN_SHARE * len(distinct):
        return False
    words = _remove_names(all_words)
    unknown = [word for word in words if not _is_english_word(word)]
    # One loanword does not make a text foreign.
    if not unknown or len(unknown) < max(MIN_UNKNOWN_SHARE * len(words), min(len(words), 2)):
        return False
    if not (get_lexicon_path() and import_optional("py3langid.langid")):
        return False
    log_odds = _compute_log_odds(words)
    if log_odds > STRONG_LOG_ODDS:
        return True
    foreign = [word for word in unknown if not _could_be_english(word)]
    if log_odds > MIN_LOG_ODDS and foreign and len(words) > 1:
        return True
    # In a code-mixed text, the English words hide the others from the detector.
    is_code_mixed = len(unknown) >= max(len(words) / 2, 3)
    return is_code_mixed and _compute_log_odds(unknown) > STRONG_LOG_ODDS


def _split_prose(text: str) -> list[str]:
    if not text.isascii():
        return _WORD.findall(_NOT_PROSE.sub(" ", text))
    if "http" in text or "www." in text or _NOT_PROSE_SIGN.search(text):
        text = _NOT_PROSE.sub(" ", text)
    return _ASCII_WORD.findall(text)


def _remove_names(words: list[str]) -> list[str]:
    """List distinct lower-case words. Capitalized unknown words in an English phrase are names."""
    without_names = words[:1] + [
        word for word in words[1:] if not word.istitle() or _is_english_word(word.lower())
    ]
    has_english = any(_is_english_word(word.lower()) for word in without_names)
    return list(dict.fromkeys(map(str.lower, without_names if has_english else words)))


@lru_cache(maxsize=20_000)
def _is_english_word(word: str) -> bool:
    if is_common_word(word) or _NOT_A_WORD.fullmatch(word):
        return True
    return any(is_common_word(_ELONGATION.sub(letters, word)) for letters in (r"\1", r"\1\1"))


def _could_be_english(word: str) -> bool:
    has_length = MIN_MISSPELLING_LENGTH <= len(word) <= MAX_MISSPELLING_LENGTH
    return is_dictionary_word(word) or (has_length and word.isascii() and is_misspelled_word(word))


def _compute_log_odds(words: list[str]) -> float:
    probabilities = dict(_load_detector().rank(_ELONGATION.sub(r"\1\1", " ".join(words))))
    probabilities.pop("zxx")  # the code for no language at all
    english = probabilities.pop("en")
    return math.log(max(probabilities.values()) + 1e-30) - math.log(english + 1e-30)


@cache
def _load_detector() -> Any:
    langid = import_optional("py3langid.langid")
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
