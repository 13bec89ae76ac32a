"""The torch back end, which runs any transformers sequence classifier."""

import hashlib
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from emoprobe.backends.base import OUTPUT_NAMES, Arrays
from emoprobe.backends.onednn import PrepackedLinearMode, supports_prepacking
from emoprobe.errors import UserError
from emoprobe.tasks import ModelSpec, get_encoder_config, parse_model_spec

CPU_TOKENS_PER_BATCH = 1024
GPU_TOKENS_PER_BATCH = 32_768
MIN_WIDTH_FOR_HALF_PRECISION = 256  # below this hidden size, casting costs more than it saves


class TorchBackend:
    """Implements `Backend` on the model's current device.

    Args:
        model: A sequence classifier in evaluation mode. It is referenced, not copied.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._linear_mode = PrepackedLinearMode()

    @property
    def spec(self) -> ModelSpec:
        """Parsed on each access, because calibration edits the config in place."""
        return parse_model_spec(self.model.config)

    @property
    def name_or_path(self) -> str:
        """See `Backend.name_or_path`."""
        return self.model.name_or_path or ""

    @property
    def token_budget(self) -> int:
        """See `Backend.token_budget`."""
        return CPU_TOKENS_PER_BATCH if self.model.device.type == "cpu" else GPU_TOKENS_PER_BATCH

    @property
    def runs_in_background(self) -> bool:
        """See `Backend.runs_in_background`. On a CPU, torch's threads already fill the cores."""
        return self.model.device.type != "cpu"

    @torch.no_grad()
    def forward(
        self,
        input_ids: np.ndarray,
        attention_mask: np.ndarray,
        *,
        embeddings: bool,
        half_precision: bool,
    ) -> Arrays:
        """See `Backend.forward`."""
        device, encoder_config = self.model.device, get_encoder_config(self.model.config)
        if embeddings and encoder_config is self.model.config:
            raise UserError("embeddings=True requires a probing model.")
        dtype = get_fastest_dtype(device)
        use_autocast = (
            half_precision
            and dtype != torch.float32 == self.model.dtype
            and getattr(encoder_config, "hidden_size", 0) >= MIN_WIDTH_FOR_HALF_PRECISION
        )
        with (
            torch.autocast(device.type, dtype if use_autocast else None, enabled=use_autocast),
            self._linear_mode if supports_prepacking(device) else nullcontext(),
        ):
            output = self.model(
                input_ids=torch.from_numpy(input_ids).to(device),
                attention_mask=torch.from_numpy(attention_mask).to(device),
                **{"output_embeddings": True} if embeddings else {},
            )
        return convert_to_arrays(output)

    def compute_fingerprint(self) -> str:
        """See `Backend.compute_fingerprint`. Hashes the first 1,024 values of each parameter."""
        digest = hashlib.sha256(self.model.config.to_json_string().encode())
        for weight in self.model.parameters():
            digest.update(weight.detach().flatten()[:1024].float().cpu().numpy().tobytes())
        return digest.hexdigest()


def select_tensors(output: Any) -> dict[str, torch.Tensor]:
    """Select a model's per-text outputs.

    Args:
        output: A `ModelOutput` or a dict of tensors.

    Returns:
        Tensors under the keys of `Arrays`.
    """
    tensors = {name: output[name] for name in (*OUTPUT_NAMES, "e0", "g") if name in output}
    layers = enumerate(output.get("layers", ()), 1)
    return tensors | {f"layer{depth}": layer for depth, layer in layers}


def convert_to_arrays(output: Any) -> Arrays:
    """Convert a model's per-text outputs to NumPy.

    Args:
        output: A `ModelOutput` or a dict of tensors.

    Returns:
        float32 arrays under the keys of `Arrays`.
    """
    return {name: values.float().cpu().numpy() for name, values in select_tensors(output).items()}


def get_fastest_dtype(device: torch.device) -> torch.dtype:
    """Select the fastest floating-point type. Emulated half precision is slower than fp32.

    Args:
        device: Target device.

    Returns:
        bf16 or fp16 if the device supports it natively, otherwise fp32.
    """
    if device.type == "cuda":
        native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native_bf16 else torch.float16
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        if features.get("avx512_bf16") or features.get("amx_bf16"):
            return torch.bfloat16
    return torch.float32
