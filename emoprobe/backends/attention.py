"""Attention over short sequences as two batched matrix products.

In bf16 on a CPU, torch's fused kernel has a fixed cost per head and sequence, which makes it about
half as fast. This form rounds once more, as transformers' eager attention does.
"""

from typing import Any

import torch
from torch import Tensor

MAX_TOKENS_PER_HEAD_WIDTH = 2  # above this, materializing the scores costs more than it saves


def supports_batched_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **_: Any,
) -> bool:
    """Test whether a call of `scaled_dot_product_attention` is faster in batched form.

    Args:
        query: Query tensor.
        key: Key tensor.
        value: Value tensor.
        attn_mask: Attention mask.
        dropout_p: Dropout probability.
        is_causal: Whether attention is causal.

    Returns:
        True for short, non-causal bf16 self-attention without dropout or gradients.
    """
    return (
        query.dtype == key.dtype == value.dtype == torch.bfloat16
        and query.shape == key.shape
        and query.shape[-2] <= MAX_TOKENS_PER_HEAD_WIDTH * query.shape[-1]
        and (attn_mask is None or attn_mask.dtype == torch.bool)
        and not (dropout_p or is_causal or torch.is_grad_enabled())
    )


def compute_batched_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *_: Any,
    scale: float | None = None,
    **__: Any,
) -> Tensor:
    """Compute `scaled_dot_product_attention` without the fused kernel.

    Args:
        query: Query tensor.
        key: Key tensor.
        value: Value tensor.
        attn_mask: Boolean mask, False where attention is blocked.
        scale: Score multiplier. None uses the inverse square root of the head width.

    Returns:
        The attention output.
    """
    scores = (query @ key.contiguous().mT).float()
    scores *= query.shape[-1] ** -0.5 if scale is None else scale
    if attn_mask is not None:
        scores += torch.where(attn_mask, 0.0, torch.finfo(scores.dtype).min)
    return scores.softmax(-1).to(value.dtype) @ value
