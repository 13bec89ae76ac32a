"""Loading and saving the delta files that `weights.py` describes, with torch models."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from emoprobe.configuration import ProbingConfig
from emoprobe.hub.bundled import DELTA_FILE
from emoprobe.hub.loading import HUB_OPTIONS
from emoprobe.hub.weights import SCALE_SUFFIX, read_encoder_weights, read_weights
from emoprobe.modeling_probing import ProbingForSequenceClassification

MAX_RESIDUAL = 1e-3  # of the change's norm
MIN_QUANTIZED_SIZE = 10_000  # smaller tensors, such as output layers, add little to the file


def load_delta(directory: Path, config: ProbingConfig | None = None, **options: Any) -> Any:
    """Load a model by merging a delta file into its public encoder.

    Args:
        directory: Model directory.
        config: The model's config. None reads it from `directory`.
        **options: Passed to `from_pretrained`. `HUB_OPTIONS` apply to the encoder's download.

    Returns:
        What `from_pretrained` returns: the model, with full weights.
    """
    config = config or ProbingConfig.from_pretrained(directory)
    hub_options = {name: options.pop(name) for name in HUB_OPTIONS if name in options}
    arrays = read_weights(directory, config.encoder_config.model_type, **hub_options)
    with torch.device("meta"):
        expected = ProbingForSequenceClassification(config).state_dict()
    weights = {name: torch.from_numpy(arrays[name]) for name in expected if name in arrays}
    loaded: Any = ProbingForSequenceClassification.from_pretrained(
        None, config=config, state_dict=weights, **options
    )
    model = loaded[0] if options.get("output_loading_info") else loaded
    model.name_or_path = str(directory)
    return loaded


def save_delta(model: Any, directory: Path, encoder: str, revision: str, rank: int) -> None:
    """Save a LoRA-trained model as its difference from the encoder.

    Args:
        model: The trained model.
        directory: Model directory.
        encoder: Hub id of the encoder.
        revision: Commit of the encoder that training started from.
        rank: LoRA rank.

    Raises:
        ValueError: If a weight update has a higher rank.
    """
    encoder_type = model.config.encoder_config.model_type
    arrays = read_encoder_weights(encoder, encoder_type, revision=revision)
    base, delta = {name: torch.from_numpy(values) for name, values in arrays.items()}, {}
    for name, weight in model.state_dict().items():
        if name not in base:
            delta[name] = weight
            continue
        base_row_count = len(base[name])
        if len(weight) > base_row_count:
            delta[f"{name}:rows"] = weight[base_row_count:]
        if (weight_delta := weight[:base_row_count] - base[name]).any():
            delta[f"{name}:up"], delta[f"{name}:down"] = _factorize_delta(name, weight_delta, rank)
    save_file(_quantize(delta), directory / DELTA_FILE, {"encoder": encoder, "revision": revision})


def save_full_weights(model: Any, directory: Path) -> None:
    """Save a delta file that contains every weight, and so loads without a download.

    Args:
        model: The trained model.
        directory: Model directory.
    """
    save_file(_quantize(model.state_dict()), directory / DELTA_FILE)


def _quantize(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Store large matrices as int8, with a scale per row, or per column of an `up` factor."""
    stored = {}
    for key, values in tensors.items():
        if values.ndim < 2 or values.numel() < MIN_QUANTIZED_SIZE:
            stored[key] = values.contiguous()
            continue
        peak = values.abs().amax(dim=0 if key.endswith(":up") else -1, keepdim=True)
        stored[key + SCALE_SUFFIX] = scale = peak.clamp(min=1e-12) / 127
        stored[key] = (values / scale).round().to(torch.int8).contiguous()
    return stored


def _factorize_delta(name: str, weight_delta: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    if weight_delta.ndim == 2:
        left, singular_values, right = torch.svd_lowrank(
            weight_delta, q=min(rank, *weight_delta.shape)
        )
        up, down = left * singular_values.sqrt(), (right * singular_values.sqrt()).T
        if torch.dist(up @ down, weight_delta) <= MAX_RESIDUAL * weight_delta.norm():
            return up, down
    raise ValueError(f"{name} differs from the encoder's by more than LoRA of rank {rank}.")
