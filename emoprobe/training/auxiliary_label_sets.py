"""Calibration and evaluation of the non-default label sets, on their exact labels."""

from typing import Any

import numpy as np
import pandas as pd

from emoprobe.backends.base import Arrays
from emoprobe.data.corpus import Corpus
from emoprobe.data.label_cells import encode_label_cells, find_exact_rows
from emoprobe.data.labels import LabelledTexts
from emoprobe.evaluation.metrics import compute_macro_f1, compute_outcomes
from emoprobe.tasks import LabelSet, parse_model_spec
from emoprobe.training.base import Recipe
from emoprobe.training.calibration import fit_temperature
from emoprobe.training.thresholds import fit_thresholds

MAX_ANALYSIS_TEXTS = 5000  # per split; each is encoded again, for every label set


def calibrate_label_sets(
    config: Any, recipe: Recipe, annotations: pd.DataFrame, arrays: Arrays
) -> Arrays:
    """Fit each temperature and threshold of `config.label_sets`, in place.

    Args:
        config: The model's config.
        recipe: The configured recipe.
        annotations: Validation cells, with a column per label set.
        arrays: Uncalibrated outputs on those texts.

    Returns:
        `arrays` with calibrated `label_set_logits`.
    """
    calibrated = []
    for entry in config.label_sets:
        label_set = parse_model_spec(config).get_label_set(entry["name"])
        rows, targets = _select_exact_rows(annotations, label_set)
        logits = label_set.get_logits(arrays)
        if recipe.calibrate:
            gold = targets if label_set.multi_label else targets.argmax(axis=1)
            entry["temperature"] = fit_temperature(logits[rows], gold)
        calibrated.append(logits / entry["temperature"])
        if label_set.multi_label:
            # Thresholds given by label are for the default label set.
            method = recipe.thresholds if isinstance(recipe.thresholds, str) else "f1"
            scores = label_set.compute_probabilities(calibrated[-1][rows])
            # Smoothed, so that a label with no validation text keeps a usable threshold.
            rates = (np.nansum(targets, axis=0) + 0.5) / ((~np.isnan(targets)).sum(axis=0) + 1)
            entry["thresholds"] = fit_thresholds(method, label_set.labels, scores, targets, rates)
    return arrays | {"label_set_logits": np.hstack(calibrated)} if calibrated else arrays


def measure_label_sets(config: Any, annotations: pd.DataFrame, arrays: Arrays) -> dict[str, float]:
    """Compute each set's macro-F1 over the labels that occur.

    Args:
        config: The model's config.
        annotations: Gold cells, with a column per label set.
        arrays: Back end output.

    Returns:
        Values under `<name>_set_f1`.
    """
    metrics = {}
    for label_set in list(parse_model_spec(config).label_sets.values())[1:]:
        rows, targets = _select_exact_rows(annotations, label_set)
        if (gold := targets == 1).any():
            scores = label_set.compute_probabilities(label_set.get_logits(arrays)[rows])
            predicted = label_set.predict_flags(scores) & ~np.isnan(targets)
            counts = compute_outcomes(gold, predicted).sum(axis=1)
            metrics[f"{label_set.name}_set_f1"] = compute_macro_f1(counts[:, gold.any(axis=0)])
    return metrics


def extract_corpus(corpus: Corpus, label_set: LabelSet) -> Corpus:
    """Sample the texts that have exact labels of one set, for its analyses.

    Args:
        corpus: Training, validation and test texts.
        label_set: The label set.

    Returns:
        A corpus with that set as its labels.
    """

    def extract_split(split: str) -> LabelledTexts:
        annotations = pd.concat(corpus.annotations[split])
        rows, targets = _select_exact_rows(annotations, label_set)
        sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:MAX_ANALYSIS_TEXTS])
        names = np.array(label_set.labels)
        return LabelledTexts(
            corpus.name,
            annotations.index[rows[sample]].tolist(),
            [tuple(names[row == 1].tolist()) for row in targets[sample]],
            [split] * len(sample),
            label_set.labels,
            label_set.multi_label,
        )

    return Corpus(corpus.name, extract_split("train"), extract_split("valid"), None)


def _select_exact_rows(
    annotations: pd.DataFrame, label_set: LabelSet
) -> tuple[np.ndarray, np.ndarray]:
    targets = encode_label_cells(annotations[label_set.name], label_set)
    rows = np.flatnonzero(find_exact_rows(targets))
    return rows, targets[rows]
