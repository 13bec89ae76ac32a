"""The words that drove an answer, found by deleting each one and scoring the text again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from emoprobe.inference.results import Result
from emoprobe.text.segmentation import Span, split_sentences, split_words

MAX_EVIDENCE_WORDS = 10
# Deletion costs one pass per word, so a longer text is first reduced to its strongest passages.
MAX_EXCERPT_CHARACTERS = 600
MAX_PASSAGE_CHARACTERS = 300
WEIGHT_DECIMALS = 6

VariantScorer = Callable[[list[str]], np.ndarray]
"""Maps texts to their probability of the answer that is explained."""


def find_evidence(text: str, score_variants: VariantScorer) -> list[Result]:
    """Rank words by how much deleting them lowers the probability of the answer.

    The occurrences of a word are deleted together, because one would stand in for another, and
    they share the weight. The cost is one pass over the text, and one over an excerpt of at most
    `MAX_EXCERPT_CHARACTERS` for each word of that excerpt.

    Args:
        text: Input text.
        score_variants: Runs the model.

    Returns:
        At most `MAX_EVIDENCE_WORDS` dicts with `text`, `start`, `end` and a positive `weight`,
        highest weight first.
    """
    words, passages = split_words(text), [(0, len(text))]
    if words and len(text) > MAX_EXCERPT_CHARACTERS:
        passages = _select_passages(text, words, score_variants)
    occurrences = defaultdict(list)
    for start, end in words:
        if any(first <= start and end <= last for first, last in passages):
            occurrences[text[start:end].casefold()].append((start, end))
    variants = [_remove_spans(text, passages, spans) for spans in ([], *occurrences.values())]
    baseline, *scores = score_variants(variants).tolist()
    evidence: list[Result] = [
        {"text": text[start:end], "start": start, "end": end, "weight": weight}
        for spans, score in zip(occurrences.values(), scores, strict=True)
        if (weight := round((baseline - score) / len(spans), WEIGHT_DECIMALS)) > 0
        for start, end in spans
    ]
    return sorted(evidence, key=lambda word: -word["weight"])[:MAX_EVIDENCE_WORDS]


def _select_passages(text: str, words: list[Span], score_variants: VariantScorer) -> list[Span]:
    """Select the passages with the highest scores that fit the excerpt, in text order."""
    passages = _split_passages(text, words)
    scores = score_variants([text[start:end] for start, end in passages])
    selected, length = [], 0
    for index in np.argsort(-scores, kind="stable"):
        start, end = passages[index]
        length += end - start
        if length > MAX_EXCERPT_CHARACTERS:
            break
        selected.append((start, end))
    return sorted(selected)


def _split_passages(text: str, words: list[Span]) -> list[Span]:
    """Split into sentences, and split those over `MAX_PASSAGE_CHARACTERS` before a word."""
    word_starts = [start for start, _ in words]
    passages = []
    for start, end in split_sentences(text):
        while end - start > MAX_PASSAGE_CHARACTERS:
            limit = start + MAX_PASSAGE_CHARACTERS
            cut = word_starts[bisect_right(word_starts, limit) - 1]
            passages.append((start, cut if start < cut <= limit else limit))
            start = passages[-1][1]
        passages.append((start, end))
    return passages


def _remove_spans(text: str, passages: list[Span], deleted: list[Span]) -> str:
    parts = []
    for first, last in passages:
        passage = text[first:last]
        for start, end in reversed(deleted):
            if first <= start < last:
                # Also delete the space before the word, so that none precedes a full stop.
                passage = passage[: start - first].removesuffix(" ") + passage[end - first :]
        parts.append(passage)
    return " ".join(parts)
