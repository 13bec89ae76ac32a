"""A `Trainer` with hardware defaults, length-grouped batches and exact resumption."""

import json
import logging
import math
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch.utils.data import DataLoader
from tqdm.auto import tqdm
from transformers import (
    PrinterCallback,
    ProgressCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from emoprobe.backends.pytorch import get_fastest_dtype
from emoprobe.training.base import Recipe
from emoprobe.training.kernels import KernelSelector
from emoprobe.training.multitask import MultiTaskObjective, find_biases
from emoprobe.training.samplers import LengthGroupedBatchSampler, split_batch_by_length
from emoprobe.utils.distributed import BARRIER_TIMEOUT, get_process_count

logger = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_SECONDS = 300
MIN_PROGRESS_BAR_BATCHES = 10


def build_training_arguments(checkpoints: Path, **overrides: Any) -> TrainingArguments:
    """Build arguments with defaults that suit the hardware and keep the best epoch.

    Args:
        checkpoints: Checkpoint directory.
        **overrides: Values that replace the defaults.

    Returns:
        The arguments.
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    is_distributed = get_process_count() > 1
    use_cpu = overrides.get("use_cpu", accelerator is None)
    # MPS has no distributed back end: every process would be rank 0, and write the same files.
    if is_distributed and accelerator is not None and accelerator.type == "mps":
        use_cpu = overrides["use_cpu"] = True
    # The other ranks wait at a barrier while the first one encodes a corpus or runs a teacher.
    timeout_seconds = overrides.get("ddp_timeout", int(BARRIER_TIMEOUT.total_seconds()))
    if is_distributed and use_cpu and not torch.distributed.is_initialized():
        # On a CPU, TrainingArguments would create the group with the default timeout.
        torch.distributed.init_process_group(
            overrides.get("ddp_backend") or "gloo", timeout=timedelta(seconds=timeout_seconds)
        )
    dtype = get_fastest_dtype(torch.device("cpu") if use_cpu or not accelerator else accelerator)
    auto_precision = not {"bf16", "fp16"} & overrides.keys()
    eval_strategy = overrides.get("eval_strategy", "epoch")
    save_strategy = overrides.get("save_strategy", "steps" if eval_strategy == "steps" else "epoch")
    defaults = {
        # Without use_cpu, torchrun starts independent trainings and bf16 is refused.
        "use_cpu": use_cpu,
        "bf16": auto_precision and dtype == torch.bfloat16,
        "fp16": auto_precision and dtype == torch.float16,
        "train_sampling_strategy": "group_by_length",
        "per_device_eval_batch_size": 64,
        "eval_strategy": eval_strategy,
        "save_strategy": save_strategy,
        "logging_strategy": "epoch",
        "save_total_limit": 2,
        "load_best_model_at_end": "no" not in (eval_strategy, save_strategy),
        "restore_callback_states_from_checkpoint": True,
        "label_names": ["labels"],
        "remove_unused_columns": False,
        "ddp_find_unused_parameters": False,
        "ddp_timeout": timeout_seconds,
        "dataloader_pin_memory": False,
        "report_to": "none",
        "disable_tqdm": False,
    }
    arguments = TrainingArguments(output_dir=str(checkpoints), **{**defaults, **overrides})
    # With more, Trainer would apply DataParallel and multiply the batch size. It has no option.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


class TimedCheckpoints(TrainerCallback):
    """Saves a checkpoint every `CHECKPOINT_INTERVAL_SECONDS` within an epoch."""

    def __init__(self) -> None:
        self.last_save = time.monotonic()

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        """Request a checkpoint if the interval has elapsed."""
        is_due = time.monotonic() - self.last_save > CHECKPOINT_INTERVAL_SECONDS
        (is_due,) = broadcast_object_list([is_due])  # all processes must agree
        # An epoch's last step is saved after its evaluation, which resuming must not skip.
        if is_due and (state.epoch or 0) % 1:
            control.should_save = True

    def on_save(self, *_: Any, **__: Any) -> None:
        """Restart the interval."""
        self.last_save = time.monotonic()


class Progress(ProgressCallback):
    """A progress bar that prints one line per evaluation instead of the raw logs."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Start the bar at the resumed step."""
        # Exclude the steps before a resumption from the time estimate.
        self.current_step = state.global_step
        if state.is_world_process_zero:
            self.training_bar = tqdm(total=state.max_steps, initial=state.global_step, unit="step")

    def on_prediction_step(self, *args: Any, **kwargs: Any) -> None:
        """Show an evaluation bar only for a large validation split."""
        if len(kwargs["eval_dataloader"]) >= MIN_PROGRESS_BAR_BATCHES:
            super().on_prediction_step(*args, **kwargs)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        """Print the validation metric."""
        metric = args.metric_for_best_model.removeprefix("eval_")
        if state.is_world_process_zero and f"eval_{metric}" in logs:
            line = f"Epoch {state.epoch:.3g}: validation {metric} {logs[f'eval_{metric}']:.3f}"
            tqdm.write(line, file=sys.stderr)


class ProbingTrainer(Trainer):
    """Adds a head learning rate, the multi-task loss and resumption to `Trainer`.

    Args:
        recipe: The configured recipe.
        objective: The multi-task objective, or None for the model's own loss.
        **kwargs: Passed to `Trainer`.
    """

    def __init__(self, recipe: Recipe, objective: MultiTaskObjective | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe = recipe
        self.objective: MultiTaskObjective | None = objective
        self.biases = find_biases(kwargs["model"]) if objective else torch.empty(0)
        self.head_learning_rate = recipe.head_learning_rate or self.args.learning_rate
        self.groups_lengths = self.args.train_sampling_strategy == "group_by_length"
        self.kernels = KernelSelector(self.args, uses_lora=bool(recipe.lora_rank))
        self.add_callback(TimedCheckpoints())
        self.remove_callback(ProgressCallback)
        self.remove_callback(PrinterCallback)
        if not self.args.disable_tqdm:
            self.add_callback(Progress())

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the loss, in micro-batches where that avoids padding on a CPU."""
        # About half of a random batch is padding, which a CPU computes in full.
        is_single_cpu_process = self.args.use_cpu and self.args.world_size == 1
        can_split = "input_ids" in inputs and not self.recipe.consistency
        if model.training and is_single_cpu_process and not self.groups_lengths and can_split:
            return sum(
                share * self._compute_batch_loss(model, part, *args, **kwargs)
                for share, part in split_batch_by_length(inputs)
            )
        return self._compute_batch_loss(model, inputs, *args, **kwargs)

    def _compute_batch_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        with self.kernels.select_kernels(inputs):
            if self.objective and "row" in inputs:
                rows = inputs.pop("row")
                return self.objective.compute_loss(model(**inputs), rows, self.biases)
            return super().compute_loss(model, inputs, *args, **kwargs)

    def get_train_dataloader(self) -> DataLoader:
        """Build a loader over `LengthGroupedBatchSampler`."""
        rows: Any = self.train_dataset
        sizes = self.objective.table_sizes if self.objective else [len(rows)]
        full_coverage_count = math.ceil(max(sizes) / math.ceil(self.args.num_train_epochs))
        default_count = self.recipe.extra_texts_per_epoch or max(sizes[0], full_coverage_count)
        counts = self.objective.texts_per_epoch if self.objective else []
        batches = LengthGroupedBatchSampler(
            _count_tokens(rows) if self.groups_lengths else [0] * len(rows),
            self.args.train_batch_size,
            self.args.seed if self.args.data_seed is None else self.args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            table_sizes=sizes,
            extra_row_counts=[
                count or min(size, default_count)
                for count, size in zip(counts, sizes[1:], strict=True)
            ],
        )
        loader = DataLoader(
            rows,
            batch_sampler=batches,
            collate_fn=self.data_collator,
            num_workers=self.args.dataloader_num_workers,
        )
        return self.accelerator.prepare(loader)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader:
        """Build a loader over length-sorted examples."""
        rows: Any = self.eval_dataset if eval_dataset is None else eval_dataset
        loader = DataLoader(
            rows,
            batch_size=self.args.eval_batch_size,
            sampler=np.argsort(_count_tokens(rows), kind="stable").tolist(),
            collate_fn=self.data_collator,
        )
        return self.accelerator.prepare(loader)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        """Move the head's parameters into groups with their own learning rate."""
        if self.optimizer is not None:
            return self.optimizer
        optimizer = super().create_optimizer(*args, **kwargs)
        model: Any = self.model
        head = set(getattr(model, "head", model).parameters())
        for group in list(optimizer.param_groups):
            in_head = [weight for weight in group["params"] if weight in head]
            group["params"] = [weight for weight in group["params"] if weight not in head]
            optimizer.add_param_group({**group, "params": in_head, "lr": self.head_learning_rate})
        return optimizer

    def train_or_resume(self) -> None:
        """Train from the last complete checkpoint, or from the start."""
        checkpoint = find_last_checkpoint(Path(str(self.args.output_dir)))
        if checkpoint:
            logger.info("Resuming from %s.", Path(checkpoint).name)
        self.train(resume_from_checkpoint=checkpoint)


def _count_tokens(rows: Any) -> list[int]:
    """Return each row's token count, which is 0 for the vectors of a frozen encoder."""
    return [len(row.get("input_ids", ())) for row in rows]


def find_last_checkpoint(directory: Path) -> str | None:
    """Find the latest checkpoint whose state file, which Trainer writes last, is valid.

    Args:
        directory: Contains the checkpoints.

    Returns:
        Its path, or None.
    """
    steps = {}
    for state_file in directory.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[json.loads(state_file.read_text())["global_step"]] = str(state_file.parent)
        except json.JSONDecodeError:
            continue
    return steps[max(steps)] if steps else None
