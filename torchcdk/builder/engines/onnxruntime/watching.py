"""Follows a request's values through the nodes of an ONNX graph."""

import onnx

from torchcdk.builder.engines.onnxruntime.rewrites.scope import graphs, reads, subgraphs

_BOUNDING = {"Sigmoid", "HardSigmoid", "Softmax", "Reciprocal", "Exp", "Erf", "Clip"}
_LINEAR = {"Gemm", "MatMul", "Conv", "MatMulInteger", "QLinearMatMul", "QLinearConv", "Log"}
_OF_SHAPES = {"Shape", "Size"}
# The exporter writes `squeeze` as a branch on a size.
_HARMLESS_IN_A_BRANCH = {"Squeeze", "Identity", "Constant"}


def _inner_kinds(node: onnx.NodeProto) -> set[str]:
    return {one.op_type for top in subgraphs(node) for graph in graphs(top) for one in graph.node}


def derived_values(graph: onnx.GraphProto) -> list[str] | None:
    """Those that come from the inputs' values and are used. None if a subgraph hides some."""
    derived = {value.name for value in graph.input} - {one.name for one in graph.initializer}
    used: list[str] = []
    for node in graph.node:
        taken = [name for name in reads(node) if name in derived]
        if not taken or node.op_type in _OF_SHAPES:
            continue
        if _inner_kinds(node) - _HARMLESS_IN_A_BRANCH:
            return None
        used += taken
        derived.update(filter(None, node.output))
    return list(dict.fromkeys([*used, *(value.name for value in graph.output)]))


def bounded_outputs(graph: onnx.GraphProto) -> set[str]:
    bounded: set[str] = set()
    for node in graph.node:
        kinds = {node.op_type, *_inner_kinds(node)}
        inherits = node.op_type not in _LINEAR and not bounded.isdisjoint(reads(node))
        # scikit-learn's classifiers are single nodes, which give probabilities.
        is_bounding = kinds & _BOUNDING or node.domain == "ai.onnx.ml"
        if node.op_type not in _OF_SHAPES and (is_bounding or inherits):
            bounded.update(node.output)
    return bounded & {value.name for value in graph.output}
