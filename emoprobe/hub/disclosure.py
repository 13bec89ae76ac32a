"""Removal of per-text data from the analysis artifacts of a model directory."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd

from emoprobe.hub.loading import ANALYSIS_DIRECTORY
from emoprobe.utils.partitions import MIN_TEXTS_PER_VECTOR, compute_partition_means


def merge_small_partitions(directory: Path) -> None:
    """Rewrite older artifacts in place, so that each vector averages `MIN_TEXTS_PER_VECTOR` texts.

    A label with fewer texts loses its embedding and its readouts. So does every label if
    `predictions.csv`, which gives the text counts, was deleted.

    Args:
        directory: Model directory. Artifacts that already meet the minimum are not changed.
    """
    for about_path in directory.glob(f"{ANALYSIS_DIRECTORY}/**/about.json"):
        about = json.loads(about_path.read_bytes())
        if "min_texts_per_vector" in about:
            continue
        text_counts = pd.Series(0, range(len(about["labels"])))
        if (predictions := about_path.with_name("predictions.csv")).exists():
            text_counts.update(pd.read_csv(predictions)["gold"].value_counts())
        rare_labels = text_counts.index[text_counts < MIN_TEXTS_PER_VECTOR]
        for name in ("embeddings.csv", "readouts.csv"):
            if (path := about_path.with_name(name)).exists():
                table = pd.read_csv(path, index_col=0).drop(rare_labels, errors="ignore")
                _merge_rows(table, text_counts).to_csv(path, float_format="%.4g")
        rare_names = {about["labels"][index] for index in rare_labels}
        about["unvalidated_labels"] = sorted(rare_names | {*about["unvalidated_labels"]})
        about["min_texts_per_vector"] = MIN_TEXTS_PER_VECTOR
        about_path.write_text(json.dumps(about, indent=2) + "\n")


def _merge_rows(table: pd.DataFrame, text_counts: pd.Series) -> pd.DataFrame:
    vectors, index = [], []
    for label, rows in table.groupby(level=0):
        rows_per_partition = math.ceil(MIN_TEXTS_PER_VECTOR / (text_counts[label] // len(rows)))
        partitions = np.array_split(rows.to_numpy(), len(rows) // rows_per_partition)
        vectors += list(compute_partition_means(partitions))
        index += [label] * len(partitions)
    return pd.DataFrame(vectors, pd.Index(index, name=table.index.name), table.columns)


def aggregate_predictions(directory: Path) -> None:
    """Replace each table with a row per validation text by the count of each distinct row.

    Args:
        directory: Model directory, modified in place.
    """
    for path in list(directory.glob(f"{ANALYSIS_DIRECTORY}/**/predictions.csv")):
        counts = pd.read_csv(path).value_counts().sort_index()
        counts.to_csv(path.with_name("prediction_counts.csv"))
        path.unlink()
