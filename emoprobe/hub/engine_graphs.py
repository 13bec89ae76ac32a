"""The engine's graphs: traced from the torch model, and stripped of its weights."""

from typing import Any

import onnx
from onnx import helper

from emoprobe.backends.onnx_runtime import FP32, INT8, Graph
from emoprobe.backends.operators import (
    OPERATOR_DOMAIN,
    build_linear_node,
    declare_weight,
)
from emoprobe.hub.onnx_export import INPUTS, optimize_program, trace_model
from emoprobe.pipelines import EmotionPipeline


def build_graphs(pipe: EmotionPipeline) -> dict[str, Graph]:
    """Export the graph of each precision. They fit any weights that have the model's config.

    Args:
        pipe: Holds the model and its tokenizer.

    Returns:
        The graphs by precision.
    """
    program = trace_model(pipe, embeddings=True)
    graph = program.model.graph
    # As inputs, the weights cannot be folded into constants by the optimizer.
    for name in pipe.model.state_dict():
        if (weight := graph.initializers.pop(f"model.{name}", None)) is not None:
            weight.name, weight.const_value = name, None
            graph.inputs.append(weight)
    optimize_program(program)
    return {precision: _rewrite_graph(program.model_proto, precision) for precision in (FP32, INT8)}


def _rewrite_graph(model: onnx.ModelProto, precision: str) -> Graph:
    graph = model.graph
    shapes = {
        value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
        for value in graph.input[len(INPUTS) :]
    }
    linear_weights = _replace_linear_nodes(graph, shapes, precision)
    used = {name for node in graph.node for name in node.input}
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"} & shapes.keys()
    initializers = [name for name in shapes if name in used - tables]
    quantized = linear_weights if precision == INT8 else []
    for name in initializers:
        graph.initializer.extend(declare_weight(name, shapes[name], name in quantized))
    _keep_elements(graph.input, lambda value: value.name in {*INPUTS, *tables})
    _keep_elements(graph.value_info, lambda value: value.name in used - shapes.keys())
    model.opset_import.append(helper.make_opsetid(OPERATOR_DOMAIN, 1))
    del graph.metadata_props[:]
    return Graph(model.SerializeToString(), initializers, quantized, sorted(tables))


def _replace_linear_nodes(graph: Any, shapes: dict[str, list[int]], precision: str) -> list[str]:
    """Replace each product with a transposed weight, and list those weights.

    These are the layers that read tokens. The head, which reads one vector per text, has other
    operators, and so stays in fp32.
    """
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and len(shapes.get(node.input[0], ())) == 2
    }
    names = []
    for node in graph.node:
        if node.op_type == "MatMul" and (name := transposed.get(node.input[1])):
            node.CopyFrom(
                build_linear_node(node.input[0], name, node.output[0], shapes[name], precision)
            )
            names.append(name)
    unused = transposed.keys() - {name for node in graph.node for name in node.input}
    _keep_elements(graph.node, lambda node: node.output[0] not in unused)
    return list(dict.fromkeys(names))  # ALBERT's layers share their weights


def _keep_elements(elements: Any, predicate: Any) -> None:
    for index in reversed(range(len(elements))):
        if not predicate(elements[index]):
            del elements[index]
