"""Faster linear layers on x86 CPUs, with weights prepacked for oneDNN."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from emoprobe.backends.attention import compute_batched_attention, supports_batched_attention

MIN_WIDTH = 256  # below this width, the call overhead exceeds the gain
TYPICAL_ROWS = 1024
# Without AVX-512, torch's own products are the faster ones once a batch has this many tokens.
MAX_ROWS_ON_AVX2 = 256


@dataclass
class _PackedWeight:
    """A packed weight, with the state needed to detect later updates of its source."""

    values: Tensor
    version: int
    first_row: Tensor
    transposed: Tensor | None = None  # made when a gradient first passes through

    def matches_weight(self, weight: Tensor) -> bool:
        # Edits through `.data`, as in merging an adapter, leave the version as it was.
        return self.version == weight._version and torch.equal(self.first_row, weight[0])


class _FrozenLinear(torch.autograd.Function):
    """A linear function with a frozen weight, so that only the input gets a gradient."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, packed: _PackedWeight, bias: Tensor | None) -> Tensor:
        context.packed = packed
        return _multiply_packed(inputs, packed.values, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _multiply_packed(gradient, context.packed.transposed, None), None, None


class PrepackedLinearMode(TorchFunctionMode):
    """A context in which frozen linear layers use cached, prepacked copies of their weights.

    Plain torch casts and reorders each weight for every batch. The model is not modified, so it can
    still be trained and saved. Attention over short sequences uses `compute_batched_attention`.
    """

    def __init__(self) -> None:
        self._packed = WeakTensorKeyDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PrepackedLinearMode, ()  # packed tensors cannot be pickled, and are made again

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is scaled_dot_product_attention and supports_batched_attention(*args, **kwargs):
            return compute_batched_attention(*args, **kwargs)
        if func is linear and not kwargs and _should_pack(*args):
            is_autocast = torch.is_autocast_enabled("cpu")
            if not is_autocast or torch.ops.mkldnn._is_mkldnn_bf16_supported():
                return self._apply_linear(torch.bfloat16 if is_autocast else torch.float32, *args)
        return func(*args, **kwargs)

    def _apply_linear(
        self, dtype: torch.dtype, inputs: Tensor, weight: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        packed = self._packed.get(weight)
        if packed is None or packed.values.dtype != dtype or not packed.matches_weight(weight):
            packed = _PackedWeight(_pack_weight(weight, dtype), weight._version, weight[0].clone())
            self._packed[weight] = packed
        inputs, bias = inputs.to(dtype), None if bias is None else bias.to(dtype)
        if not _needs_gradient(inputs):
            return _multiply_packed(inputs, packed.values, bias)
        if packed.transposed is None:
            packed.transposed = _pack_weight(weight.T, dtype)
        return _FrozenLinear.apply(inputs, packed, bias)


def supports_prepacking(device: torch.device) -> bool:
    """Test whether `PrepackedLinearMode` can run.

    Args:
        device: Target device.

    Returns:
        True on an x86 CPU, if torch's oneDNN operators work.
    """
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and _check_private_operators()


@cache
@torch.no_grad()
def _check_private_operators() -> bool:
    """Run the operators once. They are not public API, so any release may drop or change them."""
    weight = torch.arange(6.0, dtype=torch.float32, device="cpu").reshape(2, 3)
    try:
        torch.ops.mkldnn._is_mkldnn_bf16_supported()
        product = _multiply_packed(weight, _pack_weight(weight, torch.float32), weight[:, 0] + 1)
        return product.tolist() == [[6, 18], [15, 54]]  # linear(weight, weight, [1, 4])
    except (AttributeError, RuntimeError, TypeError):
        return False


def has_avx512() -> bool:
    """Test the CPU's instruction set.

    Returns:
        Whether torch uses AVX-512.
    """
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def _pack_weight(weight: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype).contiguous(), TYPICAL_ROWS)


def _multiply_packed(inputs: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


def _needs_gradient(values: Tensor | None) -> bool:
    return torch.is_grad_enabled() and values is not None and values.requires_grad


def _should_pack(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    return (
        type(weight) is torch.nn.Parameter
        and weight.dtype == torch.float32
        and not weight.is_inference()  # such a tensor has no version
        and min(weight.shape) >= MIN_WIDTH
        and not (_needs_gradient(weight) or _needs_gradient(bias))
        and (has_avx512() or inputs.shape[:-1].numel() < MAX_ROWS_ON_AVX2)
    )
