"""The training record and analysis artifacts of a saved model."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from emoprobe.analysis.artifacts import compute_artifacts, describe_model
from emoprobe.analysis.plots.canvas import render_figure
from emoprobe.analysis.suite import AnalysisSuite
from emoprobe.backends.base import Arrays
from emoprobe.data.corpus import Corpus
from emoprobe.evaluation.evaluator import Evaluation, collect_metrics
from emoprobe.hub.licenses import (
    get_dataset_id,
    read_dataset_license,
    read_model_license,
    select_strictest_license,
)
from emoprobe.hub.loading import FIGURES, get_analysis_subdirectory
from emoprobe.hub.serialization import save_model_directory
from emoprobe.tasks import parse_model_spec
from emoprobe.training.auxiliary_label_sets import extract_corpus
from emoprobe.training.base import FitResult, Recipe

logger = logging.getLogger(__name__)


def save_run(
    output: Path,
    fit_result: FitResult,
    corpus: Corpus,
    recipe: Recipe,
    evaluations: dict[str, Evaluation],
    valid: Arrays,
) -> None:
    """Save a calibrated model with its record, card and analysis artifacts.

    Args:
        output: A new or empty directory.
        fit_result: The model.
        corpus: Training, validation and test texts.
        recipe: The configured recipe.
        evaluations: Evaluations by split name.
        valid: Outputs on the validation texts, with embeddings if the model has them.
    """
    config: Any = fit_result.pipe.model.config
    model, training = describe_model(config, corpus), recipe.describe(fit_result.conditions)
    # The analyses need `num_heads` and `widths`, which not every recipe has as settings.
    record = model | training | {"settings": training["settings"] | model["settings"]}
    if dataset_ids := _list_dataset_ids(corpus):
        record["datasets"] = dataset_ids
    if licenses := read_inherited_licenses(recipe, corpus):
        record["license"] = select_strictest_license(licenses.values())
        record["inherited_licenses"] = licenses
    save_analyses = None
    if "g" in valid:
        logger.info("Preparing the analyses.")
        save_analyses = partial(_save_analyses, fit_result, corpus, record, valid)
    per_label = list(evaluations.values())[-1].per_label.round(4).to_dict("records")
    results = {"metrics": collect_metrics(evaluations), "per_label": per_label}
    save_model_directory(output, fit_result.pipe, record | results, save_analyses)


def _save_analyses(
    fit_result: FitResult, corpus: Corpus, record: dict[str, Any], valid: Arrays, directory: Path
) -> None:
    def embed(texts: list[str]) -> Arrays:
        return fit_result.predict_arrays(texts, True)

    config = fit_result.pipe.model.config
    default_set, *further_sets = parse_model_spec(config).label_sets.values()
    inputs = compute_artifacts(config, default_set, embed, corpus, record, valid)
    inputs.save(directory)
    suite = AnalysisSuite([inputs])
    for name in FIGURES:
        if analysis := getattr(suite, name):
            render_figure(analysis.plot(), directory / name)
    for label_set in further_sets:
        subset = extract_corpus(corpus, label_set)
        about = record | {"texts": describe_model(config, subset)["texts"]}
        inputs = compute_artifacts(config, label_set, embed, subset, about)
        inputs.save(directory / get_analysis_subdirectory(label_set.name))


def read_inherited_licenses(recipe: Recipe, corpus: Corpus) -> dict[str, str]:
    """Read the licences of everything that a model is trained from.

    Args:
        recipe: The configured recipe.
        corpus: Training, validation and test texts.

    Returns:
        Each stated licence, under `the encoder`, `the teacher` or a dataset's Hub id.
    """
    models = {"the encoder": recipe.encoder, "the teacher": recipe.teacher}
    licenses = {role: read_model_license(name) for role, name in models.items() if name}
    licenses |= {name: read_dataset_license(name) for name in _list_dataset_ids(corpus)}
    return {source: license_id for source, license_id in licenses.items() if license_id}


def _list_dataset_ids(corpus: Corpus) -> list[str]:
    dataset_ids = map(get_dataset_id, (corpus.name, *corpus.extra_names))
    return list(dict.fromkeys(filter(None, dataset_ids)))
