"""Copies the inference code into a model directory, for `trust_remote_code=True`.

transformers loads remote code only from a flat directory, and follows only `from .name import`.
So each module that the pipeline reaches is copied under a flat name, with its imports rewritten.
"""

import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from emoprobe.configuration import TRANSFORMERS_REQUIREMENT

PACKAGE_DIRECTORY = Path(__file__).parents[1]
CODE_PATTERNS = (
    *("configuration.py", "modeling_*.py", "emoprobe_*.py"),
    *("handler.py", "requirements.txt"),
)
_PIPELINE_MODULE = "hub.remote_pipeline"
_PACKAGE_IMPORT = re.compile(r"^( *from )(?:emoprobe)?\.([\w.]+)(?= import )", re.MULTILINE)
_OPTIONAL_IMPORT = re.compile(r'import_optional\(\s*"(\w+)')


@cache
def build_remote_code(model_class: type) -> dict[str, str]:
    """Collect the code that scores texts with a model where emoprobe is not installed.

    Args:
        model_class: An emoprobe model class, or a subclass.

    Returns:
        The content of each file by name. The names match `CODE_PATTERNS`.
    """
    model_module = next(
        each.__module__ for each in model_class.__mro__ if each.__module__.startswith("emoprobe.")
    )
    pending = [_PIPELINE_MODULE, model_module.removeprefix("emoprobe.")]
    files = {"handler.py": _read_module("hub.handler")}
    while pending:
        module = pending.pop()
        if (file_name := f"{_get_flat_name(module)}.py") not in files:
            source = _read_module(module)
            pending += [imported for _, imported in _PACKAGE_IMPORT.findall(source)]
            files[file_name] = _PACKAGE_IMPORT.sub(
                lambda match: f"{match[1]}.{_get_flat_name(match[2])}", source
            )
    optional = sorted(set(_OPTIONAL_IMPORT.findall("".join(files.values()))))
    requirements = [TRANSFORMERS_REQUIREMENT, *(f"{name}>={version(name)}" for name in optional)]
    return files | {"requirements.txt": "\n".join(requirements) + "\n"}


def save_remote_code(model_class: type, directory: Path) -> None:
    """Write the files of `build_remote_code`.

    Args:
        model_class: An emoprobe model class, or a subclass.
        directory: Model directory.
    """
    for name, content in build_remote_code(model_class).items():
        (directory / name).write_bytes(content.encode())


def _read_module(module: str) -> str:
    return (PACKAGE_DIRECTORY / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")


def _get_flat_name(module: str) -> str:
    # `auto_map` in config.json refers to these by their own names.
    if module.startswith(("configuration", "modeling_")):
        return module
    return f"emoprobe_{module.replace('.', '_')}"
