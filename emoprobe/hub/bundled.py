"""Names and paths of the models in the package. Imports only the standard library."""

from pathlib import Path

DELTA_FILE = "delta.safetensors"
BUNDLED = Path(__file__).parent / "models"
DEFAULT_MODEL = BUNDLED / "emotion"


def list_bundled_models() -> list[str]:
    """List the bundled models.

    Returns:
        Their names, sorted.
    """
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{DELTA_FILE}"))


def resolve_model_path(name: str | Path) -> str | Path:
    """Resolve a bundled model's name. A local model directory of that name takes precedence.

    Args:
        name: A bundled model's name, a directory or a Hub id.

    Returns:
        The bundled directory, or `name` unchanged.
    """
    is_bundled = name in list_bundled_models() and not Path(name, "config.json").exists()
    return BUNDLED / name if is_bundled else name
