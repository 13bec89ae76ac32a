"""A teacher model's outputs, as targets for a student."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from transformers import TrainingArguments

from emoprobe.data.annotations import TEACHER_TEXT
from emoprobe.data.label_cells import CANDIDATE
from emoprobe.errors import UserError
from emoprobe.hub.pytorch_loading import load
from emoprobe.tasks import ModelSpec, parse_model_spec
from emoprobe.training.cache import load_cached_arrays

CACHE_FILE = "teacher.safetensors"


def compute_teacher_targets(
    name: str,
    config: Any,
    annotations: pd.DataFrame,
    targets: dict[str, np.ndarray],
    arguments: TrainingArguments,
) -> dict[str, np.ndarray]:
    """Score the training texts with the teacher.

    Args:
        name: The teacher: a bundled model, a directory or a Hub id.
        config: The student's config.
        annotations: Indexed by text. A value in `TEACHER_TEXT` is scored instead of that text,
            and an empty string there gives the row no teacher.
        targets: The tables' targets by label set, whose coarse labels constrain the teacher's.
        arguments: Gives the device, and the directory that caches the scores for a resumed run.

    Returns:
        Texts × columns for each label set and readout of the student that the teacher has too.

    Raises:
        UserError: If the teacher lacks the default label set, or has a readout on another scale.
    """
    teacher = load(name, device=arguments.device)
    pairs = [
        (student_task, teacher_task)
        for student_task in parse_model_spec(config).label_sets.values()
        for teacher_task in reversed(teacher.label_sets.values())
        if student_task.has_same_labels(teacher_task)
        and (student_task.is_default or student_task.name == teacher_task.name)
    ]
    if not any(student_task.is_default for student_task, _ in pairs):
        raise UserError(
            f"teacher={name!r} has other labels than the training table: expected "
            f"{list(config.id2label.values())}, got {teacher.labels}."
        )
    readout_names = _find_shared_readouts(parse_model_spec(config), teacher.predictor.spec)

    texts = annotations[TEACHER_TEXT].astype(object).fillna(annotations.index.to_series())
    rows, unique_texts = pd.factorize(texts.mask(texts == ""))
    arrays = load_cached_arrays(
        Path(str(arguments.output_dir), CACHE_FILE),
        lambda: teacher.predictor.predict_arrays(
            list(unique_texts), progress="Scoring with the teacher"
        ),
    )

    def expand_rows(values: np.ndarray) -> np.ndarray:
        return np.where(rows[:, None] < 0, np.nan, values.astype(np.float32)[rows])

    values = teacher.predictor.spec.compute_readouts(arrays)
    results = {name: expand_rows(values[name][:, None]) for name in readout_names}
    for student_task, teacher_task in pairs:
        scores = teacher_task.compute_probabilities(teacher_task.get_logits(arrays))
        scores = expand_rows(scores[:, list(map(teacher_task.labels.index, student_task.labels))])
        results[student_task.name] = apply_coarse_labels(
            scores, targets[student_task.name], student_task.multi_label
        )
    return results


def apply_coarse_labels(scores: np.ndarray, targets: np.ndarray, multi_label: bool) -> np.ndarray:
    """Condition probabilities on coarse labels.

    Args:
        scores: The teacher's probabilities, as texts × labels.
        targets: Output of `encode_label_cells`.
        multi_label: Whether the label set is multi-label.

    Returns:
        A copy of `scores`, changed only in the rows that have a coarse label.
    """
    is_candidate = targets == CANDIDATE
    rows = is_candidate.any(axis=1)
    allowed = np.where(is_candidate[rows], scores[rows].astype(np.float64).clip(1e-9), 0)
    if multi_label:
        conditioned = (allowed / (1 - (1 - allowed).prod(axis=1, keepdims=True))).clip(max=1)
        known = np.where(np.isnan(targets[rows]), scores[rows], targets[rows])
        conditioned = np.where(is_candidate[rows], conditioned, known)
    else:
        conditioned = allowed / allowed.sum(axis=1, keepdims=True)
    result = scores.copy()
    result[rows] = conditioned
    return np.where(np.isnan(scores), np.nan, result)


def _find_shared_readouts(student_spec: ModelSpec, teacher_spec: ModelSpec) -> list[str]:
    teacher_readouts = {readout.name: readout for readout in teacher_spec.readouts}
    shared = [readout for readout in student_spec.readouts if readout.name in teacher_readouts]
    for student in shared:
        teacher = teacher_readouts[student.name]
        lows, highs = (student.low, teacher.low), (student.high, teacher.high)
        mostly_overlap = min(highs) - max(lows) > (max(highs) - min(lows)) / 2
        if student.kind != teacher.kind or not mostly_overlap:
            raise UserError(
                f"The teacher's readout {student.name!r} ranges from {teacher.low:g} to "
                f"{teacher.high:g}, which is not the scale of your column ({student.low:g} to "
                f"{student.high:g}). Rescale or rename the column."
            )
    return [readout.name for readout in shared]
