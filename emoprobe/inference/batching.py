"""Windows for long texts, length-sorted batches, and pooling of window outputs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from emoprobe.backends.base import Arrays
from emoprobe.tasks import GATE_THRESHOLD, get_encoder_config
from emoprobe.text.segmentation import split_sentences

# Above this share of padding, starting a new batch is cheaper.
MAX_PADDING_SHARE = 0.15
MIN_TOKENS_PER_BATCH = 256
MIN_WINDOW_WEIGHT = 1e-4
WINDOW_OVERLAP_SHARE = 0.25


def create_batches(
    lengths: np.ndarray, token_budget: int, max_batch_size: int | None = None
) -> Iterator[list[int]]:
    """Group sequences of similar length, longest first.

    Args:
        lengths: Token count of each sequence.
        token_budget: Maximum number of tokens per batch, padding included.
        max_batch_size: Maximum number of sequences per batch.

    Yields:
        Indices into `lengths`.
    """
    batch: list[int] = []
    counts = lengths.tolist()  # faster to index than an array
    for index in np.argsort(-lengths, kind="stable").tolist():
        if batch:
            longest = counts[batch[0]]
            exceeds_padding = (
                counts[index] < longest * (1 - MAX_PADDING_SHARE)
                and longest * len(batch) >= MIN_TOKENS_PER_BATCH
            )
            if (
                exceeds_padding
                or longest * (len(batch) + 1) > token_budget
                or len(batch) == max_batch_size
            ):
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch


def get_window_size(config: Any, model_max_length: int) -> int:
    """Compute the longest input that both the model and its tokenizer accept.

    Args:
        config: Any object with the model's config values as attributes.
        model_max_length: The tokenizer's limit.

    Returns:
        A token count, special tokens included.
    """
    position_count = getattr(get_encoder_config(config), "max_position_embeddings", 512)
    # RoBERTa and MPNet reserve two positions.
    return model_max_length if model_max_length <= position_count else position_count - 2


def tokenize_windows(
    tokenizer: Tokenizer, texts: list[str], window_size: int
) -> tuple[list[list[int]], np.ndarray]:
    """Tokenize texts into windows of whole sentences.

    A sentence that exceeds `window_size` gets overlapping windows, so that no phrase is only
    seen cut in two.

    Args:
        tokenizer: The model's tokenizer.
        texts: Input texts.
        window_size: Maximum number of tokens per window.

    Returns:
        The token ids of each window, and the index of the text that it belongs to.
    """
    capacity = window_size - tokenizer.num_special_tokens_to_add(False)
    # Set on each call, because a transformers tokenizer shares and changes this state.
    tokenizer.no_padding()
    tokenizer.enable_truncation(window_size, stride=int(capacity * WINDOW_OVERLAP_SHARE))
    windows, text_indices = [], []
    for index, encoding in enumerate(tokenizer.encode_batch_fast(texts)):  # it omits offsets
        ids = [encoding.ids]
        if encoding.overflowing:
            passages = tokenizer.encode_batch(_pack_sentences(tokenizer, texts[index], capacity))
            ids = [window.ids for first in passages for window in (first, *first.overflowing)]
        windows += ids
        text_indices += [index] * len(ids)
    return windows, np.array(text_indices)


def _pack_sentences(tokenizer: Tokenizer, text: str, capacity: int) -> list[str]:
    """Join consecutive sentences into passages of at most `capacity` tokens."""
    ends = [end for _, end in split_sentences(text)][:-1] + [len(text)]
    spans = list(pairwise([0, *ends]))
    encodings = tokenizer.encode_batch(
        [text[start:end] for start, end in spans], add_special_tokens=False
    )
    cuts, token_count = [0], 0
    for (start, _), encoding in zip(spans, encodings, strict=True):
        if token_count and token_count + len(encoding) > capacity:
            cuts.append(start)
            token_count = 0
        token_count += len(encoding)
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def pad_windows(windows: list[list[int]], pad_token_id: int) -> tuple[np.ndarray, np.ndarray]:
    """Pad windows on the right to a common length.

    Args:
        windows: Token ids of each window.
        pad_token_id: Fills the masked positions.

    Returns:
        `input_ids` and `attention_mask`.
    """
    lengths = np.array([len(ids) for ids in windows])
    mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    input_ids = np.full(mask.shape, pad_token_id, dtype=np.int64)
    input_ids[mask] = [token for window in windows for token in window]
    return input_ids, mask.astype(np.int64)


def concatenate_arrays(parts: Sequence[Arrays]) -> Arrays:
    """Concatenate outputs along the batch axis.

    Args:
        parts: Outputs with the same keys.

    Returns:
        One array per key.
    """
    return {name: np.concatenate([part[name] for part in parts]) for name in next(iter(parts), ())}


def pool_windows(
    outputs: Arrays, lengths: np.ndarray, text_indices: np.ndarray, neutral: np.ndarray
) -> Arrays:
    """Average each text's window outputs, weighted by token count and by 1 minus `neutral`.

    Neutral windows count only in a text that has no others, so that no number of them outweighs
    one emotional window.

    Args:
        outputs: One row per window.
        lengths: Token count of each window.
        text_indices: Index of each window's text.
        neutral: The probability that each window shows no emotion.

    Returns:
        One row per text.
    """
    if len(text_indices) == text_indices.max() + 1:  # one window per text
        order = np.argsort(text_indices)
        return {name: values[order].astype(np.float32) for name, values in outputs.items()}
    is_emotional = neutral <= GATE_THRESHOLD
    has_emotion = np.bincount(text_indices, is_emotional)[text_indices] > 0
    weights = lengths * (1 - neutral).clip(MIN_WINDOW_WEIGHT) * (is_emotional | ~has_emotion)
    weights /= np.bincount(text_indices, weights)[text_indices]
    pooled = {}
    for name, values in outputs.items():
        sums = np.zeros((text_indices.max() + 1, values.shape[1]))
        np.add.at(sums, text_indices, values * weights[:, None])
        pooled[name] = sums.astype(np.float32)
    return pooled
