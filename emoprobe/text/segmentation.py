"""Sentence and word boundaries, as offsets into the input text."""

from itertools import pairwise

import regex

from emoprobe.text.repair import mask_markup, mask_tags
from emoprobe.utils.optional import import_optional

Span = tuple[int, int]

# A line break inside a hard-wrapped paragraph: a long line, continued in lower case.
_LINE_WRAP = regex.compile(r"\r?\n(?=\p{Ll})(?<=[^\r\n]{50}\r?\n)")
_LINE = regex.compile(r"[^\r\n]+")
# Ordinary words that the segmenter takes for abbreviations, such as "Me." for Maine.
_FULL_STOP_AFTER_WORD = regex.compile(
    r"(?<=\b(?:(?i:me|no|ok|ill|man|may|art|fed|wash|mass|con|id|etc|plz|btw)"
    r"|miss|reps?|med|sec|min))\.(?=\s+\p{L})"
)
_LIST_MARKER = regex.compile(r"(?:[-*•]\s*)?\(?(?:\d{1,3}(?:\.\d+)*|[a-z]|[ivx]{2,4})[.)]", regex.I)
_CONTENT = regex.compile(r"[\p{L}\p{Extended_Pictographic}\p{Regional_Indicator}]")
_SURROGATE = regex.compile(r"\p{Cs}")
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]"  # written without spaces
    r"|\w+(?:['’-]\w+)*"
    r"|(?=\p{Extended_Pictographic})\X"
)


def split_sentences(text: str) -> list[Span]:
    """Split a text into sentences. A line break ends one, except in a hard-wrapped paragraph.

    A list marker joins the next sentence. Any other span with no letter or emoji joins the previous
    sentence, or the next one if it is first.

    Args:
        text: Input text.

    Returns:
        The start and end offsets of each sentence, without surrounding whitespace.
    """
    # The substitutions preserve offsets. The segmenter rejects lone surrogates.
    text = _LINE_WRAP.sub(lambda match: " " * len(match[0]), _SURROGATE.sub("?", text))
    text = _FULL_STOP_AFTER_WORD.sub("!", mask_tags(text))
    spans = []
    for line in _LINE.finditer(text):
        for start, end in pairwise([0, *_find_sentence_ends(line[0])]):
            sentence = line[0][start:end]
            if length := len(sentence.strip()):
                offset = line.start() + end - len(sentence.lstrip())
                spans.append((offset, offset + length))
    return _merge_fragments(text, spans)


def _merge_fragments(text: str, spans: list[Span]) -> list[Span]:
    sentences: list[Span] = []
    prefix_start = None
    for start, end in spans:
        is_marker = _LIST_MARKER.fullmatch(text, start, end)
        if not is_marker and _CONTENT.search(text, start, end):
            sentences.append((start if prefix_start is None else prefix_start, end))
            prefix_start = None
        elif prefix_start is None and (is_marker or not sentences):
            prefix_start = start
        elif prefix_start is None:
            sentences[-1] = (sentences[-1][0], end)
    if prefix_start is not None:  # no sentence follows
        sentences.append((sentences.pop()[0] if sentences else prefix_start, spans[-1][1]))
    return sentences


def _find_sentence_ends(line: str) -> list[int]:
    sentencex = import_optional("sentencex")
    boundaries = sentencex.get_sentence_boundaries("en", line) if sentencex else []
    return [*(boundary["end_index"] for boundary in boundaries), len(line)]


def split_words(text: str) -> list[Span]:
    """Split a text into words and emoji, without markup and URLs.

    Args:
        text: Input text.

    Returns:
        The start and end offsets of each one.
    """
    return [match.span() for match in _WORD.finditer(mask_markup(text))]
