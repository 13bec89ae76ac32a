"""A model directory's weights as NumPy arrays, with a delta file merged into its public encoder.

In a delta file, `NAME:up` times `NAME:down` is added to the encoder's weight NAME, `NAME:rows` is
appended to it, and a plain `NAME` is a full weight. An int8 tensor `KEY` is multiplied by
`KEY*scale`. A file whose metadata names no encoder contains all weights in full.
"""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from emoprobe.backends.base import Arrays
from emoprobe.errors import UserError
from emoprobe.hub.bundled import DELTA_FILE

WEIGHTS_FILE = "model.safetensors"
SCALE_SUFFIX = "*scale"


def get_weights_path(directory: Path) -> Path:
    """Locate a model's weights.

    Args:
        directory: Model directory.

    Returns:
        Its delta file if it has one, and otherwise `WEIGHTS_FILE`.
    """
    return directory / (DELTA_FILE if (directory / DELTA_FILE).exists() else WEIGHTS_FILE)


def read_weights(directory: Path, encoder_type: str, **hub_options: Any) -> Arrays:
    """Read a probing model's full weights.

    Args:
        directory: Model directory.
        encoder_type: The `model_type` of its encoder.
        **hub_options: Apply to the encoder's download.

    Returns:
        Arrays by the names of the model's state dict, and any others that the encoder's file has.
    """
    path = get_weights_path(directory)
    stored, origin = _read_file(path)
    if path.name != DELTA_FILE:
        return stored
    weights = {}
    if origin:
        hub_options["revision"] = origin["revision"]
        weights = read_encoder_weights(origin["encoder"], encoder_type, **hub_options)

    def dequantize(key: str) -> np.ndarray:
        return np.multiply(stored[key], stored.get(key + SCALE_SUFFIX, 1), dtype=np.float32)

    # Rows are appended last, because a product has the shape of the encoder's own weight.
    for key in sorted(stored, key=lambda key: key.endswith(":rows")):
        name, _, part = key.partition(":")
        if part == "up":
            weights[name] += dequantize(key) @ dequantize(f"{name}:down")
        elif part == "rows":
            weights[name] = np.concatenate([weights[name], dequantize(key)])
        elif not (part or key.endswith(SCALE_SUFFIX)):
            weights[name] = dequantize(key)
    return weights


def read_encoder_weights(encoder: str, encoder_type: str, **hub_options: Any) -> Arrays:
    """Read a public encoder's weights, which are downloaded once.

    Args:
        encoder: Hub id.
        encoder_type: Its `model_type`.
        **hub_options: Passed to `hf_hub_download`.

    Returns:
        Arrays by their names in a probing model.

    Raises:
        UserError: If the download fails.
    """
    from huggingface_hub import hf_hub_download  # slow to import, and whole weights do not need it
    from huggingface_hub.errors import HTTPError

    try:
        # A commit that is in the cache is found with no network call.
        path = hf_hub_download(encoder, WEIGHTS_FILE, **hub_options)
    except (OSError, HTTPError) as error:
        raise UserError(
            f"This model needs its encoder, {encoder}, which is downloaded once from "
            "huggingface.co. That failed. Check the connection, and that HF_HUB_OFFLINE is not "
            "set. To work offline, run `emoprobe export MODEL DIRECTORY` on a machine that is "
            "online, copy DIRECTORY, and use it as the model."
        ) from error
    weights, prefix = _read_file(Path(path))[0], f"{encoder_type}."
    return {f"encoder.{key.removeprefix(prefix)}": each for key, each in weights.items()}


def _read_file(path: Path) -> tuple[Arrays, dict[str, str] | None]:
    # A memory map would count the file's pages beside their copies.
    with safe_open(path, "np", backend="pread") as file:
        return {key: file.get_tensor(key) for key in file.offset_keys()}, file.metadata()
