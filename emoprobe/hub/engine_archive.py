"""The file that holds a model's engine graphs, and the cache of such files."""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from emoprobe.backends.onnx_runtime import Graph
from emoprobe.utils.files import write_atomically

ARCHIVE_FILE, MANIFEST_FILE = "engine.zip", "manifest.json"
ARCHIVE_FORMAT = 1  # raise it when the graphs' operators, or a model's `forward`, change
_KEYS_WITHOUT_EFFECT = ("license", "thresholds", "transformers_version")


@dataclass(frozen=True)
class EngineArchive:
    """A converted model. It has no weights, so it cannot be out of date with them.

    Attributes:
        key: Output of `compute_graph_key`.
        graphs: The graph of each precision.
        fidelity: How int8 compared with fp32, and the `weights_digest` that this holds for.
    """

    key: str
    graphs: dict[str, Graph]
    fidelity: dict[str, Any] | None = None

    def save(self, path: Path) -> None:
        """Write the archive atomically.

        Args:
            path: Path of the file.
        """
        graphs = {name: vars(graph) | {"content": None} for name, graph in self.graphs.items()}
        members = {f"{name}.onnx": graph.content for name, graph in self.graphs.items()}
        members[MANIFEST_FILE] = json.dumps(vars(self) | {"graphs": graphs}).encode()
        with write_atomically(path) as temp_path, ZipFile(temp_path, "w") as file:
            for name, content in members.items():
                file.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # with no timestamp


def read_archive(path: Path, key: str) -> EngineArchive | None:
    """Read an archive. The zip format's checksums reveal corruption.

    Args:
        path: Path of the file.
        key: The expected output of `compute_graph_key`.

    Returns:
        The archive, or None if it is missing, corrupt or for another config.
    """
    errors = (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)
    with suppress(*errors), ZipFile(path) as file:
        if (manifest := json.loads(file.read(MANIFEST_FILE)))["key"] == key:
            graphs = {
                name: Graph(**fields | {"content": file.read(f"{name}.onnx")})
                for name, fields in manifest["graphs"].items()
            }
            return EngineArchive(key, graphs, manifest["fidelity"])
    return None


def compute_graph_key(config: dict[str, Any]) -> str:
    """Identify what determines a model's graphs.

    Args:
        config: The content of `config.json`.

    Returns:
        A hex digest.
    """
    values = {key: value for key, value in config.items() if key not in _KEYS_WITHOUT_EFFECT}
    return _hash_json([ARCHIVE_FORMAT, values])


def get_cache_path(key: str, suffix: str) -> Path:
    """Name a file in the cache, which is separate for each version of the libraries.

    Args:
        key: Identifies the content.
        suffix: The file's extension, with its dot.

    Returns:
        A path in `EMOPROBE_CACHE`, or else in `emoprobe` in the user's cache directory.
    """
    from importlib.metadata import PackageNotFoundError, version

    versions = {}
    for name in ("emoprobe", "onnxruntime", "torch", "transformers"):
        with suppress(PackageNotFoundError):  # such as `onnxruntime-gpu`, or a source checkout
            versions[name] = version(name)
    # Unlike `Path.home`, this does not raise for a user who has no home directory.
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if not Path(root).is_absolute():  # no home: nothing can be read or written under this path
        root = os.devnull
    directory = Path(os.environ.get("EMOPROBE_CACHE") or Path(root, "emoprobe"))
    return directory / (_hash_json([key, versions]) + suffix)


def _hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
