"""The training loop that fine-tuning and head-only training share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn
from transformers import EarlyStoppingCallback, EvalPrediction, TrainingArguments

from emoprobe.data.corpus import Corpus
from emoprobe.errors import UserError
from emoprobe.evaluation.metrics import compute_selection_metrics
from emoprobe.training.base import Recipe
from emoprobe.training.multitask import MultiTaskObjective, build_objective
from emoprobe.training.trainer import ProbingTrainer


def build_optional_objective(
    config: Any, corpus: Corpus, recipe: Recipe, arguments: TrainingArguments
) -> MultiTaskObjective | None:
    """Build the multi-task objective if the run needs one.

    Args:
        config: The model's config.
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        arguments: Trainer arguments.

    Returns:
        The objective, or None if the model's own loss is sufficient.
    """
    if corpus.is_single_task and not (recipe.teacher or recipe.consistency):
        return None
    with arguments.main_process_first():
        return build_objective(config, corpus, recipe, arguments)


def build_split_targets(
    corpus: Corpus, objective: MultiTaskObjective | None
) -> list[tuple[list[str], str, np.ndarray]]:
    """Pair the texts with their targets.

    Args:
        corpus: Training, validation and test texts.
        objective: The multi-task objective, or None for the model's own loss.

    Returns:
        For training and for validation: the texts, the target key and the target values.
    """
    train, valid = ((s.texts, "labels", s.encode_targets()) for s in (corpus.train, corpus.valid))
    if objective:
        train = objective.texts, "row", np.arange(len(objective.texts))
    return [train, valid]


def run_trainer(
    model: nn.Module,
    recipe: Recipe,
    objective: MultiTaskObjective | None,
    arguments: TrainingArguments,
    train: Any,
    valid: Any,
    collate: Callable[..., Any],
) -> None:
    """Train to completion, resuming from the last checkpoint if there is one.

    Args:
        model: The module to train.
        recipe: The configured recipe.
        objective: The multi-task objective, or None for the model's own loss.
        arguments: Trainer arguments.
        train: Training examples.
        valid: Validation examples.
        collate: Builds a batch from examples.

    Raises:
        UserError: If the arguments are invalid, or training diverges.
    """

    def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
        logits = np.asarray(prediction.predictions)
        if not np.isfinite(logits).all():
            raise UserError(
                f"Training diverged. Delete {arguments.output_dir}, and lower the learning rate."
            )
        return compute_selection_metrics(np.asarray(prediction.label_ids), logits)

    try:
        trainer = ProbingTrainer(
            recipe,
            objective,
            model=model,
            args=arguments,
            train_dataset=train,
            eval_dataset=valid,
            data_collator=collate,
            compute_metrics=compute_metrics,
            callbacks=[EarlyStoppingCallback(recipe.patience)] if recipe.patience else [],
        )
    except (RuntimeError, ValueError) as error:  # such as a logging service that is not installed
        raise UserError(f"Invalid training arguments: {error}") from error
    trainer.train_or_resume()
    trainer.accelerator.wait_for_everyone()
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
