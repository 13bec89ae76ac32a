"""Imports of the libraries that the code in a saved model directory can run without."""

import warnings
from functools import cache
from importlib import import_module
from typing import Any


@cache
def import_optional(name: str) -> Any:
    """Import a dependency of emoprobe that a user with only transformers may lack.

    Args:
        name: Absolute module name.

    Returns:
        The module, or None with a warning if it is not installed.
    """
    try:
        return import_module(name)
    except ModuleNotFoundError:
        warnings.warn(
            f"{name} is not installed, so the text preprocessing step that uses it is skipped. "
            "Install the packages in the model's requirements.txt to enable it.",
            stacklevel=2,
        )
        return None
