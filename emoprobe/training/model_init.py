"""Construction of an untrained model and its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.utils import logging as transformers_logging

from emoprobe.configuration import MULTI_LABEL, SINGLE_LABEL, ProbingConfig
from emoprobe.data.corpus import Corpus
from emoprobe.errors import UserError
from emoprobe.hub.bundled import resolve_model_path
from emoprobe.hub.card import MULTILINGUAL_VOCABULARY
from emoprobe.hub.loading import translate_load_errors
from emoprobe.hub.pytorch_loading import load_classifier, load_tokenizer
from emoprobe.inference.batching import get_window_size
from emoprobe.modeling_probing import ProbingForSequenceClassification
from emoprobe.text.language import is_non_english
from emoprobe.text.normalization import preprocess_texts
from emoprobe.training.base import Recipe
from emoprobe.training.tokenization import add_emoji, build_portable_tokenizer

LANGUAGE_SAMPLE_TEXTS = 500
MAX_FOREIGN_SHARE = 0.02


def build_model(recipe: Recipe, corpus: Corpus) -> tuple[ProbingForSequenceClassification, Any]:
    """Load the recipe's encoder and add a head for the corpus's outputs.

    Args:
        recipe: The configured recipe.
        corpus: Training, validation and test texts.

    Returns:
        The model and its tokenizer.

    Raises:
        UserError: If the encoder cannot be loaded or does not support the settings.
    """
    name = resolve_model_path(str(recipe.encoder))
    with translate_load_errors(name, "encoder"), _suppress_load_report():
        encoder, initial_model = _load_encoder(name, recipe)
        tokenizer = load_tokenizer(name)
    if tokenizer.pad_token is None:
        raise UserError(f"{recipe.encoder} has no padding token. Use an encoder such as BERT.")
    if recipe.max_tokens <= tokenizer.num_special_tokens_to_add():
        raise UserError(f"max_tokens must exceed the special token count, got {recipe.max_tokens}.")
    multilingual = len(tokenizer) >= MULTILINGUAL_VOCABULARY
    window = min(recipe.max_tokens, get_window_size(encoder.config, tokenizer.model_max_length))
    tokenizer = build_portable_tokenizer(
        tokenizer, window, recipe.tidy_spaces, recipe.informal_text
    )
    if recipe.informal_text:
        add_emoji(encoder, tokenizer)
    try:
        model = ProbingForSequenceClassification.from_encoder(
            encoder,
            num_heads=recipe.num_heads,
            widths=recipe.widths,
            pooling=recipe.pooling,
            readouts=corpus.readouts,
            label_sets=corpus.label_sets,
            **build_task_settings(recipe, corpus, multilingual),
        )
    except ValueError as error:
        raise UserError(str(error)) from error
    if initial_model is not None and not recipe.frozen:
        _copy_classifier(initial_model, model)
    return model, tokenizer


def _copy_classifier(source: Any, target: Any) -> None:
    """Continue from the source's probing layers and classifier, if they have the same labels."""
    keys = ("id2label", "problem_type", "num_heads", "widths", "pooling")
    if all(getattr(source.config, key) == getattr(target.config, key) for key in keys):
        for name in ("probes", "norm", "classifier"):
            getattr(target.head, name).load_state_dict(getattr(source.head, name).state_dict())


def build_task_settings(recipe: Recipe, corpus: Corpus, multilingual: bool) -> dict[str, Any]:
    """Collect the config values that all model types share.

    Args:
        recipe: The configured recipe.
        corpus: Training, validation and test texts.
        multilingual: Whether the tokenizer is multilingual, which disables the language check.

    Returns:
        Keyword arguments for a `ClassifierConfig`.
    """
    texts = corpus.train
    return {
        "label_set": corpus.label_set,
        "problem_type": MULTI_LABEL if texts.multi_label else SINGLE_LABEL,
        "id2label": dict(enumerate(texts.label_names)),
        "label2id": {name: i for i, name in enumerate(texts.label_names)},
        "language": "en" if not multilingual and _is_english_corpus(texts.texts) else None,
        "clean_tweets": recipe.clean_tweets,
    }


def _load_encoder(name: str | Path, recipe: Recipe) -> tuple[PreTrainedModel, Any]:
    """Return the encoder, and the probing model that it is part of, or None."""
    options: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if isinstance(config, ProbingConfig):
        model = load_classifier(name).float()
        return model.encoder, model
    if config.is_encoder_decoder:
        raise ValueError("it is an encoder-decoder model. Use an encoder such as BERT")
    encoder, report = AutoModel.from_pretrained(name, output_loading_info=True, **options)
    # RoBERTa has no pooler weights. That is harmless if the pooler is unused, or will be trained.
    pooler_must_be_trained = recipe.pooling == "pooler" and recipe.frozen
    for key in sorted(report["missing_keys"]):
        if pooler_must_be_trained or not key.startswith("pooler."):
            raise ValueError(f"it has no weights for {key}")
    return encoder, None


@contextmanager
def _suppress_load_report() -> Iterator[None]:
    """Hide the warning about unused pretraining heads. The caller checks for missing weights."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)


def _is_english_corpus(texts: list[str]) -> bool:
    sample = preprocess_texts(texts[:: max(len(texts) // LANGUAGE_SAMPLE_TEXTS, 1)], False)
    return sum(map(is_non_english, sample)) <= MAX_FOREIGN_SHARE * len(sample)
