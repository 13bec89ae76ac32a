import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from emoprobe.backends import onednn
from emoprobe.backends.attention import compute_batched_attention, supports_batched_attention
from emoprobe.backends.onednn import PrepackedLinearMode

HEADS, WIDTH = 3, 8


def build_query_key_value(texts, tokens, dtype=torch.bfloat16):
    values = torch.randn(3, texts, tokens, HEADS, WIDTH, generator=torch.Generator().manual_seed(0))
    return values.to(dtype).transpose(2, 3).unbind()


@given(st.lists(st.integers(1, 16), min_size=1, max_size=4), st.sampled_from([None, 0.1]))
def test_batched_attention_matches_torch(lengths, scale):
    inputs = build_query_key_value(len(lengths), max(lengths), torch.float32)
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])[:, None, None]
    for options in ({"scale": scale}, {"scale": scale, "attn_mask": mask}):
        expected = scaled_dot_product_attention(*inputs, **options)
        torch.testing.assert_close(compute_batched_attention(*inputs, **options), expected)


def test_bf16_relative_error_is_small():
    query, key, value = build_query_key_value(8, 16)
    query = query * 4  # as sharp as a trained model's attention
    exact = scaled_dot_product_attention(query.float(), key.float(), value.float())
    error = compute_batched_attention(query, key, value) - exact
    assert error.norm() < 0.01 * exact.norm()


def test_fully_masked_row_gives_no_nan():
    hidden = torch.zeros(1, 1, 5, 5, dtype=torch.bool)
    assert compute_batched_attention(*build_query_key_value(1, 5), hidden).isfinite().all()


@torch.no_grad()
@pytest.mark.parametrize(
    "tokens, dtype, options, is_supported",
    [
        (16, torch.bfloat16, {"scale": 0.5}, True),
        (17, torch.bfloat16, {}, False),
        (16, torch.float32, {}, False),
        (16, torch.bfloat16, {"is_causal": True}, False),
        (16, torch.bfloat16, {"dropout_p": 0.1}, False),
        (16, torch.bfloat16, {"attn_mask": torch.zeros(16, 16)}, False),
    ],
)
def test_only_supported_attention_calls_are_replaced(
    monkeypatch, tokens, dtype, options, is_supported
):
    monkeypatch.setattr(onednn, "compute_batched_attention", lambda *_, **__: None)
    with PrepackedLinearMode():
        output = scaled_dot_product_attention(*build_query_key_value(2, tokens, dtype), **options)
    assert (output is None) == is_supported


def test_batched_attention_is_disabled_with_gradients():
    assert not supports_batched_attention(*build_query_key_value(2, 16))
