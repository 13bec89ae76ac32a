"""Evaluation of a model on labelled texts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from emoprobe.analysis.confusion import Confusion, confusion_matrix
from emoprobe.backends.base import Arrays
from emoprobe.data.annotations import align_annotations, drop_columns, read_annotations
from emoprobe.data.labels import LabelledTexts, read_aligned_texts, read_labelled_texts
from emoprobe.data.sources import Source, open_split
from emoprobe.data.table import ReadOptions, Table
from emoprobe.errors import UserError
from emoprobe.evaluation.agreement import compute_kappa
from emoprobe.evaluation.code_map import is_code_map_path, read_code_map
from emoprobe.evaluation.metrics import (
    compute_f1,
    compute_macro_f1,
    compute_micro_f1,
    compute_multi_label_metrics,
    compute_outcomes,
    compute_single_label_metrics,
)
from emoprobe.hub.loading import ModelSource, load_predictor
from emoprobe.inference.predictor import Predictor
from emoprobe.tasks import LabelSet, ModelSpec
from emoprobe.text.normalization import normalize_name
from emoprobe.utils.statistics import compare_paired

logger = logging.getLogger(__name__)

Metrics = dict[str, dict[str, float]]
"""The metrics of each evaluated split."""


@dataclass(frozen=True)
class Evaluation:
    """A model's predictions on labelled texts.

    Attributes:
        texts: The texts and their gold labels.
        scores: Probabilities, as texts × labels.
        predictions: Predicted labels, as a boolean array of texts × labels.
    """

    texts: LabelledTexts
    scores: np.ndarray
    predictions: np.ndarray

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Aggregate metrics by name."""
        gold, multi_label = self.texts.encode_multi_hot(), self.texts.multi_label
        metrics = (
            compute_multi_label_metrics(gold, self.predictions)
            if multi_label
            else compute_single_label_metrics(self.texts.encode_targets(), self.scores)
        )
        return metrics | {"kappa": compute_kappa(gold, self.predictions, multi_label)}

    @property
    def disagreements(self) -> pd.DataFrame:
        """The `location`, `text`, `expected` and `predicted` labels and `score` of each error.

        `score` is the highest of the text's scores. The most confident errors are first.
        """
        gold, names = self.texts.encode_multi_hot(), np.array(self.texts.label_names)
        indices = np.flatnonzero((gold != self.predictions).any(axis=1))
        table = pd.DataFrame(
            {
                "location": [self.texts.locations[index] for index in indices],
                "text": [self.texts.texts[index] for index in indices],
                "expected": ["; ".join(names[row]) for row in gold[indices]],
                "predicted": ["; ".join(names[row]) for row in self.predictions[indices]],
                "score": self.scores[indices].max(axis=1),
            }
        )
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    @property
    def per_label(self) -> pd.DataFrame:
        """Precision, recall, F1 and support of each label."""
        gold = self.texts.encode_multi_hot()
        true_positives, support, predicted_count = (
            rows.sum(axis=0) for rows in (gold & self.predictions, gold, self.predictions)
        )
        return pd.DataFrame(
            {
                "label": self.texts.label_names,
                "precision": true_positives / np.maximum(predicted_count, 1),
                "recall": true_positives / np.maximum(support, 1),
                "f1": compute_f1(compute_outcomes(gold, self.predictions).sum(axis=1)),
                "support": support,
            }
        )

    @property
    def confusion(self) -> Confusion | None:
        """The confusion matrix, or None for a multi-label model."""
        if self.texts.multi_label:
            return None
        names = np.array(self.texts.label_names)
        return confusion_matrix(
            names[self.texts.encode_targets()], names[self.predictions.argmax(axis=1)]
        )

    def compare(self, other: "Evaluation") -> dict[str, Any]:
        """Run a paired test of this model against another.

        Args:
            other: An evaluation on the same texts and labels.

        Returns:
            The `metric`, its `difference` with an interval, `p_value` and `separable`.

        Raises:
            UserError: If the texts or labels differ.
        """
        own_labels, other_labels = (
            list(map(normalize_name, each.texts.label_names)) for each in (self, other)
        )
        multi_label = self.texts.multi_label
        same_task = (
            sorted(own_labels) == sorted(other_labels) and multi_label == other.texts.multi_label
        )
        if not same_task or self.texts.texts != other.texts.texts:
            raise UserError("Two models can be compared only on the same texts and labels.")
        gold = self.texts.encode_multi_hot()
        result = compare_paired(
            compute_macro_f1
            if multi_label
            else compute_micro_f1,  # with one label per text, that is accuracy
            compute_outcomes(gold, self.predictions),
            compute_outcomes(gold, other.predictions[:, list(map(other_labels.index, own_labels))]),
            pooled=not multi_label,
        )
        return {"metric": "macro_f1" if multi_label else "accuracy", **result}


def collect_metrics(evaluations: dict[str, Evaluation]) -> Metrics:
    """Extract the metrics of each split.

    Args:
        evaluations: Evaluations by split name.

    Returns:
        Metrics by split name.
    """
    return {split: evaluation.metrics for split, evaluation in evaluations.items()}


