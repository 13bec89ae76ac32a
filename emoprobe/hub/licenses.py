"""Reading the licences of models and datasets, and deriving that of a trained model."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import hf_hub_download, metadata_load
from huggingface_hub.errors import EntryNotFoundError, HTTPError
from yaml import YAMLError

from emoprobe.hub.loading import CARD_FILE, RECORD_FILE, fetch_model_files

logger = logging.getLogger(__name__)

NON_COMMERCIAL = "cc-by-nc-4.0"
DIALOGUES_HUB_ID = "facebook/empathetic_dialogues"
_DIALOGUES_NAMES = ("empathetic-dialogues", "empatheticdialogues.tar.gz", DIALOGUES_HUB_ID)
# Identifier prefixes, from least to most restrictive. Any other identifier ranks above these.
_PERMISSIVE_PREFIXES = ("unknown", "cc0", "unlicense", "mit", "bsd", "apache", "odc-by", "cc-by")
_READ_ERRORS = (OSError, ValueError, HTTPError, EntryNotFoundError, YAMLError)


def get_dataset_id(source_name: str) -> str | None:
    """Identify a source of training data on the Hub.

    Args:
        source_name: Output of `get_source_name`.

    Returns:
        The dataset's Hub id without its configuration, or None for a local source.
    """
    name = source_name.partition(":")[0]
    return DIALOGUES_HUB_ID if name in _DIALOGUES_NAMES else name if "/" in name else None


def is_non_commercial(license_id: str | None) -> bool:
    """Test for a Creative Commons NC clause.

    Args:
        license_id: A Hub licence identifier, or None.

    Returns:
        Whether it forbids commercial use.
    """
    return "nc" in (license_id or "").split("-")


def select_strictest_license(license_ids: Iterable[str | None]) -> str | None:
    """Select the licence that restricts a derived model most.

    Args:
        license_ids: Hub licence identifiers. None stands for an unstated licence.

    Returns:
        One of them, or None if none is stated.
    """

    def compute_rank(license_id: str) -> tuple[bool | int, ...]:
        matches = [*map(license_id.startswith, _PERMISSIVE_PREFIXES), True]
        return *(clause in license_id.split("-") for clause in ("nc", "nd", "sa")), matches.index(
            True
        )

    return max(filter(None, license_ids), key=compute_rank, default=None)


def read_model_license(model: str | Path) -> str | None:
    """Read a model's licence from its config, its training record and its card.

    Args:
        model: A bundled model's name, a directory or a Hub id.

    Returns:
        The strictest one stated. None if there is none, or, with a warning, if reading fails.
    """
    json_names = ("config.json", RECORD_FILE)
    license_ids = []
    try:
        directory = fetch_model_files(model, [*json_names, CARD_FILE])
        for name in json_names:
            if (directory / name).exists():
                license_ids.append(json.loads((directory / name).read_bytes()).get("license"))
        if (directory / CARD_FILE).exists():
            license_ids += _read_card_licenses(directory / CARD_FILE)
    except _READ_ERRORS as error:
        logger.warning("The licence of the model %s could not be read: %s", model, error)
    return select_strictest_license(license_ids)


def read_dataset_license(dataset_id: str) -> str | None:
    """Read a Hub dataset's licence from its card.

    Args:
        dataset_id: Output of `get_dataset_id`.

    Returns:
        The strictest one stated. None if there is none, or, with a warning, if reading fails.
    """
    if dataset_id == DIALOGUES_HUB_ID:  # its release is also read from local files
        return NON_COMMERCIAL
    try:
        card = hf_hub_download(dataset_id, CARD_FILE, repo_type="dataset")
        return select_strictest_license(_read_card_licenses(Path(card)))
    except _READ_ERRORS as error:
        logger.warning("The licence of the dataset %s could not be read: %s", dataset_id, error)
        return None


def _read_card_licenses(path: Path) -> list[str]:
    stated = (metadata_load(path) or {}).get("license") or []
    return [str(each).lower() for each in (stated if isinstance(stated, list) else [stated])]
