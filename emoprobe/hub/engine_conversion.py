"""Converting a model for the engine, and measuring whether int8 keeps its results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emoprobe.backends.base import Arrays
from emoprobe.backends.onnx_runtime import FP32, INT8, Session
from emoprobe.errors import UserError
from emoprobe.hub.engine_archive import ARCHIVE_FILE, EngineArchive
from emoprobe.hub.engine_graphs import build_graphs
from emoprobe.hub.engine_model import EngineModel, open_engine_model
from emoprobe.hub.onnx_export import CHECKED_TEXTS, check_outputs
from emoprobe.hub.pytorch_loading import load
from emoprobe.tasks import LabelSet, ModelSpec, parse_model_spec

MIN_FIDELITY_TEXTS = 500
MIN_SAME_LABEL_SHARE, MAX_PROBABILITY_ERROR, MAX_ACCURACY_LOSS = 0.99, 0.03, 0.003


def convert_model(model: EngineModel) -> EngineArchive:
    """Export a model's graphs, and verify the fp32 one and the tokenizer against torch's.

    Args:
        model: The model's files.

    Returns:
        An archive with no fidelity record.

    Raises:
        UserError: If the model cannot be exported, or the engine gives other results.
    """
    # The fused attention exports with extra transposes and checks for NaN.
    options = {"attn_implementation": "eager"}
    pipe = load(model.directory, device="cpu", half_precision=False, model_kwargs=options)
    archive = EngineArchive(model.graph_key, build_graphs(pipe))
    check_outputs(pipe, Session(archive.graphs[FP32], model.read_weights(), thread_count=1).run)
    texts = [*CHECKED_TEXTS, " Naïve,  CAFÉ… 😀"]
    engine, reference = (
        (each.window_size, [encoding.ids for encoding in map(each.tokenizer.encode, texts)])
        for each in map(_remove_padding, (model.build_predictor(archive, FP32), pipe.predictor))
    )
    if engine != reference:
        raise UserError(f"transformers does not tokenize as tokenizer.json in {model.source} does.")
    return archive


def _remove_padding(predictor: Any) -> Any:
    predictor.tokenizer.no_padding()
    return predictor


def prepare_engine(
    directory: str | Path, texts: Sequence[str] = (), labels: Sequence[Sequence[str]] = ()
) -> dict[str, Any] | None:
    """Write `engine.zip` into a model directory, so that even its first use needs no torch.

    Args:
        directory: A local model directory. An existing `engine.zip` is replaced.
        texts: Validation texts to compare int8 with fp32 on. With none, the model stays in fp32.
        labels: The gold labels of each text, from the default label set.

    Returns:
        The output of `compute_fidelity` with the `weights_digest`, or None without `texts`.

    Raises:
        UserError: If the model cannot be converted, or there are too few `texts` or `labels`.
    """
    if len(texts) != len(labels) or 0 < len(texts) < MIN_FIDELITY_TEXTS:
        raise UserError(
            f"texts and labels must have one length, which is 0 or at least {MIN_FIDELITY_TEXTS}, "
            f"got {len(texts)} and {len(labels)}."
        )
    if not Path(directory).is_dir():
        raise UserError(f"directory must be a local model directory, got {str(directory)!r}.")
    model = open_engine_model(Path(directory))
    archive = convert_model(model)
    if len(texts):
        exact, quantized = (
            model.build_predictor(archive, precision).predict_arrays(texts)
            for precision in (FP32, INT8)
        )
        fidelity = compute_fidelity(parse_model_spec(model.config), exact, quantized, labels)
        archive = replace(archive, fidelity=fidelity | {"weights_digest": model.weights_digest})
    archive.save(model.directory / ARCHIVE_FILE)
    return archive.fidelity


def compute_fidelity(
    spec: ModelSpec, exact: Arrays, quantized: Arrays, labels: Sequence[Sequence[str]]
) -> dict[str, Any]:
    """Compare int8 outputs with fp32 outputs.

    Args:
        spec: The model's declared outputs.
        exact: fp32 outputs.
        quantized: int8 outputs for the same texts.
        labels: The gold labels of each text, from the default label set.

    Returns:
        `text_count`; `same_label_share`, the lowest share among the label sets of texts with equal
        labels; `probability_error`, the 99th percentile of each text's largest difference;
        `accuracy_loss`; and `is_faithful`, which is whether all three are within their limits.
    """
    default = spec.get_label_set()
    gold = np.array([[label in own for label in default.labels] for own in labels])
    flags, probabilities, accuracies = [], [], []
    for arrays in (exact, quantized):
        neutral = spec.compute_neutral_probabilities(arrays)[:, None]
        scores = [
            each.compute_probabilities(each.get_logits(arrays)) for each in spec.label_sets.values()
        ]
        predicted = list(map(LabelSet.predict_flags, spec.label_sets.values(), scores))
        accuracies.append((predicted[0] == gold).all(axis=1).mean())
        if default.gate:
            predicted[0] &= neutral <= default.gate.threshold
        flags.append(predicted)
        probabilities.append(np.hstack([neutral, *scores]))
    same_share = min((one == other).all(axis=1).mean() for one, other in zip(*flags, strict=True))
    error = np.quantile(np.abs(probabilities[0] - probabilities[1]).max(axis=1), 0.99)
    loss = round(accuracies[0] - accuracies[1], 9)
    return {
        "text_count": len(gold),
        "same_label_share": float(same_share),
        "probability_error": float(error),
        "accuracy_loss": float(loss),
        "is_faithful": bool(
            same_share >= MIN_SAME_LABEL_SHARE
            and error <= MAX_PROBABILITY_ERROR
            and loss <= MAX_ACCURACY_LOSS
        ),
    }
