"""One training run, from a corpus to a calibrated, evaluated and saved model."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emoprobe.configuration import ProbingConfig
from emoprobe.constants import DEFAULT_LABEL_SET
from emoprobe.data.corpus import Corpus, load_corpus
from emoprobe.data.extra_tables import ExtraTable
from emoprobe.data.sources import Source
from emoprobe.data.table import ReadOptions
from emoprobe.errors import UserError
from emoprobe.evaluation.evaluator import (
    Evaluation,
    Metrics,
    collect_metrics,
    compute_readout_metrics,
    evaluate_logits,
)
from emoprobe.hub.licenses import is_non_commercial
from emoprobe.hub.push import check_push, push
from emoprobe.tasks import parse_model_spec
from emoprobe.training.auxiliary_label_sets import calibrate_label_sets, measure_label_sets
from emoprobe.training.base import FitResult, Recipe
from emoprobe.training.calibration import fit_temperature
from emoprobe.training.recipes import resolve_recipe
from emoprobe.training.saving import read_inherited_licenses, save_run
from emoprobe.training.thresholds import fit_thresholds
from emoprobe.utils.distributed import get_process_index
from emoprobe.utils.files import get_partial_directory, lock_output, require_empty_directory

logger = logging.getLogger(__name__)

ENCODED_TEXTS_FILE = "encoded.safetensors"


def train(
    data: "Source | Corpus",
    output: str | Path,
    *,
    valid: "Source | None" = None,
    test: "Source | None" = None,
    text_column: str | None = None,
    label_columns: Sequence[str] = (),
    multi_label: bool | None = None,
    readouts: Sequence[str] = (),
    extra: "Sequence[Source | ExtraTable]" = (),
    label_sets: Sequence[str] = (),
    label_set: str = DEFAULT_LABEL_SET,
    recipe: str = "default",
    push_to: str | None = None,
    public: bool = False,
    **settings: Any,
) -> Metrics:
    """Train, calibrate, evaluate and save a model. Repeating an interrupted call resumes it.

    Args:
        data: A source of training data, or a `Corpus`.
        output: A new or empty directory.
        valid: Validation data. None uses the source's split, or holds out a tenth.
        test: Test data, evaluated once at the end.
        text_column: Name of the text column. None detects it.
        label_columns: Names of the label columns. Empty detects them.
        multi_label: None infers it from the labels.
        readouts: Names of numeric or boolean columns to learn.
        extra: Further training tables, with any of the outputs.
        label_sets: Names of further label columns to learn.
        label_set: Name of the default label set.
        recipe: Key in `RECIPES`.
        push_to: Hub repository to upload the model to.
        public: Create a public repository, or allow pushing to one.
        **settings: Fields of `Recipe`, such as `encoder`, or of `TrainingArguments`.

    Returns:
        Metrics by split. Empty on processes other than the main one.

    Raises:
        UserError: If the data or a setting is invalid, `output` is not empty, or the upload fails.
    """
    output = Path(output).resolve()
    require_empty_directory(output)
    if not isinstance(data, Corpus):
        data = load_corpus(
            data,
            valid,
            test,
            ReadOptions(text_column),
            label_columns,
            multi_label,
            readouts,
            extra,
            label_sets,
            label_set,
        )
    elif any(s is not None for s in (valid, test, text_column, multi_label)) or any(
        (label_columns, readouts, extra, label_sets, label_set != DEFAULT_LABEL_SET)
    ):
        raise UserError(
            "data is a Corpus, which is already loaded. Pass split and column options to "
            "load_corpus instead."
        )
    resolved_recipe = resolve_recipe(recipe, data, **settings)
    for source, license_id in read_inherited_licenses(resolved_recipe, data).items():
        if is_non_commercial(license_id):
            logger.warning(
                "This model is for non-commercial use only, because %s is under %s. For "
                "commercial use, train without it (FacebookAI/roberta-base is an open encoder).",
                *(source, license_id),
            )
    if push_to:
        check_push(push_to, public)
    with lock_training_output(output):
        evaluations = run_training(data, resolved_recipe, get_partial_directory(output), output)
    if push_to and evaluations:
        try:
            logger.info("Pushed to %s", push(output, push_to, public))
        except UserError as error:
            raise UserError(
                f"{error} The model is saved in {output}: use `emoprobe push`."
            ) from error
    return collect_metrics(evaluations)


def lock_training_output(output: Path) -> AbstractContextManager[None]:
    """Refuse a second run on an output directory, which would share its checkpoints.

    Args:
        output: Output directory.

    Returns:
        A context that holds the lock on the main process.
    """
    return lock_output(output) if get_process_index() == 0 else nullcontext()


def run_training(
    corpus: Corpus,
    recipe: Recipe,
    workspace: Path,
    output: Path | None = None,
    encoded_texts: Path | None = None,
) -> dict[str, Evaluation]:
    """Fit, calibrate and evaluate one recipe.

    Args:
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        workspace: Checkpoint directory, deleted on success.
        output: Directory to save the model in. None discards the model.
        encoded_texts: Vector cache that runs on one frozen encoder and corpus can share.

    Returns:
        Evaluations by split. Empty on processes other than the main one.
    """
    fit_result = recipe.fit(corpus, workspace, encoded_texts or workspace / ENCODED_TEXTS_FILE)
    if fit_result is None:
        return {}

    config: Any = fit_result.pipe.model.config
    valid = fit_result.predict_arrays(
        corpus.valid.texts, bool(output) and isinstance(config, ProbingConfig)
    )
    _calibrate_default_label_set(fit_result, corpus, recipe, valid["logits"])
    logits = {"valid": valid["logits"] / config.calibration_temperature}
    if corpus.test is not None:
        logits["test"] = fit_result.predict_arrays(corpus.test.texts, False)["logits"]
    label_set = parse_model_spec(config).get_label_set()
    evaluations = {s: evaluate_logits(label_set, corpus.get_splits()[s], logits[s]) for s in logits}
    for split, evaluation in evaluations.items():
        annotations = pd.concat(corpus.annotations[split]).dropna(how="all")
        if len(annotations):
            arrays = fit_result.predict_arrays(annotations.index.tolist(), False)
            if split == "valid":
                arrays = calibrate_label_sets(config, recipe, annotations, arrays)
            evaluation.metrics.update(measure_label_sets(config, annotations, arrays))
            evaluation.metrics.update(
                compute_readout_metrics(parse_model_spec(config), annotations, arrays)
            )

    if output is not None:
        save_run(output, fit_result, corpus, recipe, evaluations, valid)
    if fit_result.checkpoints:
        shutil.rmtree(fit_result.checkpoints)
    return evaluations


def _calibrate_default_label_set(
    fit_result: FitResult, corpus: Corpus, recipe: Recipe, valid_logits: np.ndarray
) -> None:
    """Fit the temperature and the thresholds on validation and out-of-fold logits."""
    config: Any = fit_result.pipe.model.config
    logits, targets = valid_logits, corpus.valid.encode_targets()
    if fit_result.out_of_fold is not None:
        scored = ~np.isnan(fit_result.out_of_fold[:, 0])
        logits = np.concatenate([logits, fit_result.out_of_fold[scored]])
        targets = np.concatenate([targets, corpus.train.encode_targets()[scored]])
    if recipe.calibrate:
        config.calibration_temperature = fit_temperature(logits, targets)
    if corpus.train.multi_label:
        scores = (
            parse_model_spec(config)
            .get_label_set()
            .compute_probabilities(logits / config.calibration_temperature)
        )
        labels, rates = corpus.train.label_names, corpus.train.encode_multi_hot().mean(axis=0)
        config.thresholds = fit_thresholds(recipe.thresholds, labels, scores, targets, rates)
