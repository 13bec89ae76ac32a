"""Model input, comparison keys, and tweet cleaning (Aroyehun & Gelbukh 2020)."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from emoprobe.text.lexicon import get_lexicon_path
from emoprobe.text.repair import URL, repair_text
from emoprobe.utils.optional import import_optional

_MENTION = re.compile(r"(?<!\w)@\w+")
_RETWEET = re.compile(r"^(\s*RT\s+@\w+:?)+", re.IGNORECASE)
_HASHTAG = re.compile(r"(?<!\w)#(\w{1,100})")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[_\d]+")
_REPEATED = re.compile(r"(.)\1{2,}")
_QUOTED = re.compile(r"""["][^"]+["]|'(?:[^']|\b'\b)+'""")
# In an answer of up to three words, a full stop is a large share of the tokens.
_SHORT_SENTENCE = re.compile(r"(?:[^ .]+ ){0,2}[^ .]+\.")
_WORD_END = re.compile(r"\w[ .!?]")


def compute_duplicate_key(text: str) -> str:
    """Compute a key that ignores case, spacing, markup, retweet prefixes, mentions and URLs.

    Args:
        text: Input text.

    Returns:
        A string that is equal for duplicates.
    """
    return normalize_name(_MENTION.sub("@", URL.sub("url", _RETWEET.sub("", repair_text(text)))))


def clean_tweet(text: str) -> str:
    """Replace URLs and mentions, split hashtags, and drop punctuation, digits and elongation.

    Args:
        text: Input text.

    Returns:
        The cleaned text.
    """
    text = _MENTION.sub(" user ", URL.sub(" url ", text))
    text = _HASHTAG.sub(lambda match: f" {_split_hashtag(match[1])} ", text)
    text = re.sub("['’]", "", text)  # "don't" stays one word
    kept = (" " if unicodedata.category(character)[0] in "PN" else character for character in text)
    return " ".join(_REPEATED.sub(r"\1\1", "".join(kept)).split())


@lru_cache(maxsize=10_000)
def _split_hashtag(tag: str) -> str:
    return " ".join(
        _load_segmenter().word_segmentation(part.lower()).segmented_string
        if part.isascii() and get_lexicon_path()
        else part
        for part in filter(None, _WORD_START.split(tag))
    )


@cache
def _load_segmenter() -> Any:
    segmenter = import_optional("symspellpy").SymSpell(max_dictionary_edit_distance=0)
    segmenter.load_dictionary(str(get_lexicon_path()), 0, 1)
    return segmenter


def normalize_name(name: Any) -> str:
    """Fold case and collapse whitespace.

    Args:
        name: Any value.

    Returns:
        A key for comparing names.
    """
    return " ".join(str(name).split()).casefold()


def normalize_text(text: str) -> str:
    """Repair a text, and drop the parts that must not change its result.

    These are URLs, repetitions of the whole text, enclosing quotation marks, and the full stop
    after a short answer.

    Args:
        text: Input text.

    Returns:
        One line with single spaces. It is empty only if `text` has no visible content.
    """
    text = repair_text(text)
    if "://" in text or "www." in text.lower():  # cheaper than the pattern
        text = " ".join(URL.sub(" ", text).split()) or text
    text = _remove_repetitions(text)
    if _QUOTED.fullmatch(text):
        text = text[1:-1].strip() or text
    return text[:-1] if _SHORT_SENTENCE.fullmatch(text) else text


def _remove_repetitions(text: str) -> str:
    for separator in (" ", ". ", ""):
        cycle = text + separator
        unit = cycle[: (cycle * 2).find(cycle, 1)]  # the shortest string that repeats to `cycle`
        if separator or _WORD_END.search(unit):  # "murmur" is not a repetition
            text = unit.removesuffix(separator) or text
    return text


def preprocess_texts(texts: list[str], clean_tweets: bool) -> list[str]:
    """Apply the preprocessing that training and inference share.

    Args:
        texts: Input texts.
        clean_tweets: Apply `clean_tweet`, which keeps a token per URL, and not `normalize_text`.

    Returns:
        The tokenizer's input.
    """
    if clean_tweets:
        return [_remove_repetitions(clean_tweet(repair_text(text))) for text in texts]
    return list(map(normalize_text, texts))
