"""Model selection: a resumable sweep over probe shapes, and cross-validation."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from emoprobe.constants import PAPER_HEADS, PAPER_SEEDS, PAPER_SHAPES
from emoprobe.data.corpus import Corpus, load_corpus, split_validation
from emoprobe.data.labels import LabelledTexts
from emoprobe.data.sources import Source
from emoprobe.errors import UserError
from emoprobe.evaluation.evaluator import Evaluation, Metrics, collect_metrics
from emoprobe.hub.serialization import read_record
from emoprobe.training.base import Recipe
from emoprobe.training.folds import create_folds
from emoprobe.training.recipes import configure_recipe, resolve_recipe
from emoprobe.training.workflow import ENCODED_TEXTS_FILE, lock_training_output, run_training
from emoprobe.utils.distributed import require_single_process
from emoprobe.utils.files import reserve_directory, write_atomically

logger = logging.getLogger(__name__)

RUN_KEYS = ["widths", "heads", "seed"]


def sweep(
    data: "Source | Corpus",
    output: str | Path,
    *,
    shapes: Sequence[Sequence[int]] = PAPER_SHAPES,
    heads: Sequence[int] = PAPER_HEADS,
    seeds: Sequence[int] = PAPER_SEEDS,
    recipe: str = "guo-choi",
    keep_models: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Train each combination of shape, head count and seed that `output` has no result for.

    Args:
        data: A source of training data, or a `Corpus`.
        output: Directory for `runs.csv` and `summary.md`, which are updated after each run.
        shapes: Layer widths to try. The empty shape is the baseline without probing.
        heads: Head counts to try.
        seeds: Training seeds.
        recipe: Name of a recipe with probing layers.
        keep_models: Save each model under `output/models`.
        **settings: As in `train`.

    Returns:
        One row of metrics per run, earlier runs included.

    Raises:
        UserError: If a setting conflicts with the sweep, or `output` belongs to another sweep.
    """
    if swept := settings.keys() & {"widths", "num_heads", "seed"}:
        raise UserError(f"{min(swept)} is set by the sweep. Use shapes, heads and seeds.")
    if min(heads) < 1:
        raise UserError(
            f"heads must be at least 1, got {min(heads)}. For no probing, use the shape none."
        )
    output = Path(output)
    corpus = data if isinstance(data, Corpus) else load_corpus(data)
    base = configure_recipe(recipe, corpus.train, **settings)
    if "widths" not in base.get_supported_settings():
        raise UserError(f"The recipe {recipe} has no probes to sweep.")
    grid = {
        (format_shape(shape), count if shape else 0, seed): tuple(shape)
        for seed, shape, count in product(seeds, shapes, heads)
    }
    with lock_training_output(output):
        return _run_grid(corpus, base, grid, output, keep_models)


def _run_grid(
    corpus: Corpus,
    base: Recipe,
    grid: dict[tuple[str, int, int], tuple[int, ...]],
    output: Path,
    keep_models: bool,
) -> pd.DataFrame:
    reserve_directory(output, [corpus.compute_digest(), base.get_overrides()])
    runs_file, workspace = output / "runs.csv", output / "unfinished"
    rows = _read_runs(runs_file)
    done = {tuple(row[key] for key in RUN_KEYS) for row in rows}
    pending = [key for key in grid if key not in done]
    for number, key in enumerate(pending, 1):
        widths, count, seed = key
        logger.info("Run %d of %d: %s, %d heads, seed %d", number, len(pending), *key)
        name = f"{widths.replace(':', '-')}_k{count}_seed{seed}"
        arguments = base.arguments | {"seed": seed}
        run_recipe = replace(base, widths=grid[key], num_heads=count, arguments=arguments)
        saved = output / "models" / name
        if saved.exists():  # interrupted after saving the model, before updating runs.csv
            metrics: Metrics = read_record(saved)["metrics"]
        else:
            kept = saved if keep_models else None
            shared = workspace / ENCODED_TEXTS_FILE
            metrics = collect_metrics(
                run_training(corpus, run_recipe, workspace / name, kept, shared)
            )
        if not metrics:  # not the main process
            continue
        flat = {f"{split}_{k}": v for split, values in metrics.items() for k, v in values.items()}
        rows.append(dict(zip(RUN_KEYS, key, strict=True)) | flat)
        with write_atomically(runs_file) as temp_path:
            pd.DataFrame(rows).round(6).to_csv(temp_path, index=False)
        with write_atomically(output / "summary.md") as temp_path:
            temp_path.write_text(summarize_runs(pd.DataFrame(rows)), encoding="utf-8")
        if number == len(pending) and not any(workspace.glob("*/")):
            shutil.rmtree(workspace, ignore_errors=True)
    return pd.DataFrame(rows)


