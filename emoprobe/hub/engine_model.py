"""A model directory as the engine reads it: with NumPy and tokenizers, and no torch."""

import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from emoprobe.backends.base import Arrays
from emoprobe.backends.onnx_runtime import OnnxBackend
from emoprobe.errors import UserError
from emoprobe.hub.bundled import resolve_model_path
from emoprobe.hub.engine_archive import (
    ARCHIVE_FILE,
    EngineArchive,
    compute_graph_key,
    get_cache_path,
    read_archive,
)
from emoprobe.hub.loading import fetch_model_files, translate_load_errors
from emoprobe.hub.weights import WEIGHTS_FILE, get_weights_path, read_weights
from emoprobe.inference.batching import get_window_size
from emoprobe.inference.predictor import Predictor
from emoprobe.tasks import parse_model_spec
from emoprobe.utils.files import compute_file_digest

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
ENGINE_FILES = ("config.json", WEIGHTS_FILE, *TOKENIZER_FILES)
_CONFIG_KEYS = {"model_type": "emoprobe-probing", "dtype": "float32"}


@dataclass(frozen=True)
class EngineModel:
    """The files of an fp32 probing model.

    Attributes:
        source: Its absolute path, or its Hub id.
        directory: Holds its files.
        config: The content of `config.json`.
        file_versions: The size and modification time of each file when it was opened.
    """

    source: str | Path
    directory: Path
    config: dict[str, Any]
    file_versions: dict[str, tuple[int, int]]

    @property
    def graph_key(self) -> str:
        """See `compute_graph_key`."""
        return compute_graph_key(self.config)

    @property
    def layer_weight_count(self) -> int:
        """An estimate of the weights that multiply each token."""
        encoder = self.config["encoder_config"]
        width = encoder.get("hidden_size") or encoder.get("dim", 0)
        return 12 * width**2 * (encoder.get("num_hidden_layers") or encoder.get("n_layers", 0))

    @cached_property
    def weights_digest(self) -> str:
        """The digest of the weights file. A delta file names its encoder's commit."""
        self.require_unchanged()
        return compute_file_digest(get_weights_path(self.directory))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the config, the weights and the tokenizer."""
        if self.has_changed():  # the loaded model is still valid, but its files cannot be hashed
            return json.dumps([str(self.directory), self.file_versions])
        digests = [compute_file_digest(self.directory / name) for name in TOKENIZER_FILES]
        thresholds = self.config.get("thresholds")
        return json.dumps([self.graph_key, thresholds, self.weights_digest, digests])

    def _compute_backend_fingerprint(self, precision: str) -> str:
        return f"{self.fingerprint} {precision}"  # a resumed job must not mix precisions

    def has_changed(self) -> bool:
        """Test whether a file was replaced or deleted since the model was opened.

        Returns:
            True if a new read could give another model.
        """
        return _get_file_versions(self.directory) != self.file_versions

    def require_unchanged(self) -> None:
        """Check that a later read gives the files that the model was opened with.

        Raises:
            UserError: If a file was replaced or deleted.
        """
        if self.has_changed():
            raise UserError(f"The files of {self.source} have changed. Load the model again.")

    def read_weights(self) -> Arrays:
        """Read the weights.

        Returns:
            Arrays by the names of the state dict.
        """
        self.require_unchanged()
        with translate_load_errors(self.source, "model"):
            return read_weights(self.directory, self.config["encoder_config"]["model_type"])

    def find_archive(self) -> EngineArchive | None:
        """Look for the model's graphs in its directory, and then in the cache.

        Returns:
            The archive, or None if the model has to be converted.
        """
        archive = read_archive(self.directory / ARCHIVE_FILE, self.graph_key)
        return archive or read_archive(get_cache_path(self.graph_key, ".zip"), self.graph_key)

    def build_predictor(self, archive: EngineArchive, precision: str) -> Predictor:
        """Create a predictor. Its back end reads the weights on first use.

        Args:
            archive: The model's graphs.
            precision: `FP32` or `INT8`.

        Returns:
            The predictor, with default options.
        """
        tokenizer = Tokenizer.from_file(str(self.directory / "tokenizer.json"))
        settings = json.loads((self.directory / "tokenizer_config.json").read_bytes())
        encoder = SimpleNamespace(**self.config["encoder_config"])
        backend = OnnxBackend(
            parse_model_spec(self.config),
            str(self.source),
            archive.graphs,
            precision,
            self.read_weights,
            partial(self._compute_backend_fingerprint, precision),
        )
        window_size = get_window_size(encoder, settings["model_max_length"])
        pad_token_id = tokenizer.token_to_id(settings.get("pad_token") or "") or 0
        return Predictor(backend, tokenizer, window_size, pad_token_id)


def open_engine_model(model: str | Path) -> EngineModel:
    """Locate a model's files, and check that the engine can read them.

    Args:
        model: A bundled model's name, a directory or a Hub id.

    Returns:
        The model.

    Raises:
        UserError: If it is missing, or is not an fp32 probing model with one weights file.
    """
    source = resolve_model_path(model)
    directory = fetch_model_files(source, ["config.json"])
    with translate_load_errors(source, "model"):
        config = json.loads((directory / "config.json").read_bytes())
    if is_supported := _CONFIG_KEYS.items() <= config.items():
        directory = fetch_model_files(source, ENGINE_FILES).absolute()
    if not (is_supported and get_weights_path(directory).exists()):
        raise UserError(f"The engine needs an fp32 probing model, and {model} is not one.")
    source = directory if Path(source).is_dir() else source
    return EngineModel(source, directory, config, _get_file_versions(directory))


def _get_file_versions(directory: Path) -> dict[str, tuple[int, int]]:
    paths = [get_weights_path(directory), *(directory / name for name in ENGINE_FILES)]
    statuses = {path.name: path.stat() for path in paths if path.exists()}
    return {name: (status.st_size, status.st_mtime_ns) for name, status in statuses.items()}
