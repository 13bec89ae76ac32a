"""The model directory format, and the functions that write it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from emoprobe.configuration import ClassifierConfig
from emoprobe.hub.card import build_model_card
from emoprobe.hub.disclosure import merge_small_partitions
from emoprobe.hub.loading import (
    ANALYSIS_DIRECTORY,
    CARD_FILE,
    METADATA_PATTERNS,
    RECORD_FILE,
    fetch_model_files,
)
from emoprobe.hub.onnx_export import ONNX_FILE, save_onnx
from emoprobe.hub.pytorch_loading import get_model_source, load
from emoprobe.pipelines import EmotionPipeline
from emoprobe.utils.files import require_empty_directory, write_atomically

MODEL_FILES = (
    *("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
    *(ONNX_FILE, f"{ONNX_FILE}.data"),  # the exporter splits a graph of over 1.5 GB
)


def save_model_directory(
    directory: Path,
    pipe: EmotionPipeline,
    record: dict[str, Any],
    save_analyses: Callable[[Path], None] | None,
) -> None:
    """Write a trained model atomically.

    Args:
        directory: A new or empty directory.
        pipe: Holds the model and its tokenizer.
        record: Content of `training.json`.
        save_analyses: Writes the analysis artifacts into the directory that it is given.
    """

    def write_metadata(temp_path: Path) -> None:
        if save_analyses:
            save_analyses(temp_path / ANALYSIS_DIRECTORY)
        write_record_and_card(temp_path, pipe.model.config, record, directory.name)

    _write_directory(directory, pipe, write_metadata)


def write_record_and_card(directory: Path, config: Any, record: dict[str, Any], name: str) -> None:
    """Write `training.json` and the model card, and copy the record's licence into the config.

    Args:
        directory: Model directory.
        config: The model's config.
        record: Content of `training.json`.
        name: Title of the card.
    """
    if record.get("license", config.license) != config.license:
        config.license = record["license"]
        config.to_json_file(directory / "config.json")
    (directory / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n")
    build_model_card(config, record, name, directory / ANALYSIS_DIRECTORY).save(
        directory / CARD_FILE
    )


def copy_metadata(source: Path | None, target: Path, config: Any, name: str) -> None:
    """Copy a model's card, record and analysis artifacts, without the vectors of single texts.

    Args:
        source: Model directory. None for a model that was never saved.
        target: Output directory.
        config: The model's config.
        name: Title of the card, which is built if an emoprobe model has none.
    """
    if source:
        for path in (path for pattern in METADATA_PATTERNS for path in source.glob(pattern)):
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    merge_small_partitions(target)
    if isinstance(config, ClassifierConfig) and not (target / CARD_FILE).exists():
        record = read_record(target) if (target / RECORD_FILE).exists() else {}
        build_model_card(config, record, name, target / ANALYSIS_DIRECTORY).save(target / CARD_FILE)


def export(model: str | Path | EmotionPipeline, folder: str | Path, onnx: bool = False) -> None:
    """Save any model with full weights, and copy its card and analysis artifacts.

    Args:
        model: A bundled model's name, a directory, a Hub id, or a pipeline.
        folder: A new or empty output directory.
        onnx: Also write `model.onnx`.

    Raises:
        UserError: If `folder` is not empty, or the model cannot be loaded or exported.
    """
    directory = Path(folder).resolve()
    require_empty_directory(directory)
    pipe = model if isinstance(model, EmotionPipeline) else load(model, device="cpu")

    def write_metadata(temp_path: Path) -> None:
        origin = get_model_source(pipe.model)
        source = fetch_model_files(origin, METADATA_PATTERNS) if origin else None
        copy_metadata(source, temp_path, pipe.model.config, directory.name)
        if onnx:
            save_onnx(pipe, temp_path / ONNX_FILE)

    _write_directory(directory, pipe, write_metadata)


def _write_directory(
    directory: Path, pipe: EmotionPipeline, write_metadata: Callable[[Path], None]
) -> None:
    """Write the weights, the tokenizer and the metadata atomically."""
    require_empty_directory(directory)
    with write_atomically(directory) as temp_path:
        pipe.save_pretrained(temp_path)
        # safetensors creates files with mode 0600, which other users could not read.
        for weights in temp_path.glob("*.safetensors"):
            shutil.copymode(temp_path / "config.json", weights)
        write_metadata(temp_path)


def read_record(directory: Path) -> dict[str, Any]:
    """Read `training.json`.

    Args:
        directory: Model directory.

    Returns:
        Its content.
    """
    return json.loads((directory / RECORD_FILE).read_text())
