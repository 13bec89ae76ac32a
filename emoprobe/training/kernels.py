"""Selection of CPU kernels that are faster in training than torch's defaults."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import TrainingArguments

from emoprobe.backends.onednn import PrepackedLinearMode, has_avx512, supports_prepacking

# Up to this length, fused attention has a slower gradient in bf16 than the plain formula.
SHORT_TEXT_TOKENS = 128


class KernelSelector:
    """Selects the kernels of each training step.

    Args:
        arguments: Trainer arguments.
        uses_lora: Whether the encoder's weights are frozen, and so can be prepacked.
    """

    def __init__(self, arguments: TrainingArguments, uses_lora: bool) -> None:
        # Checkpointed and compiled layers rerun outside `select_kernels`, and must match.
        is_eager = not (arguments.activation_checkpointing or arguments.torch_compile)
        # Without AVX-512, few training batches are small enough to gain from the extra copies.
        use_prepacking = (
            is_eager and uses_lora and supports_prepacking(arguments.device) and has_avx512()
        )
        self._linear_mode = PrepackedLinearMode() if use_prepacking else None
        self._in_cpu_bf16 = is_eager and arguments.use_cpu and arguments.bf16

    @contextmanager
    def select_kernels(self, batch: dict[str, Any]) -> Iterator[None]:
        """Enable the fastest kernels within the block.

        Args:
            batch: Model inputs, whose length determines the attention kernel.
        """
        is_short = "input_ids" in batch and batch["input_ids"].shape[1] <= SHORT_TEXT_TOKENS
        with ExitStack() as kernels:
            if self._linear_mode:
                kernels.enter_context(self._linear_mode)
            if self._in_cpu_bf16 and is_short and torch.is_grad_enabled():
                kernels.enter_context(sdpa_kernel(SDPBackend.MATH))
            yield
