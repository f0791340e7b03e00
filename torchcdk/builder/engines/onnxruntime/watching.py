"""Follows a request's values through the nodes of an ONNX graph."""

import onnx

from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute, graphs, reads, subgraphs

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
        is_linear = node.op_type in _LINEAR or node.op_type.endswith("Classifier")
        inherits = not is_linear and not bounded.isdisjoint(reads(node))
        is_bounding = kinds & _BOUNDING or _estimates_probabilities(node)
        if node.op_type not in _OF_SHAPES and (is_bounding or inherits):
            bounded.update(node.output)
    return bounded & {value.name for value in graph.output}


def _estimates_probabilities(node: onnx.NodeProto) -> bool:
    """A linear model, an SVM or boosted trees may give only their margins."""
    if attribute(node, "post_transform", b"NONE") != b"NONE" or attribute(node, "prob_a"):
        return True
    if node.op_type == "TreeEnsembleClassifier":
        return not attribute(node, "base_values")
    return node.op_type in ("TreeEnsembleRegressor", "TreeEnsemble", "Normalizer")
