"""The recipe class that trains by gradient descent."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from transformers import AutoConfig, TrainingArguments, set_seed

from emoprobe.data.corpus import Corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.errors import UserError
from emoprobe.evaluation.metrics import get_selection_metric
from emoprobe.hub.bundled import resolve_model_path
from emoprobe.hub.loading import translate_load_errors
from emoprobe.pipelines import TASK, EmotionPipeline
from emoprobe.tasks import get_encoder_config
from emoprobe.training.base import FitResult, Recipe
from emoprobe.training.model_init import build_model
from emoprobe.training.strategies.finetune import fine_tune
from emoprobe.training.strategies.frozen import fit_head
from emoprobe.training.trainer import build_training_arguments
from emoprobe.utils.files import reserve_directory

logger = logging.getLogger(__name__)

BASE_ARGUMENTS = {"warmup_steps": 0.1, "lr_scheduler_type": "linear", "weight_decay": 0.01}
SMALL_CORPUS_MAX_TEXTS = 8000
MIN_STEPS = 700
MIN_EPOCHS, MAX_EPOCHS = 3, 20


class GradientRecipe(Recipe):
    """Trains a probing model with `Trainer`: the encoder and the head, or only the head."""

    def apply_settings(
        self, texts: LabelledTexts, settings: dict[str, Any], arguments: dict[str, Any]
    ) -> Recipe:
        """See `Recipe.apply_settings`. Any field of `TrainingArguments` is accepted."""
        if settings.get("frozen"):
            settings = {"pooling": "mean", "lora_rank": 0, "head_learning_rate": None} | settings
        recipe = replace(self, **settings)
        if recipe.patience and arguments.get("eval_strategy") == "no":
            raise UserError(f"The recipe {self.name} stops early, so eval_strategy cannot be 'no'.")
        if recipe.frozen and recipe.consistency:
            raise UserError("consistency needs a trainable encoder, so frozen must be False.")
        if recipe.frozen and any(v for k, v in arguments.items() if k.endswith("_checkpointing")):
            raise UserError("frozen=True stores no activations, so there is nothing to checkpoint.")
        with translate_load_errors(source := resolve_model_path(str(recipe.encoder)), "encoder"):
            config = AutoConfig.from_pretrained(source, trust_remote_code=False)
            hidden_size = get_encoder_config(config).hidden_size
        schedule = (
            compute_schedule(texts, (32, 128), learning_rate=1e-3, min_epochs=5)
            if recipe.frozen
            else recipe.choose_schedule(texts, hidden_size)
        )
        return replace(recipe, arguments={**BASE_ARGUMENTS, **schedule, **arguments})

    def choose_schedule(self, texts: LabelledTexts, hidden_size: int) -> dict[str, Any]:
        """Choose the learning rate, batch size and epoch count for a trainable encoder.

        Args:
            texts: The training split.
            hidden_size: Width of the encoder.

        Returns:
            Values for `TrainingArguments`. By default, the recipe's fixed `arguments`.
        """
        return self.arguments

    def fit(self, corpus: Corpus, workspace: Path, cache: Path) -> FitResult | None:
        """See `Recipe.fit`."""
        arguments = _build_arguments(self, corpus, workspace)
        set_seed(arguments.seed)
        model, tokenizer = build_model(self, corpus)
        with arguments.main_process_first():
            reserve_directory(
                workspace, [corpus.compute_digest(), self.get_overrides(), arguments.world_size]
            )
        precision = "bf16" if arguments.bf16 else "fp16" if arguments.fp16 else "fp32"
        pipe = EmotionPipeline(
            model=model,
            tokenizer=tokenizer,
            task=TASK,
            device=arguments.device,
            half_precision=precision != "fp32",
        )
        logger.info(
            "Recipe %s on %s, in %s on %s.",
            self.name,
            self.encoder,
            precision,
            arguments.device.type,
        )
        predict_arrays = (
            fit_head(pipe, corpus, self, arguments, cache)
            if self.frozen
            else fine_tune(pipe, corpus, self, arguments)
        )
        result = FitResult(
            pipe,
            predict_arrays,
            conditions={"seed": arguments.seed, "precision": precision},
            checkpoints=workspace,
        )
        return result if arguments.process_index == 0 else None


def compute_schedule(
    texts: LabelledTexts, batch_sizes: tuple[int, int], learning_rate: float, min_epochs: int
) -> dict[str, Any]:
    """Choose an epoch count that gives a new head about `MIN_STEPS` updates.

    Args:
        texts: The training split.
        batch_sizes: For a corpus below `SMALL_CORPUS_MAX_TEXTS`, and for a larger one.
        learning_rate: Peak learning rate.
        min_epochs: Lower bound of the epoch count.

    Returns:
        Values for `TrainingArguments`.
    """
    batch_size = batch_sizes[len(texts) >= SMALL_CORPUS_MAX_TEXTS]
    epochs = math.ceil(MIN_STEPS / math.ceil(len(texts) / batch_size))
    return {
        "learning_rate": learning_rate,
        "per_device_train_batch_size": batch_size,
        "num_train_epochs": min(max(epochs, min_epochs), MAX_EPOCHS),
        "label_smoothing_factor": 0.0 if texts.multi_label else 0.1,
    }


def _build_arguments(recipe: Recipe, corpus: Corpus, workspace: Path) -> TrainingArguments:
    best: dict[str, Any] = {"metric_for_best_model": get_selection_metric(corpus.train.multi_label)}
    if corpus.readouts or corpus.label_sets:  # the default label set can peak before these converge
        best["load_best_model_at_end"] = False
    try:
        return build_training_arguments(workspace, **(best | recipe.arguments))
    except ValueError as error:
        raise UserError(f"Invalid training arguments: {error}") from error
