"""A file cache for model outputs that a resumed run would otherwise compute again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from emoprobe.utils.files import write_atomically


def load_cached_arrays(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Load arrays from a cache file, which is computed and written atomically on first use.

    Args:
        path: A safetensors file.
        compute: Returns NumPy arrays by name.

    Returns:
        The arrays by name.
    """
    if not path.exists():
        with write_atomically(path) as temp_path:
            save_file(compute(), temp_path)
    return load_file(path)
