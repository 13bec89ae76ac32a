"""Locating a model's files and selecting its back end, without importing torch."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote

from safetensors import SafetensorError

from emoprobe.errors import UserError
from emoprobe.hub.bundled import list_bundled_models, resolve_model_path
from emoprobe.inference.predictor import Predictor
from emoprobe.tasks import ModelSpec, parse_model_spec
from emoprobe.utils.files import get_partial_directory

if TYPE_CHECKING:
    from emoprobe.pipelines import EmotionPipeline

ModelSource: TypeAlias = "str | Path | Predictor | EmotionPipeline"
"""A bundled model's name, a directory, a Hub id, or a loaded model."""

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")
CARD_FILE = "README.md"
FIGURES = {"wheel": "The emotion wheel", "pad": "The emotions by pleasure and arousal"}
RECORD_FILE, ANALYSIS_DIRECTORY = "training.json", "analysis"
_LABEL_SET_PREFIX = "label-set-"
_ANALYSIS_FILES = (
    *("about.json", "embeddings.csv", "predictions.csv", "prediction_counts.csv", "readouts.csv"),
    *(f"{name}.{extension}" for name in FIGURES for extension in ("png", "svg")),
)
METADATA_PATTERNS = (
    *(CARD_FILE, RECORD_FILE),
    *(f"{ANALYSIS_DIRECTORY}/{name}" for name in _ANALYSIS_FILES),
    *(f"{ANALYSIS_DIRECTORY}/{_LABEL_SET_PREFIX}*/{name}" for name in _ANALYSIS_FILES),
)


def get_analysis_directory(model: str | Path, label_set: str | None = None) -> Path:
    """Locate the saved analysis artifacts of a label set.

    Args:
        model: A bundled model's name, a directory or a Hub id.
        label_set: Name of the label set. None selects the default.

    Returns:
        A local directory, which may not exist.
    """
    directory = fetch_model_files(model, METADATA_PATTERNS) / ANALYSIS_DIRECTORY
    if label_set is None:
        return directory
    selected = read_model_spec(model).get_label_set(label_set)
    return (
        directory if selected.is_default else directory / get_analysis_subdirectory(selected.name)
    )


def get_analysis_subdirectory(label_set: str) -> str:
    """Name the subdirectory of an auxiliary label set's artifacts.

    Args:
        label_set: Name of the label set.

    Returns:
        A percent-encoded directory name.
    """
    return _LABEL_SET_PREFIX + quote(label_set, safe="")


def fetch_model_files(model: str | Path, names: Sequence[str], **hub_options: Any) -> Path:
    """Make some of a model's files available locally.

    Args:
        model: A bundled model's name, a directory or a Hub id.
        names: Glob patterns of the files to download from the Hub.
        **hub_options: Any of `HUB_OPTIONS`.

    Returns:
        A directory with those of the files that exist.
    """
    if (directory := Path(resolve_model_path(model))).is_dir():
        return directory
    with translate_load_errors(model, "model"):
        from huggingface_hub import snapshot_download  # slow to import

        return Path(snapshot_download(str(model), allow_patterns=list(names), **hub_options))


@contextmanager
def translate_load_errors(name: str | Path, kind: str) -> Iterator[None]:
    """Validate a model's location, and convert load failures in the block to `UserError`.

    Args:
        name: A directory or a Hub id.
        kind: `model` or `encoder`, for the message.

    Raises:
        UserError: If the model is missing, incomplete or corrupt.
    """
    path = Path(name)
    if path.name and not path.exists() and get_partial_directory(path).is_dir():
        raise UserError(f"{name} is still in training. Repeat that command to finish it.")
    if path.exists() and not path.is_dir():
        raise UserError(f"{name} is a file. A {kind} is a directory or a Hub id.")
    # A mistyped path must not be sent to the Hub as if it were an id.
    if not path.exists() and (isinstance(name, Path) or _is_path_like(name)):
        raise UserError(f"The {kind} directory {name} does not exist.")
    if not path.exists() and re.fullmatch(r"(emotion|judge?ment)[\w-]*", str(name), re.IGNORECASE):
        raise UserError(
            f"There is no {kind} {name}. The bundled models are {', '.join(list_bundled_models())}."
        )
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        if path.is_dir():
            raise UserError(f"The {kind} in {name} cannot be loaded: {reason}") from error
        raise UserError(
            f"The {kind} {name} is not a local directory, and could not be loaded from the Hub: "
            f"{reason}"
        ) from error


def _is_path_like(name: str) -> bool:
    return name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name


def read_model_spec(model: str | Path) -> ModelSpec:
    """Read a model's declared outputs without loading its weights.

    Args:
        model: A bundled model's name, a directory or a Hub id.

    Returns:
        The parsed `config.json`.
    """
    path = fetch_model_files(model, ["config.json"]) / "config.json"
    with translate_load_errors(resolve_model_path(model), "model"):
        return parse_model_spec(json.loads(path.read_bytes()))


def load_predictor(
    model: ModelSource,
    device: Any = None,
    backend: str = "auto",
    text_count: int = 0,
    **options: Any,
) -> Predictor:
    """Load a model on a back end, or reuse a loaded one.

    Args:
        model: A bundled model's name, a directory, a Hub id, or a loaded model.
        device: Device for a model that is not loaded yet. None selects it automatically.
        backend: One of `BACKEND_NAMES`, for a model that is not loaded yet.
        text_count: Size of the job, by which `auto` selects the back end.
        **options: Passed to `Predictor.replace_options`.

    Returns:
        The predictor.
    """
    if isinstance(model, str | Path):
        from emoprobe.hub.engine_loading import load_engine  # it imports this module

        if engine := load_engine(model, backend, device, text_count):
            return engine.predictor.replace_options(**options)
        from emoprobe.hub.pytorch_loading import load  # only the torch back end imports torch

        model = load(model, device=device)
    if select_backend := getattr(model, "select_backend", None):  # a pipeline on the engine
        select_backend(text_count)
    predictor = model if isinstance(model, Predictor) else model.predictor
    return predictor.replace_options(**options)
