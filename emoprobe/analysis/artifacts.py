"""The inputs of the analyses: computed once from a model, and saved in its directory."""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from emoprobe.analysis.norms import DIMENSIONS
from emoprobe.backends.base import Arrays, get_probing_layers
from emoprobe.data.corpus import Corpus
from emoprobe.data.labels import LabelledTexts
from emoprobe.errors import UserError
from emoprobe.tasks import LabelSet, get_encoder_config, parse_model_spec
from emoprobe.text.normalization import compute_duplicate_key
from emoprobe.utils.partitions import MAX_PARTITIONS, MIN_TEXTS_PER_VECTOR, compute_partition_means

MAX_REGRESSION_TEXTS = 20_000


@dataclass(frozen=True)
class AnalysisArtifacts:
    """One run's predictions and embeddings on the validation split. Contains no text.

    Attributes:
        predictions: One row per text and gold label. The columns are `gold`, the prediction of each
            layer's regression from `layer0` (the encoder output) on, and for a single-label model
            `answer`, its own prediction.
        embeddings: Up to eight rows per label, each from at least `MIN_TEXTS_PER_VECTOR` texts.
            Their mean is the label's embedding, and resampling them approximates resampling the
            texts.
        about: Model, data and version metadata, for the methods paragraph.
        readouts: Mean pleasure, arousal and dominance per label, if the model has those readouts.
        has_text_order: False if `predictions` was expanded from the counts that a push uploads, so
            that its rows do not align with another run's.
    """

    predictions: pd.DataFrame
    embeddings: pd.DataFrame
    about: dict[str, Any]
    readouts: pd.DataFrame | None = None
    has_text_order: bool = True

    def get_layer_predictions(self) -> list[pd.Series]:
        """Select the regression predictions.

        Returns:
            One column per layer, in order of depth.
        """
        return [column for _, column in self.predictions.filter(regex=r"^layer\d+$").items()]

    def save(self, directory: Path) -> None:
        """Write the artifacts, with labels stored as indices so that CSV parsing cannot alter them.

        Args:
            directory: Output directory, created if missing.
        """
        labels = sorted({*self.predictions.to_numpy().ravel(), *self.embeddings.index})
        number = {label: i for i, label in enumerate(labels)}
        directory.mkdir(parents=True, exist_ok=True)
        self.predictions.map(number.__getitem__).to_csv(directory / "predictions.csv", index=False)
        embeddings = self.embeddings.rename(index=number).rename_axis("label")
        embeddings.to_csv(directory / "embeddings.csv", float_format="%.4g")
        if self.readouts is not None:
            readouts = self.readouts.rename(index=number).rename_axis("label")
            readouts.to_csv(directory / "readouts.csv", float_format="%.4g")
        about = json.dumps({"labels": labels, **self.about}, indent=2)
        (directory / "about.json").write_text(about + "\n")

    @classmethod
    def load(cls, directory: Path) -> "AnalysisArtifacts":
        """Read saved artifacts.

        Args:
            directory: A directory that `save` wrote.

        Returns:
            The artifacts.

        Raises:
            UserError: If a file is missing or malformed.
        """
        try:
            about = json.loads((directory / "about.json").read_text())
            label = dict(enumerate(about.pop("labels")))
            has_text_order = not (directory / "prediction_counts.csv").exists()
            if has_text_order:
                predictions = pd.read_csv(directory / "predictions.csv")
            else:
                counts = pd.read_csv(directory / "prediction_counts.csv")
                rows = counts.index.repeat(counts.pop("count"))
                predictions = counts.loc[rows].reset_index(drop=True)
            predictions = predictions.map(label.__getitem__)
            embeddings = pd.read_csv(directory / "embeddings.csv", index_col=0).rename(index=label)
            readouts = None
            if (directory / "readouts.csv").exists():
                readouts = pd.read_csv(directory / "readouts.csv", index_col=0).rename(index=label)
        except (OSError, ValueError, KeyError) as error:
            raise UserError(
                f"{directory} holds no usable analysis inputs ({error}). "
                "For a probing model, give its corpus with --train and --valid."
            ) from error
        return cls(predictions, embeddings, about, readouts, has_text_order)


def describe_model(config: Any, corpus: Corpus) -> dict[str, Any]:
    """Collect the metadata that does not depend on how the model was trained.

    Args:
        config: The model's config.
        corpus: Training, validation and test texts.

    Returns:
        The `about` of `AnalysisArtifacts`.
    """
    shape = {
        name: getattr(config, name) for name in ("num_heads", "widths") if hasattr(config, name)
    }
    return {
        "recipe": None,
        "encoder": None,
        "architecture": get_encoder_config(config).model_type,
        "data": corpus.name,
        "texts": {split: len(texts) for split, texts in corpus.get_splits().items()},
        "settings": shape,
        "versions": {name: version(name) for name in ("emoprobe", "transformers", "torch")},
    }


