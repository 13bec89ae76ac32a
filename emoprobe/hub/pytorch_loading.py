"""Loading a model and its tokenizer with transformers."""

from pathlib import Path
from typing import Any

from transformers import AutoModelForSequenceClassification, AutoTokenizer

from emoprobe.configuration import TASK, ClassifierConfig
from emoprobe.errors import UserError
from emoprobe.hub.bundled import DEFAULT_MODEL, resolve_model_path
from emoprobe.hub.licenses import read_model_license
from emoprobe.hub.loading import (
    HUB_OPTIONS,
    METADATA_PATTERNS,
    fetch_model_files,
    translate_load_errors,
)
from emoprobe.pipelines import EmotionPipeline


def load(model: str | Path = DEFAULT_MODEL, **options: Any) -> EmotionPipeline:
    """Load a model as a torch pipeline.

    Args:
        model: A bundled model's name, a directory or a Hub id.
        **options: As in `transformers.pipeline`. `revision`, `token`, `dtype`, `device_map`,
            `trust_remote_code`, `model_kwargs` and the cache options go to `from_pretrained`. The
            others, such as `device`, `batch_size` and `label_set`, go to `EmotionPipeline`.

    Returns:
        The pipeline.

    Raises:
        UserError: If the model is missing or corrupt, or has no such label set.
        TypeError: If an option is unknown.
    """
    model = resolve_model_path(model)
    hub_options = {name: options.pop(name) for name in HUB_OPTIONS if name in options}
    shared_options = hub_options | {"trust_remote_code": options.pop("trust_remote_code", False)}
    model_options = {name: options.pop(name) for name in ("dtype", "device_map") if name in options}
    model_options = (options.pop("model_kwargs", None) or {}) | model_options
    with translate_load_errors(model, "model"):
        classifier = load_classifier(model, **shared_options | model_options)
        tokenizer = load_tokenizer(model, **shared_options)
    if hub_options and not hub_options.get("local_files_only"):
        # `export` copies the card of this revision. The model must not hold the token.
        classifier.snapshot_directory = fetch_model_files(model, METADATA_PATTERNS, **hub_options)
    # A map to a single device leaves no `hf_device_map`, and Pipeline would move the model.
    if model_options.get("device_map") is not None and not hasattr(classifier, "hf_device_map"):
        options.setdefault("device", classifier.device)
    dtype = model_options.get("dtype")
    return EmotionPipeline(model=classifier, tokenizer=tokenizer, task=TASK, dtype=dtype, **options)


def load_classifier(name: str | Path, **options: Any) -> Any:
    """Load a sequence classifier from full weights or a delta file.

    Args:
        name: A directory or a Hub id.
        **options: Passed to `from_pretrained`.

    Returns:
        The model.

    Raises:
        UserError: If the checkpoint lacks a weight.
    """
    options.setdefault("trust_remote_code", False)
    classifier, report = AutoModelForSequenceClassification.from_pretrained(
        name, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise UserError(
            f"{name} is not a trained classifier: it has no weights for "
            f"{min(report['missing_keys'])}. Train one with `emoprobe train --encoder {name}`."
        )
    set_missing_license(classifier)
    return classifier


def get_model_source(model: Any) -> str | Path:
    """Locate the files that a model was loaded from.

    Args:
        model: Any model.

    Returns:
        A directory or a Hub id. Empty for a model that was never saved.
    """
    return getattr(model, "snapshot_directory", model.name_or_path)


def set_missing_license(model: Any) -> None:
    """Copy the licence into the config from the record or card of the model's local directory.

    Args:
        model: Any model. Only an emoprobe model with no `config.license` is changed.
    """
    config, source = model.config, get_model_source(model)
    if isinstance(config, ClassifierConfig) and source and Path(source).is_dir():
        config.license = config.license or read_model_license(source)


def load_tokenizer(name: str | Path, **options: Any) -> Any:
    """Load a tokenizer.

    Args:
        name: A directory or a Hub id.
        **options: Passed to `from_pretrained`.

    Returns:
        The tokenizer.

    Raises:
        ValueError: If its files are missing.
    """
    tokenizer = AutoTokenizer.from_pretrained(name, **{"trust_remote_code": False} | options)
    # Without its files, a tokenizer is built with no vocabulary and no error.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its tokenizer files are missing")
    return tokenizer
