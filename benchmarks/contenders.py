"""The ways to score texts that the speed benchmark compares.

Each takes a model's directory, and returns a function from texts and a batch size to labels.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoTokenizer, pipeline

import emoprobe
from emoprobe.backends.pytorch import get_fastest_dtype

# Both engines report their use over the network unless stopped.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None

Scorer = Callable[..., list[str]]
DEFAULT_BATCH_SIZES, TUNED_BATCH_SIZES = (
    (None,),
    (8, 32),
)  # batch sizes, of which the fastest counts


def load_emoprobe(directory: Path) -> Scorer:
    """By the bundled model's name, as users load it."""
    pipe = emoprobe.load(directory.name, device="cpu")

    def score(texts: list[str], batch_size: int | None) -> list[str]:
        results = pipe(texts, batch_size=batch_size)
        return [max(r["scores"], key=r["scores"].get) if r["scores"] else "" for r in results]

    return score


def load_stock_pipeline(directory: Path, **options: object) -> Scorer:
    pipe = pipeline("text-classification", directory, device="cpu", **options)
    return lambda texts, batch_size: [r["label"] for r in pipe(texts, batch_size=batch_size)]


def load_tuned_stock_pipeline(directory: Path) -> Scorer:
    score = load_stock_pipeline(directory, dtype=get_fastest_dtype(torch.device("cpu")))
    return _sort_by_length(AutoTokenizer.from_pretrained(directory), score)


def load_onnx_runtime(directory: Path, file: str) -> Scorer:
    import onnxruntime

    session = onnxruntime.InferenceSession(directory / file, providers=["CPUExecutionProvider"])
    return _wrap_engine(directory, lambda inputs: session.run(["logits"], inputs)[0])


def load_openvino(directory: Path) -> Scorer:
    import openvino

    model = openvino.Core().compile_model(directory / "model.onnx", "CPU")
    return _wrap_engine(directory, lambda inputs: model(inputs)["logits"])


def quantize_model(directory: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(directory / "model.onnx")
    del model.graph.value_info[:]  # the quantiser infers the shapes again, and fails on these
    # Without VNNI instructions, full-range int8 products overflow.
    has_vnni = any("vnni" in name and has for name, has in torch.cpu.get_capabilities().items())
    quantize_dynamic(model, directory / "int8.onnx", per_channel=True, reduce_range=not has_vnni)


def _wrap_engine(directory: Path, logits: Callable[[dict], np.ndarray]) -> Scorer:
    tokenizer = AutoTokenizer.from_pretrained(directory)
    names = AutoConfig.from_pretrained(directory).id2label

    def score(texts: list[str], batch_size: int) -> list[str]:
        labels = []
        for start in range(0, len(texts), batch_size):
            batch = tokenizer(texts[start : start + batch_size], padding=True, return_tensors="np")
            inputs = {name: batch[name] for name in ("input_ids", "attention_mask")}
            labels += [names[i] for i in logits(inputs).argmax(axis=1).tolist()]
        return labels

    return _sort_by_length(tokenizer, score)


def _sort_by_length(tokenizer, score: Scorer) -> Scorer:
    def score_sorted(texts: list[str], batch_size: int) -> list[str]:
        order = np.argsort(list(map(len, tokenizer(texts)["input_ids"])), kind="stable")
        return np.array(score([texts[i] for i in order], batch_size))[np.argsort(order)].tolist()

    return score_sorted


# By name: model directory, loader and batch sizes. The fp32 reference is ONNX Runtime.
CONTENDERS: dict[str, tuple[str, Callable[[Path], Scorer], tuple[int | None, ...]]] = {
    "emoprobe, emotion": ("emotion", load_emoprobe, DEFAULT_BATCH_SIZES),
    "stock pipeline, hand-tuned": ("emotion", load_tuned_stock_pipeline, TUNED_BATCH_SIZES),
    "ONNX Runtime fp32": (
        "emotion",
        partial(load_onnx_runtime, file="model.onnx"),
        TUNED_BATCH_SIZES,
    ),
    "ONNX Runtime int8": (
        "emotion",
        partial(load_onnx_runtime, file="int8.onnx"),
        TUNED_BATCH_SIZES,
    ),
    "OpenVINO": ("emotion", load_openvino, TUNED_BATCH_SIZES),
    "emoprobe, emotion-small": ("emotion-small", load_emoprobe, DEFAULT_BATCH_SIZES),
    "ONNX Runtime int8, BERT-base": (
        "bert",
        partial(load_onnx_runtime, file="int8.onnx"),
        TUNED_BATCH_SIZES,
    ),
}
