"""The engine's linear layer in each precision, and its speed on this processor."""

import time

import numpy as np
from onnx import NodeProto, TensorProto, helper

from emoprobe.backends.onnx_runtime import BLOCK_SIZE, FP32, INT8, SCALES_SUFFIX, Graph, Session

OPERATOR_DOMAIN = "com.microsoft"
INT8_ACCURACY_LEVEL = 4  # `MatMulNBits` also quantizes its input, and multiplies in int8
TIMED_WIDTH, TIMED_TOKENS, TIMED_RUNS = 768, 256, 7


def build_linear_node(
    source: str, weight: str, target: str, shape: list[int], precision: str
) -> NodeProto:
    """Build a product with a weight in torch's layout.

    Args:
        source: Name of the input.
        weight: Name of the weight.
        target: Name of the output.
        shape: The weight's (out, in).
        precision: `FP32` or `INT8`.

    Returns:
        The node.
    """
    if precision == FP32:
        inputs = [source, weight]
        return helper.make_node("FusedMatMul", inputs, [target], domain=OPERATOR_DOMAIN, transB=1)
    return helper.make_node(
        "MatMulNBits",
        [source, weight, weight + SCALES_SUFFIX],
        [target],
        domain=OPERATOR_DOMAIN,
        N=shape[0],
        K=shape[1],
        bits=8,
        block_size=BLOCK_SIZE,
        accuracy_level=INT8_ACCURACY_LEVEL,
    )


def declare_weight(name: str, shape: list[int], is_quantized: bool) -> list[TensorProto]:
    """Declare a weight whose values `Session` supplies.

    Args:
        name: Name of the weight.
        shape: Its shape in torch.
        is_quantized: Declare the two outputs of `quantize_blocks` instead.

    Returns:
        Initializers with no data.
    """
    tensors = [(name, TensorProto.FLOAT, shape)]
    if is_quantized:
        blocks = [shape[0], -(-shape[1] // BLOCK_SIZE)]
        tensors = [
            (name, TensorProto.UINT8, [*blocks, BLOCK_SIZE]),
            (name + SCALES_SUFFIX, TensorProto.FLOAT, blocks),
        ]
    external = {
        "data_location": TensorProto.EXTERNAL,
        "external_data": [{"key": "location", "value": "unused"}],
    }
    return [
        TensorProto(name=key, data_type=kind, dims=dimensions, **external)  # type: ignore[arg-type]
        for key, kind, dimensions in tensors
    ]


def measure_int8_speedup() -> float:
    """Time one layer in both precisions. Instruction sets do not tell which is the faster.

    Returns:
        The fastest fp32 run's time divided by the fastest int8 run's.
    """
    sessions = {precision: _create_layer_session(precision) for precision in (FP32, INT8)}
    inputs = {"source": np.ones((TIMED_TOKENS, TIMED_WIDTH), np.float32)}
    seconds = dict.fromkeys(sessions, np.inf)
    for precision in [*sessions] * TIMED_RUNS:  # in turn, so that load affects both equally
        start = time.perf_counter()
        sessions[precision].run(inputs)
        seconds[precision] = min(seconds[precision], time.perf_counter() - start)
    return seconds[FP32] / seconds[INT8]


def _create_layer_session(precision: str) -> Session:
    shape, quantized = [TIMED_WIDTH, TIMED_WIDTH], ["weight"] if precision == INT8 else []
    source, target = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [TIMED_TOKENS, TIMED_WIDTH])
        for name in ("source", "target")
    )
    node = build_linear_node("source", "weight", "target", shape, precision)
    weights = declare_weight("weight", shape, bool(quantized))
    model = helper.make_model(
        helper.make_graph([node], "layer", [source], [target], weights),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(OPERATOR_DOMAIN, 1)],
        ir_version=10,
    )
    graph = Graph(model.SerializeToString(), ["weight"], quantized, [])
    return Session(graph, {"weight": np.ones(shape, np.float32)}, thread_count=1)
