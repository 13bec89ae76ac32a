"""ONNX export of a probing model."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emoprobe.backends.base import Arrays
from emoprobe.backends.onnx_runtime import import_onnx_runtime
from emoprobe.backends.pytorch import convert_to_arrays, select_tensors
from emoprobe.configuration import ProbingConfig
from emoprobe.errors import UserError
from emoprobe.pipelines import EmotionPipeline

ONNX_FILE = "model.onnx"
INPUTS = ("input_ids", "attention_mask")
TRACED_TEXTS = ["I was glad to see my friend today", "so it was"]
CHECKED_TEXTS = ["today", "after that day at work I felt very happy and so did my friend", "I was"]
TOLERANCE = 1e-3


class _ExportWrapper(nn.Module):
    def __init__(self, model: Any, embeddings: bool) -> None:
        super().__init__()
        self.model, self.embeddings = model, embeddings

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> dict[str, Tensor]:
        output = self.model(input_ids, attention_mask, output_embeddings=self.embeddings)
        return select_tensors(output)


def trace_model(pipe: EmotionPipeline, embeddings: bool) -> Any:
    """Trace a model, for any batch size and length.

    Args:
        pipe: Holds the model and its tokenizer.
        embeddings: Also output `e0`, `layer1`, … and `g`.

    Returns:
        A `torch.onnx.ONNXProgram` that is not optimized yet. A weight NAME of the state dict is
        its initializer `model.NAME`.

    Raises:
        UserError: If the model is not an fp32 probing model, or torch cannot export it.
    """
    if not isinstance(pipe.model.config, ProbingConfig):
        raise UserError("Only a probing model can be exported to ONNX.")
    if pipe.model.dtype != torch.float32:
        raise UserError(f"ONNX export needs fp32 weights, and these are {pipe.model.dtype}.")
    import_onnx_runtime()  # before the exporter can import it with telemetry on
    wrapper, dynamic = _ExportWrapper(pipe.model, embeddings).eval(), torch.export.Dim.DYNAMIC
    inputs = tuple(_encode_texts(pipe, TRACED_TEXTS).values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists torchvision's operators
    with warnings.catch_warnings(action="ignore"):
        try:
            return torch.onnx.export(
                wrapper,
                inputs,
                input_names=INPUTS,
                output_names=list(wrapper(*inputs)),
                dynamic_shapes=[{0: dynamic, 1: dynamic}] * len(INPUTS),
                optimize=False,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise UserError(
                f"torch cannot export this encoder to ONNX: {error.__cause__}"
            ) from error


def optimize_program(program: Any) -> None:
    """Simplify a traced graph, and remove the local source paths that its nodes record.

    Args:
        program: Output of `trace_model`. It is modified.
    """
    program.optimize()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()


@torch.no_grad()
def check_outputs(pipe: EmotionPipeline, run_graph: Callable[[Arrays], Arrays]) -> None:
    """Compare a graph with torch, on a batch of another shape than the traced one.

    Args:
        pipe: Holds the model and its tokenizer.
        run_graph: Maps named inputs to named outputs.

    Raises:
        UserError: If an output differs by more than `TOLERANCE`.
    """
    inputs = _encode_texts(pipe, CHECKED_TEXTS)
    expected = convert_to_arrays(pipe.model(**inputs, output_embeddings=True))
    outputs = run_graph({name: values.cpu().numpy() for name, values in inputs.items()})
    for name, actual in outputs.items():
        if not np.allclose(actual, expected[name], TOLERANCE, TOLERANCE):
            raise UserError(f"The ONNX outputs differ from torch's by more than {TOLERANCE}.")


def save_onnx(pipe: EmotionPipeline, path: Path) -> None:
    """Export the graph with its weights, in standard operators, and verify it against torch.

    Args:
        pipe: Holds the model and its tokenizer.
        path: Path of the file.
    """
    program = trace_model(pipe, embeddings=False)
    optimize_program(program)
    program.save(path, external_data=False)
    session = import_onnx_runtime().InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    check_outputs(pipe, lambda inputs: dict(zip(names, session.run(names, inputs), strict=True)))


def _encode_texts(pipe: EmotionPipeline, texts: list[str]) -> dict[str, Tensor]:
    tokenizer: Any = pipe.tokenizer
    batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    return {name: batch[name].to(pipe.device) for name in INPUTS}
