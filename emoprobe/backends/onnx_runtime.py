"""The ONNX Runtime back end. It joins a graph that has no weights with NumPy arrays."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emoprobe.backends.base import OUTPUT_NAMES, Arrays
from emoprobe.backends.hardware import count_threads, release_free_memory
from emoprobe.tasks import ModelSpec

FP32, INT8 = "fp32", "int8"
BLOCK_SIZE = 32  # consecutive weights, and activations of one token, that share a scale
SCALES_SUFFIX = ":scales"
TOKENS_PER_THREAD = 128  # larger batches have more padding, and leave the processor's cache
_SESSION_LOCK = threading.Lock()


@dataclass(frozen=True)
class Graph:
    """An ONNX graph, and the weights that it lacks.

    Attributes:
        content: The serialized model.
        initializers: Weights that the session copies when it is created.
        quantized: Those of `initializers` that the graph takes as output of `quantize_blocks`.
        tables: Embedding tables. They are inputs of each run, so that they are never copied.
    """

    content: bytes
    initializers: list[str]
    quantized: list[str]
    tables: list[str]


def import_onnx_runtime() -> Any:
    """Import ONNX Runtime with its telemetry off.

    Returns:
        The module.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it earlier
    return onnxruntime


def quantize_blocks(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantize a linear layer's weight to the 8-bit layout of `MatMulNBits`.

    Args:
        weight: Shape (out, in).

    Returns:
        uint8 values of shape (out, blocks, `BLOCK_SIZE`) with zero point 128, and their scales.
    """
    if padding := -weight.shape[1] % BLOCK_SIZE:
        weight = np.pad(weight, ((0, 0), (0, padding)))
    blocks = weight.reshape(len(weight), -1, BLOCK_SIZE)
    scales = np.abs(blocks).max(axis=2).clip(min=1e-30) / 127
    return (blocks / scales[..., None] + 128.5).astype(np.uint8), scales


class Session:
    """A graph with its weights, ready to run.

    Args:
        graph: The graph.
        weights: float32 arrays by name. The dict is emptied, to release memory early.
        thread_count: Threads that share one run.
    """

    def __init__(self, graph: Graph, weights: Arrays, thread_count: int) -> None:
        runtime = import_onnx_runtime()
        self._tables = {name: weights[name] for name in graph.tables}
        arrays = {name: weights[name] for name in graph.initializers}
        weights.clear()
        for name in graph.quantized:
            arrays[name], arrays[name + SCALES_SUFFIX] = quantize_blocks(arrays[name])
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = thread_count, 4
        options.enable_mem_pattern = False  # it would keep a plan for each batch shape
        # Between runs, idle threads would otherwise take the cores from tokenization.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        values = list(map(runtime.OrtValue.ortvalue_from_numpy, arrays.values()))
        options.add_external_initializers(list(arrays), values)
        self._session = runtime.InferenceSession(
            graph.content, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._output_names = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        """Run the graph. Several threads may call this at once.

        Args:
            inputs: Arrays by input name.

        Returns:
            Every output by name.
        """
        outputs = self._session.run(self._output_names, inputs | self._tables)
        return dict(zip(self._output_names, outputs, strict=True))


@dataclass
class OnnxBackend:
    """Implements `Backend` on a CPU.

    Attributes:
        spec: See `Backend.spec`.
        name_or_path: See `Backend.name_or_path`.
        graphs: The graph of each precision.
        precision: `FP32` or `INT8`. A call with `half_precision=False` always uses `FP32`.
        read_weights: Returns the model's weights. Called once per precision and process.
        compute_fingerprint: See `Backend.compute_fingerprint`.
    """

    spec: ModelSpec
    name_or_path: str
    graphs: dict[str, Graph]
    precision: str
    read_weights: Callable[[], Arrays]
    compute_fingerprint: Callable[[], str]
    token_budget: int = field(default_factory=lambda: TOKENS_PER_THREAD * max(count_threads(), 2))
    runs_in_background: bool = True
    _sessions: dict[tuple[int, str], Session] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def load_session(self, half_precision: bool) -> Session:
        """Create the session of a precision on first use.

        Args:
            half_precision: False selects `FP32`.

        Returns:
            The session.
        """
        precision = self.precision if half_precision else FP32
        key = os.getpid(), precision  # a session's threads do not survive a fork
        with _SESSION_LOCK:
            if key not in self._sessions:
                graph = self.graphs[precision]
                self._sessions[key] = Session(graph, self.read_weights(), count_threads())
                release_free_memory()  # the arrays that the session has copied
        return self._sessions[key]

    def forward(
        self,
        input_ids: np.ndarray,
        attention_mask: np.ndarray,
        *,
        embeddings: bool,
        half_precision: bool,
    ) -> Arrays:
        """See `Backend.forward`."""
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        outputs = self.load_session(half_precision).run(inputs)
        return {name: each for name, each in outputs.items() if embeddings or name in OUTPUT_NAMES}
