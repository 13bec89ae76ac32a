"""Model card generation."""

import re
from pathlib import Path
from typing import Any

import jinja2
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from emoprobe.configuration import TRANSFORMERS_REQUIREMENT, ClassifierConfig
from emoprobe.hub.bundled import BUNDLED, list_bundled_models
from emoprobe.hub.licenses import NON_COMMERCIAL, get_dataset_id, is_non_commercial
from emoprobe.hub.loading import CARD_FILE, FIGURES
from emoprobe.tasks import get_encoder_config, parse_model_spec

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#$~]")
MULTILINGUAL_VOCABULARY = 100_000
# Fixed, because a training text must not appear in the card.
WIDGET_TEXTS = (
    "I finally passed my driving test!",
    "They promised to call back, and lied about it twice.",
    "The meeting is on Tuesday at ten.",
)


def build_model_card(
    config: ClassifierConfig, record: dict[str, Any], name: str, figures: Path
) -> ModelCard:
    """Render a model card.

    Args:
        config: The model's config.
        record: Content of `training.json`. Empty for a model trained by other code. Its optional
            keys `license`, `datasets`, `languages` and `widget` (texts) set that metadata.
        name: Title of the card.
        figures: The subdirectory that may contain `FIGURES`.

    Returns:
        The card.
    """
    dataset_id = get_dataset_id(record.get("data", ""))
    license_id = record.get("license", config.license)
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-classification",
        base_model=_get_base_model(record.get("encoder")),
        language=record.get("languages") or _get_language(config),
        tags=["emoprobe"],
        model_name=name,
        eval_results=_build_eval_results(record) if record else None,
        datasets=record.get("datasets") or ([dataset_id] if dataset_id else None),
        license=license_id,
        widget=[{"text": text} for text in record.get("widget", WIDGET_TEXTS)],
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("emoprobe.hub", "."), trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["plain"] = lambda value: _MARKUP.sub(r"\\\g<0>", str(value))
    default_set, *further_sets = parse_model_spec(config).label_sets.values()
    text = templates.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        name=name,
        labels=default_set.labels,
        multi_label=default_set.multi_label,
        further_sets=further_sets,
        config=config,
        figures={
            f"{figures.name}/{stem}.png": caption
            for stem, caption in FIGURES.items()
            if (figures / f"{stem}.png").exists()
        },
        license_id=license_id,
        non_commercial=is_non_commercial(license_id),
        bundled_license=NON_COMMERCIAL,
        requirement=TRANSFORMERS_REQUIREMENT,
        **record,
    )
    return ModelCard(text + "\n")


def _get_language(config: ClassifierConfig) -> str | None:
    has_large_vocabulary = get_encoder_config(config).vocab_size >= MULTILINGUAL_VOCABULARY
    is_multilingual = has_large_vocabulary and hasattr(config, "encoder_config")
    return config.language or ("multilingual" if is_multilingual else None)


def _get_base_model(encoder: str | None) -> str | None:
    """Return the Hub id of `encoder`, or of its base model if it is bundled."""
    if encoder in list_bundled_models():
        return ModelCard.load(BUNDLED / str(encoder) / CARD_FILE).data.get("base_model")
    return encoder


def _build_eval_results(record: dict[str, Any]) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="text-classification",
            dataset_type=re.sub(r"[^\w./-]+", "-", record["data"], flags=re.ASCII),  # as an id
            dataset_name=record["data"],
            dataset_split=split,
            metric_type=metric,
            metric_value=round(metrics[metric], 4),
        )
        for split, metrics in record["metrics"].items()
        for metric in ("accuracy", "macro_f1")
        if metric in metrics
    ]
