"""Removal of export artifacts: HTML, mojibake, and invisible or full-width characters."""

import html
import re

from emoprobe.text.lexicon import is_common_word
from emoprobe.utils.optional import import_optional

URL = re.compile(r"\b(?:https?://|www\.)[^\s<>\"]+", re.IGNORECASE)

# Only HTML's own tag names, so that "<3", "a < b > c" and "<NAME>" remain.
_TAG = r"</?(?:{})(?:\s+[\w:-]+\s*=[^<>]*|\s*/?)>"
_INLINE_TAG = re.compile(
    _TAG.format("a|b|big|code|del|em|font|i|ins|mark|s|small|span|strike|strong|sub|sup|u|wbr"),
    re.IGNORECASE,
)
_BLOCK_TAG = re.compile(
    _TAG.format(
        "article|blockquote|body|br|center|d[dlt]|div|h[1-6r]|head|html|img|li|meta|o:p|[ou]l|p"
        "|pre|section|table|tbody|t[dhr]|thead"
    )
    + r"|<!(?:--|doctype)[^<>]*>|<(style|script)\b[^<>]*>[^<]*</\1>"
    + "|_x000[AD]_",  # Excel's escapes for a line break
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,24};")
# After a non-Latin character, a joiner is part of the spelling or of an emoji.
_INVISIBLE = re.compile(
    "[\xad\u180e\u200e\u200f\u202a-\u202e\u2060-\u2069]|(?<![^\x00-\u024f\u200b])[\u200c\u200d]+"
)
_ZERO_WIDTH_SPACE = "\u200b"
_WORD = re.compile(r"[\w']+")


def repair_text(text: str) -> str:
    """Restore the text that a reader sees.

    Args:
        text: Text as a system exported it.

    Returns:
        One line with single spaces and straight quotation marks.
    """
    is_plain = "&" not in text and text.isascii() and text.isprintable()
    if not is_plain and (ftfy := import_optional("ftfy")):
        text = _INVISIBLE.sub("", ftfy.fix_text(text, unescape_html=True))
    if "<" in text or "_" in text:  # cheaper than the patterns
        text = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", text))
    tokens = text.split()
    if _ZERO_WIDTH_SPACE in text:
        tokens = " ".join(map(_replace_zero_width_spaces, tokens)).split()
    return " ".join(tokens)


def _replace_zero_width_spaces(token: str) -> str:
    """Exports put them both between and inside words, so keep the reading with more words."""
    readings = [token.replace(_ZERO_WIDTH_SPACE, separator) for separator in ("", " ")]
    return max(readings, key=_count_common_word_letters)


def _count_common_word_letters(text: str) -> int:
    words = _WORD.findall(text.lower())
    return sum(len(word) for word in words if len(word) > 1 and is_common_word(word))


def mask_tags(text: str) -> str:
    """Replace block tags with line breaks, and inline tags and `&nbsp;` with spaces.

    Args:
        text: Text as a system exported it.

    Returns:
        A text of the same length.
    """
    text = _BLOCK_TAG.sub(lambda match: "\n" * len(match[0]), text)
    return _INLINE_TAG.sub(_fill_with_spaces, text).replace("&nbsp;", " " * len("&nbsp;"))


def mask_markup(text: str) -> str:
    """Blank out tags, entities and URLs, so that they are not taken for words.

    Args:
        text: Text as a system exported it.

    Returns:
        A text of the same length. An entity for a part of a word is filled with a letter.
    """
    return _ENTITY.sub(_mask_entity, URL.sub(_fill_with_spaces, mask_tags(text)))


def _fill_with_spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _mask_entity(match: re.Match[str]) -> str:
    character = html.unescape(match[0])
    return ("x" if character.isalpha() or character in "'’" else " ") * len(match[0])