def format_shape(widths: Sequence[int]) -> str:
    """Format layer widths.

    Args:
        widths: Output width of each layer.

    Returns:
        Text such as `64:32`, or `none`.
    """
    return ":".join(map(str, widths)) or "none"


def _read_runs(path: Path) -> list[dict[Any, Any]]:
    return pd.read_csv(path, dtype={"widths": str}).to_dict("records") if path.exists() else []


def summarize_runs(runs: pd.DataFrame) -> str:
    """Tabulate the mean and standard deviation over seeds, by head count and shape.

    Args:
        runs: Output of `sweep`.

    Returns:
        One Markdown table per split.
    """
    metric = "accuracy" if "valid_accuracy" in runs else "macro_f1"
    shapes = list(runs["widths"].unique())
    tables = []
    for column in (f"valid_{metric}", f"test_{metric}"):
        if column in runs:
            cells = runs.groupby(["heads", "widths"])[column].agg(_format_mean_and_sd).unstack()
            grid = [["k", *shapes], ["---"] * (len(shapes) + 1)]
            grid += [[str(k), *row] for k, row in cells[shapes].fillna("").iterrows()]
            lines = "".join(f"| {' | '.join(row)} |\n" for row in grid)
            tables.append(f"{column.replace('_', ' ').capitalize()}, mean ± sd (runs):\n\n{lines}")
    return "\n".join(tables)


def _format_mean_and_sd(values: pd.Series) -> str:
    spread = f" ± {100 * values.std():.1f}" if len(values) > 1 else ""
    return f"{100 * values.mean():.1f}{spread} ({len(values)})"


def cross_validate(
    texts: LabelledTexts, folds: int = 5, recipe: str = "default", **settings: Any
) -> Evaluation:
    """Predict each text with a model and thresholds that were fitted without it.

    Predictions are pooled before scoring, because a fold may lack a rare label.

    Args:
        texts: Labelled texts.
        folds: Number of folds.
        recipe: Name of the recipe.
        **settings: As in `train`.

    Returns:
        The evaluation of the pooled predictions.

    Raises:
        UserError: If `folds` is out of range, or a setting is invalid.
    """
    require_single_process("Cross-validation")
    splits = create_folds(texts.texts, folds)
    # Resolve the recipe on the full data, so that the smaller folds cannot change it.
    name = resolve_recipe(
        recipe, Corpus(texts.name, *split_validation(texts), None), **settings
    ).name
    scores, predictions = (
        np.zeros((len(texts), len(texts.label_names)), kind) for kind in (float, bool)
    )
    for number, (train_indices, test_indices) in enumerate(splits, 1):
        logger.info("Fold %d of %d", number, folds)
        corpus = Corpus(
            texts.name, *split_validation(texts.select(train_indices)), texts.select(test_indices)
        )
        with TemporaryDirectory() as temp_path:
            fold_recipe = configure_recipe(name, corpus.train, **settings)
            fold = run_training(corpus, fold_recipe, Path(temp_path) / "fold")["test"]
        scores[test_indices], predictions[test_indices] = fold.scores, fold.predictions
    return Evaluation(texts, scores, predictions)