def compute_artifacts(
    config: Any,
    label_set: LabelSet,
    embed: Callable[[list[str]], Arrays],
    corpus: Corpus,
    about: dict[str, Any],
    valid_arrays: Arrays | None = None,
) -> AnalysisArtifacts:
    """Fit a regression per layer, and average the validation embeddings per label.

    A label with under `MIN_TEXTS_PER_VECTOR` distinct validation texts also uses its training
    texts. With too few of both, it has no embedding, and is listed in `unvalidated_labels`.

    Args:
        config: The model's config.
        label_set: The label set.
        embed: Maps texts to arrays, embeddings included.
        corpus: Training, validation and test texts.
        about: Metadata to store.
        valid_arrays: Precomputed output of `embed` on the validation texts.

    Returns:
        The artifacts.
    """
    train = corpus.train
    if len(train) > MAX_REGRESSION_TEXTS:
        train = train.select(
            np.random.default_rng(0).permutation(len(train))[:MAX_REGRESSION_TEXTS]
        )
    train_arrays, valid = embed(train.texts), valid_arrays or embed(corpus.valid.texts)
    (train_rows, train_gold), (rows, gold) = _explode_labels(train), _explode_labels(corpus.valid)

    columns = {"gold": gold}
    for depth, (train_vectors, valid_vectors) in enumerate(
        zip(_list_layer_vectors(train_arrays), _list_layer_vectors(valid), strict=True)
    ):
        columns[f"layer{depth}"] = _fit_predict_regression(
            train_vectors[train_rows], train_gold, valid_vectors[rows]
        )
    if not corpus.valid.multi_label:
        columns["answer"] = np.array(label_set.labels)[label_set.get_logits(valid).argmax(axis=1)]

    partitions = _partition_labels(corpus.valid, train)
    about = about | {
        "unvalidated_labels": sorted(set(train.label_names) - set(partitions)),
        "min_texts_per_vector": MIN_TEXTS_PER_VECTOR,
    }
    spec, splits, readouts = parse_model_spec(config), (valid, train_arrays), None
    embeddings = _average_partitions(np.concatenate([each["g"] for each in splits]), partitions)
    if set(DIMENSIONS) <= set(spec.readout_names):
        values = pd.concat(pd.DataFrame(spec.compute_readouts(each)) for each in splits)
        means = _average_partitions(values[DIMENSIONS].to_numpy(), partitions)
        readouts = means.groupby(level=0).mean().set_axis(DIMENSIONS, axis=1)
    return AnalysisArtifacts(pd.DataFrame(columns), embeddings, about, readouts)


def _list_layer_vectors(arrays: Arrays) -> list[np.ndarray]:
    return [arrays["e0"], *get_probing_layers(arrays)]


def _explode_labels(texts: LabelledTexts) -> tuple[list[int], np.ndarray]:
    """Return the row index and the label of each (text, label) pair."""
    rows = [row for row, labels in enumerate(texts.labels) for _ in labels]
    return rows, np.array([label for labels in texts.labels for label in labels], dtype=str)


def _fit_predict_regression(
    train_vectors: np.ndarray, labels: np.ndarray, valid_vectors: np.ndarray
) -> np.ndarray:
    if len(set(labels)) == 1 or not len(valid_vectors):
        return np.repeat(labels[:1], len(valid_vectors))
    with warnings.catch_warnings():
        # The paper uses scikit-learn's defaults, which stop at 100 iterations.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression().fit(train_vectors, labels).predict(valid_vectors)


def _partition_labels(valid: LabelledTexts, train: LabelledTexts) -> dict[str, list[np.ndarray]]:
    """Split each label's rows of `valid` + `train` at random, keeping duplicates together."""
    groups: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
    for offset, texts in ((0, valid), (len(valid), train)):
        sufficient = {name for name, rows in groups.items() if len(rows) >= MIN_TEXTS_PER_VECTOR}
        for row, (text, labels) in enumerate(zip(texts.texts, texts.labels, strict=True), offset):
            for label in set(labels) - sufficient:
                groups[label].setdefault(compute_duplicate_key(text), []).append(row)
    rng, partitions = np.random.default_rng(0), {}
    for label in sorted(groups):
        rows = list(groups[label].values())
        rng.shuffle(rows)
        if count := min(len(rows) // MIN_TEXTS_PER_VECTOR, MAX_PARTITIONS):
            partitions[label] = [np.concatenate(rows[start::count]) for start in range(count)]
    return partitions


def _average_partitions(
    vectors: np.ndarray, partitions: dict[str, list[np.ndarray]]
) -> pd.DataFrame:
    means = [
        mean
        for label_rows in partitions.values()
        for mean in compute_partition_means([vectors[rows] for rows in label_rows])
    ]
    index = [label for label, label_rows in partitions.items() for _ in label_rows]
    return pd.DataFrame(means, index, range(vectors.shape[1]), dtype=float)
