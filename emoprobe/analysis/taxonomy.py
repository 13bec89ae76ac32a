"""Emotion name aliases, and Plutchik's basic emotions, colours and dyads."""

from collections.abc import Iterable, Sequence

from emoprobe.text.normalization import normalize_name

_ALIASES = {
    "afraid": "fear fearful scared",
    "angry": "anger",
    "annoyed": "annoyance",
    "anticipating": "anticipation",
    "anxious": "anxiety",
    "ashamed": "shame",
    "caring": "care",
    "content": "contentment",
    "devastated": "devastation",
    "disgusted": "disgust",
    "embarrassed": "embarrassment",
    "excited": "excitement",
    "furious": "fury rage",
    "grateful": "gratitude",
    "guilty": "guilt",
    "hopeful": "hope",
    "jealous": "jealousy envy",
    "joyful": "joy happy happiness",
    "lonely": "loneliness",
    "proud": "pride",
    "sad": "sadness",
    "sentimental": "sentimentality",
    "surprised": "surprise",
    "terrified": "terror",
    "trusting": "trust",
}
_CANONICAL_NAMES = {other: name for name, others in _ALIASES.items() for other in others.split()}
COLOURS = {
    "joyful": "#f2cd1d",
    "trusting": "#9ccc3c",
    "afraid": "#1e9650",
    "surprised": "#2fb4d6",
    "sad": "#3763c4",
    "disgusted": "#a257c0",
    "angry": "#e03131",
    "anticipating": "#f5891f",
}
BASIC_EMOTIONS = tuple(COLOURS)
# The dyads of each basic emotion with the emotions at clockwise offsets 1, 2 and 3.
_MIXES = {
    "joyful": ("love", "guilt", "delight"),
    "trusting": ("submission", "curiosity", "sentimentality"),
    "afraid": ("awe", "despair", "shame"),
    "surprised": ("disapproval", "unbelief", "outrage"),
    "sad": ("remorse", "envy", "pessimism"),
    "disgusted": ("contempt", "cynicism", "morbidness"),
    "angry": ("aggressiveness", "pride", "dominance"),
    "anticipating": ("optimism", "hope", "anxiety"),
}
_DYADS = {
    (first, BASIC_EMOTIONS[(index + step) % len(BASIC_EMOTIONS)]): name
    for index, first in enumerate(BASIC_EMOTIONS)
    for step, name in enumerate(_MIXES[first], 1)
}


def get_canonical_name(label: str) -> str:
    """Resolve an alias, such as `Joy` to `joyful`.

    Args:
        label: Label in any letter case.

    Returns:
        The canonical name, or the normalized label if it is no alias.
    """
    return _CANONICAL_NAMES.get(normalize_name(label), normalize_name(label))


def match_labels(names: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """Match names to labels. An exact match takes precedence over an alias.

    Args:
        names: Names to look up.
        labels: Candidate labels.

    Returns:
        The label of each name that has a match.
    """
    exact_matches = {normalize_name(label): label for label in labels}
    alias_matches = {get_canonical_name(label): label for label in reversed(labels)}
    found = {
        name: exact_matches.get(normalize_name(name), alias_matches.get(get_canonical_name(name)))
        for name in names
    }
    return {name: label for name, label in found.items() if label is not None}


def get_dyad_name(first: str, second: str) -> str:
    """Look up Plutchik's name for a mix of two basic emotions.

    Args:
        first: A basic emotion.
        second: Another basic emotion.

    Returns:
        The name, or "" if there is none.
    """
    pair = get_canonical_name(first), get_canonical_name(second)
    return _DYADS.get(pair) or _DYADS.get(pair[::-1], "")


def get_dyad_pair(emotion: str) -> str:
    """Look up the basic emotions of one of Plutchik's dyads.

    Args:
        emotion: Name of the dyad.

    Returns:
        `first + second`, or "" if `emotion` is no dyad.
    """
    pairs = (
        pair
        for pair, name in _DYADS.items()
        if get_canonical_name(name) == get_canonical_name(emotion)
    )
    return " + ".join(next(pairs, ()))
