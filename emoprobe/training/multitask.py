"""The objective of a run with several label sets, readouts, extra tables or a teacher."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from transformers import TrainingArguments

from emoprobe.data.annotations import TEACHER_TEXT
from emoprobe.data.corpus import Corpus
from emoprobe.data.label_cells import encode_label_cells
from emoprobe.errors import UserError
from emoprobe.tasks import LabelSet, parse_model_spec
from emoprobe.training.base import Recipe
from emoprobe.training.distillation import compute_teacher_targets
from emoprobe.training.losses import (
    MULTI_LABEL_LOSS,
    PROBABILITY_LOSS,
    SINGLE_LABEL_LOSS,
    VALUE_LOSS,
    Loss,
)

TEACHER_SHARE = 0.7  # of a label set's loss, where the table has a label too
BIAS_PARAMETER = "corpus_bias"
BIAS_SCALE = 5.0  # the head's learning rate alone is too low to move a bias by whole logits


@dataclass(frozen=True)
class Task:
    """One label set or readout, with its targets for every training text.

    Attributes:
        targets: Texts × columns, from the tables. NaN marks what is unknown.
        teacher_targets: The same from the teacher, or None.
        teacher_share: The teacher's share of the loss where both are known.
        has_bias: For each table, whether its targets are compared after adding its own bias.
    """

    loss: Loss
    targets: Tensor
    teacher_targets: Tensor | None
    teacher_share: float
    has_bias: Tensor

    def compute_loss(self, logits: Tensor, bias: Tensor, rows: Tensor) -> Tensor:
        """Combine the losses against the tables and the teacher.

        Args:
            logits: Batch × columns.
            bias: Added to `logits` for the tables' targets only.
            rows: Index of each text in `targets`.

        Returns:
            One loss per text.
        """
        targets = self.targets[rows]
        losses = self.loss.compute_error(logits + bias, targets)
        if self.teacher_targets is None:
            return losses
        teacher_targets = self.teacher_targets[rows]
        share = torch.where(targets.isnan().all(dim=1), 1.0, self.teacher_share)
        share = share * ~teacher_targets.isnan().all(dim=1)
        return (1 - share) * losses + share * self.loss.compute_error(logits, teacher_targets)


@dataclass(frozen=True)
class MultiTaskObjective:
    """The training texts of all tables, the labelled one first, and the loss of a batch of them.

    Attributes:
        tasks: The label sets, then the readouts.
        table_indices: The table that each text came from.
        mean, sd: Per readout. Value targets are standardised by these.
        consistency: The weight of the divergence between a text and its perturbed copy.
    """

    texts: list[str]
    table_sizes: list[int]
    texts_per_epoch: list[int | None]
    table_indices: Tensor
    label_sets: list[LabelSet]
    tasks: list[Task]
    mean: np.ndarray
    sd: np.ndarray
    consistency: float

    def compute_loss(self, outputs: Mapping[str, Tensor], rows: Tensor, biases: Tensor) -> Tensor:
        """Sum the losses of all tasks.

        Args:
            outputs: Model outputs for `rows`, followed under consistency training by those of the
                perturbed copies.
            rows: Index of each text in `texts`.
            biases: Output of `find_biases`.

        Returns:
            The scalar loss.
        """
        task_logits = [label_set.get_logits(outputs) for label_set in self.label_sets]
        task_logits += outputs["readouts"].split(1, dim=1) if len(self.mean) else []
        rows = rows.repeat(2) if self.consistency else rows
        tables = self.table_indices[rows]
        task_biases = (BIAS_SCALE * biases[tables]).split([z.shape[1] for z in task_logits], dim=1)
        losses = []
        for task, logits, bias in zip(self.tasks, task_logits, task_biases, strict=True):
            logits, bias = logits.float(), bias * task.has_bias[tables, None]
            losses.append(task.compute_loss(logits, bias, rows).mean())
            if self.consistency:
                divergence = task.loss.compute_divergence(*logits.chunk(2))
                losses.append(self.consistency * divergence.mean())
        return torch.stack(losses).sum()

    @contextmanager
    def attach_biases(self, model: Any) -> Iterator[None]:
        """Register per-table biases in `model.head` within the block, for checkpointing.

        On exit, the biases are removed and the readouts are rescaled to their columns' units.

        Args:
            model: The model to train.
        """
        shape = len(self.table_sizes), sum(task.targets.shape[1] for task in self.tasks)
        biases = nn.Parameter(torch.zeros(shape, device=model.device))
        model.head.register_parameter(BIAS_PARAMETER, biases)
        yield
        delattr(model.head, BIAS_PARAMETER)
        if layer := model.head.readouts:
            with torch.no_grad():
                sd, mean = layer.bias.new_tensor(self.sd), layer.bias.new_tensor(self.mean)
                layer.weight *= sd[:, None]
                layer.bias.mul_(sd).add_(mean)


def find_biases(model: nn.Module) -> Tensor:
    """Find the trainable per-table biases. LoRA also keeps a frozen copy of the head.

    Args:
        model: A model within `attach_biases`.

    Returns:
        Tables × output columns.
    """
    parameters = model.named_parameters()
    return next(p for name, p in parameters if name.endswith(BIAS_PARAMETER) and p.requires_grad)


def build_objective(
    config: Any, corpus: Corpus, recipe: Recipe, arguments: TrainingArguments
) -> MultiTaskObjective:
    """Collect the targets from the corpus and the recipe's teacher.

    Args:
        config: The model's config.
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        arguments: Trainer arguments.

    Returns:
        The objective.

    Raises:
        UserError: If an extra table has no targets and there is no teacher.
    """
    tables = corpus.annotations["train"]
    if not recipe.teacher and any(
        table.drop(columns=TEACHER_TEXT, errors="ignore").isna().all(axis=None)
        for table in tables[1:]
    ):
        raise UserError(
            "An extra table has none of the --readouts or --label-sets, and there is no --teacher."
        )
    label_sets = list(parse_model_spec(config).label_sets.values())
    readout_names = [readout["name"] for readout in corpus.readouts]
    names = [*(label_set.name for label_set in label_sets), *readout_names]
    annotations = pd.concat(tables).reindex(columns=[*names, TEACHER_TEXT])

    targets = {each.name: encode_label_cells(annotations[each.name], each) for each in label_sets}
    default_targets = targets[label_sets[0].name]
    default_targets[: len(corpus.train)] = corpus.train.encode_multi_hot()
    _smooth_labels(default_targets, label_sets[0].multi_label, arguments.label_smoothing_factor)
    ratings = annotations[readout_names].astype(float)
    targets |= {name: ratings[[name]].to_numpy(copy=True) for name in readout_names}
    teacher_targets = (
        compute_teacher_targets(recipe.teacher, config, annotations, targets, arguments)
        if recipe.teacher
        else {}
    )

    is_value = np.array([readout["kind"] == "value" for readout in corpus.readouts], dtype=bool)
    mean, sd = np.where(is_value, ratings.mean(), 0), np.where(is_value, ratings.std(), 1)
    for source in (targets, teacher_targets):
        for index, name in enumerate(readout_names):
            if name in source:
                source[name] = (source[name] - mean[index]) / sd[index]

    def to_tensor(values: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=arguments.device)

    losses = [MULTI_LABEL_LOSS if each.multi_label else SINGLE_LABEL_LOSS for each in label_sets]
    losses += [VALUE_LOSS if flag else PROBABILITY_LOSS for flag in is_value]
    tasks = [
        Task(
            loss,
            to_tensor(targets[name]),
            to_tensor(teacher_targets[name]) if name in teacher_targets else None,
            # Distilling a readout that people have rated lowers its accuracy.
            teacher_share=0.0 if name in readout_names else TEACHER_SHARE,
            has_bias=to_tensor([name in settings.bias for settings in corpus.table_settings]),
        )
        for name, loss in zip(names, losses, strict=True)
    ]
    sizes = list(map(len, tables))
    return MultiTaskObjective(
        texts=annotations.index.tolist(),
        table_sizes=sizes,
        texts_per_epoch=[settings.texts_per_epoch for settings in corpus.table_settings[1:]],
        table_indices=to_tensor(np.repeat(np.arange(len(sizes)), sizes), torch.long),
        label_sets=label_sets,
        tasks=tasks,
        mean=mean,
        sd=sd,
        consistency=recipe.consistency,
    )


def _smooth_labels(targets: np.ndarray, multi_label: bool, factor: float) -> None:
    is_exact = ~(targets < 0).any(axis=1)
    class_count = 2 if multi_label else targets.shape[1]
    targets[is_exact] = targets[is_exact] * (1 - factor) + factor / class_count
