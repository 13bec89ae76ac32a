"""Fine-tuning of the encoder, in full or with LoRA."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from torch import nn
from transformers import (
    DataCollatorWithPadding,
    TrainingArguments,
)

from emoprobe.data.corpus import Corpus
from emoprobe.pipelines import EmotionPipeline
from emoprobe.text.normalization import preprocess_texts
from emoprobe.training.base import ArrayPredictor, Recipe
from emoprobe.training.samplers import PerturbingCollator
from emoprobe.training.strategies.loop import (
    build_optional_objective,
    build_split_targets,
    run_trainer,
)

logger = logging.getLogger(__name__)


def fine_tune(
    pipe: EmotionPipeline, corpus: Corpus, recipe: Recipe, arguments: TrainingArguments
) -> ArrayPredictor:
    """Train the encoder and the head in place.

    Args:
        pipe: Holds the model and its tokenizer.
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        arguments: Trainer arguments.

    Returns:
        A function that computes the trained model's outputs.
    """
    model: Any = pipe.model
    objective = build_optional_objective(model.config, corpus, recipe, arguments)
    if not recipe.encoder_dropout:
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
    skip_unused_tokens(model)
    train, valid = (
        _tokenize_examples(pipe, recipe, *split) for split in build_split_targets(corpus, objective)
    )
    tokenizer: Any = pipe.tokenizer
    collate: Any = DataCollatorWithPadding(tokenizer)
    if objective and objective.consistency:
        collate = PerturbingCollator(tokenizer, objective.texts, recipe.clean_tweets)
    with (
        objective.attach_biases(model) if objective else nullcontext(),
        _apply_lora(model, recipe.lora_rank)
        if recipe.lora_rank
        else nullcontext(model) as trainable,
    ):
        run_trainer(trainable, recipe, objective, arguments, train, valid, collate)
    model.eval()
    return partial(pipe.predictor.predict_arrays, progress="Scoring")


def skip_unused_tokens(model: Any) -> None:
    """Drop all but the first token after the last attention layer, if pooling ignores them.

    This saves 6% of a 12-layer encoder's operations, and changes no output or gradient.

    Args:
        model: A probing model, modified in place.
    """
    config = model.config
    if config.pooling != "mean" and config.encoder_config.model_type in ("bert", "roberta"):
        model.encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(tokens[:, :1] for tokens in states)
        )


@contextmanager
def _apply_lora(model: Any, rank: int) -> Iterator[Any]:
    """Yield the model with LoRA adapters, and merge them into its weights on exit."""
    from peft import LoraConfig, get_peft_model  # slow to import, and only this needs it
    from peft.helpers import disable_input_dtype_casting

    linear = [
        name
        for name, module in model.encoder.named_modules(prefix="encoder")
        if isinstance(module, nn.Linear)
    ]
    lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear, modules_to_save=["head"])
    adapted: Any = get_peft_model(model, lora)
    with disable_input_dtype_casting(adapted):  # autocast would only cast them back
        yield adapted
    adapted.merge_and_unload()
    model.head.config = model.config  # LoRA trained a copy of the head, with its own config


def _tokenize_examples(
    pipe: EmotionPipeline, recipe: Recipe, texts: list[str], column: str, targets: np.ndarray
) -> list[dict[str, Any]]:
    tokenizer: Any = pipe.tokenizer
    encoded = tokenizer(preprocess_texts(texts, recipe.clean_tweets), truncation=True)
    if truncated_count := sum(bool(encoding.overflowing) for encoding in encoded.encodings):
        logger.warning(
            "Training reads only the first %d tokens of %d longer texts (see --max-tokens).",
            *(tokenizer.model_max_length, truncated_count),
        )
    pairs = zip(encoded["input_ids"], targets.tolist(), strict=True)
    return [{"input_ids": ids, column: target} for ids, target in pairs]
