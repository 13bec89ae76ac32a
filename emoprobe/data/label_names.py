"""Equivalent spellings of a label, and the cells that mark a missing one."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from emoprobe.data.table import get_cell_value
from emoprobe.text.normalization import normalize_name

_MISSING_MARKERS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".")
# Joiners are left out, because emoji and several scripts need them.
_INVISIBLE = re.compile("[\x00\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_IGNORED_IN_KEY = re.compile("[\u200c\u200d\ufe0f]|(?<=\\w)\\.$")
_WORD_JOINER = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W\d_])")
_INTEGER = re.compile(r"(?:\+|(-))?0*(\d+)(?:\.0+)?")


def clean_label(name: str) -> str:
    """Remove the differences between spellings that cannot be seen.

    Args:
        name: A label as typed.

    Returns:
        The label in NFC form, with single spaces and no invisible characters.
    """
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())


@lru_cache(maxsize=10_000)
def normalize_label(name: str) -> str:
    """Compute a key that is equal for spellings that are certainly one label.

    Args:
        name: A label as typed.

    Returns:
        A key that ignores case, character width, a final full stop, `_` or `-` between words, and
        the padding of an integer. `1.1` and `1.10` differ, as they do in a codebook.
    """
    key = normalize_name(unicodedata.normalize("NFKC", clean_label(name)))
    key = _WORD_JOINER.sub(" ", _IGNORED_IN_KEY.sub("", key))
    return f"{match[1] or ''}{match[2]}" if (match := _INTEGER.fullmatch(key)) else key


def choose_spellings(counts: Mapping[str, int], key: Callable[[str], Any]) -> dict[Any, str]:
    """Choose each label's most frequent spelling. Ties prefer the shortest, then lower case.

    Args:
        counts: Frequency of each spelling.
        key: Maps equivalent spellings to one value.

    Returns:
        The spelling by key.
    """
    return {key(name): name for name in sorted(counts, key=lambda n: (counts[n], -len(n), n))}


def is_missing_marker(text: str) -> bool:
    """Test for a blank, a spreadsheet error, or the way that R, pandas or SQL writes no value.

    Args:
        text: Text of a cell.

    Returns:
        False for `none`, which is a common label.
    """
    return get_cell_value(text) is None or clean_label(text).casefold() in _MISSING_MARKERS