def evaluate(
    model: ModelSource,
    data: Source,
    split: str = "test",
    label_columns: Sequence[str] = (),
    options: ReadOptions | None = None,
    label_set: str | Path | None = None,
) -> Evaluation:
    """Evaluate one label set of a model.

    Args:
        model: A bundled model's name, a directory, a Hub id, or a loaded model.
        data: A labelled table, or a corpus with splits.
        split: The split to use, if `data` has several.
        label_columns: Names of the label columns. Empty detects them.
        options: Read options.
        label_set: Name of the label set, or the path of a table with the columns `label` and `code`
            that maps the model's labels to those of `data`. None selects the default.

    Returns:
        The evaluation. Its metrics include each readout that `data` has a column for.

    Raises:
        UserError: If the data has a label that the model lacks, or only neutral texts.
    """
    options = options or ReadOptions()
    table = open_split(data, options, split)
    if label_set and not label_columns:
        label_columns = _find_code_column(table, label_set)
    if label_set and is_code_map_path(label_set):
        predictor = load_predictor(model, text_count=table.row_count)
        return _evaluate_codes(predictor, label_set, table, options.text_column, label_columns)
    predictor = load_predictor(model, text_count=table.row_count, label_set=label_set)
    spec, selected, column = predictor.spec, predictor.schema.label_set, options.text_column
    # A gate label that is no class has no logit, so its texts evaluate the gate instead.
    gate = selected.gate if selected.output_labels != selected.labels else None
    labels = drop_columns(table, spec.readout_names)
    texts = read_aligned_texts(
        labels, selected.output_labels, selected.multi_label, column, label_columns
    )
    arrays = predictor.predict_arrays(texts.texts, progress="Scoring")

    ratings = pd.DataFrame(index=texts.texts, columns=spec.readout_names, dtype=float)
    # In the output of `predict`, the readout columns are predictions, not ground truth.
    if len(labels.columns) < len(table.columns) and not table.find_columns({"status"}):
        ratings = align_annotations(
            texts.texts, read_annotations(table, column, spec.readout_names)
        )
    is_gated = np.array([gate is not None and row == (gate.label,) for row in texts.labels])
    if gate and is_gated.any():
        if is_gated.all():
            raise UserError(
                f"Every text of {table.name} is {gate.label}, so accuracy cannot be measured."
            )
        name = gate.readout.name
        logger.info("%d %s texts count towards %s_auc, not accuracy.", is_gated.sum(), name, name)
        ratings[name] = is_gated.astype(float)
    class_texts = replace(texts.select(np.flatnonzero(~is_gated)), label_names=selected.labels)
    evaluation = evaluate_logits(selected, class_texts, selected.get_logits(arrays)[~is_gated])
    evaluation.metrics.update(compute_readout_metrics(spec, ratings, arrays))
    if gate:
        false_positives = gate.readout.compute_values(arrays)[~is_gated] > gate.threshold
        evaluation.metrics[f"called_{gate.readout.name}"] = float(false_positives.mean())
    return evaluation


def _find_code_column(table: Table, label_set: str | Path) -> list[str]:
    """Name the first column called `label`, `code`, or after the label set, if any."""
    names = ["label", "code", normalize_name(label_set)]
    if table.find_columns({"status"}):  # in the output of `predict`, the others are predictions
        names = ["code"]
    return [table.columns[index] for name in names for index in table.find_columns({name})][:1]


def _evaluate_codes(
    predictor: Predictor,
    map_path: str | Path,
    table: Table,
    text_column: str | None,
    label_columns: Sequence[str],
) -> Evaluation:
    code_map = read_code_map(map_path, predictor.spec)
    multi_label = code_map.label_set.multi_label
    texts = read_labelled_texts(table, text_column, label_columns, multi_label)
    names = {normalize_name(code): code for code in code_map.codes.values()}
    if unmapped := [code for code in texts.label_names if normalize_name(code) not in names]:
        if len(unmapped) == len(texts.label_names):
            raise UserError(
                f"No code in {table.name}, such as {unmapped[0]!r}, is in {map_path} "
                f"({', '.join(names.values())})."
            )
        logger.warning("%s maps no label to %s.", map_path, ", ".join(unmapped))
    texts = texts.align_labels([*names.values(), *unmapped], multi_label)
    arrays = predictor.predict_arrays(texts.texts, progress="Scoring")
    return Evaluation(texts, *code_map.predict_codes(arrays, texts.label_names))


def evaluate_logits(label_set: LabelSet, texts: LabelledTexts, logits: np.ndarray) -> Evaluation:
    """Decode calibrated logits into an evaluation.

    Args:
        label_set: The label set.
        texts: The texts and their gold labels.
        logits: Texts × labels.

    Returns:
        The evaluation.
    """
    scores = label_set.compute_probabilities(logits)
    return Evaluation(texts, scores, label_set.predict_flags(scores))


def compute_readout_metrics(
    spec: ModelSpec, ratings: pd.DataFrame, arrays: Arrays
) -> dict[str, float]:
    """Evaluate each readout on the texts that have a rating for it.

    Args:
        spec: The model's declared outputs.
        ratings: One column per readout, with NaN where unrated.
        arrays: Back end output.

    Returns:
        `<name>_r` (Pearson) for a value, and `<name>_auc` for a probability.
    """
    metrics, predicted_values = {}, spec.compute_readouts(arrays)
    for readout in spec.readouts:
        name, is_value = readout.name, readout.kind == "value"
        is_rated = ratings[name].notna().to_numpy()
        gold, predictions = ratings[name].to_numpy()[is_rated], predicted_values[name][is_rated]
        gold = gold if is_value else gold > 0.5
        if len(set(gold)) > 1 and len(set(predictions)) > 1:
            measure = (
                np.corrcoef(gold, predictions)[0, 1]
                if is_value
                else roc_auc_score(gold, predictions)
            )
            metrics[f"{name}_{'r' if is_value else 'auc'}"] = float(measure)
    return metrics
