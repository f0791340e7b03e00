"""Norms whose kernels take the variance as E[x²] - E[x]², which cancels far from zero.

Taking the mean off first mends that, and changes no answer. It would cost a text encoder a few
percent, so it is left out where the weights keep the values around zero whatever the request.
"""

import numpy as np
from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import (
    FLOATS,
    LAYER_NORMS,
    Reach,
    Scope,
    attribute,
)

_FAR = 10  # a mean of this many deviations costs two of a float's seven digits

_MIXING = {"MatMul", "Gemm", "MatMulInteger", "MatMulNBits", "FusedMatMul", "DequantizeLinear"}
_KEEPING = {"Identity", "Cast", "Dropout", "Reshape", "Unsqueeze", "Expand", "Slice", "Gather"}


def _stays_near_zero(scope: Scope, name: str) -> bool:
    """Whether the weights alone keep each row's mean within a few deviations of zero."""
    if not scope.centred:
        # In the graph's order, so that a deep model does not recurse deeply.
        for node in scope.graph.node:
            scope.centred[node.output[0]] = _keeps_near_zero(scope, node)
    return _is_near_zero(scope, name)


def _is_near_zero(scope: Scope, name: str) -> bool:
    if (values := scope.constant(name)) is None or scope.type(name) not in FLOATS:
        return scope.centred.get(name, False)
    rows = np.atleast_1d(values).astype(np.float32, copy=False)
    with np.errstate(all="ignore"):
        return bool(rows.size and np.all(np.abs(rows.mean(-1)) <= _FAR * rows.std(-1)))


def _keeps_near_zero(scope: Scope, node: NodeProto) -> bool:
    if scope.reaches(Reach.SCALE, node.output[0]):
        return False
    if node.op_type in _MIXING:
        weights = node.input[1:] if node.op_type in ("MatMul", "Gemm") else ()
        return all(_is_near_zero(scope, name) for name in weights if scope.is_weight(name))
    if node.op_type == "LayerNormalization":
        return all(_is_near_zero(scope, bias) for bias in node.input[2:] if bias)
    if node.op_type in LAYER_NORMS or _mean_taken_off(scope, node):
        return True
    if node.op_type in ("Add", "Sub"):
        return all(_is_near_zero(scope, name) for name in node.input)
    if node.op_type == "Mul":
        return any(scope.centred.get(name, False) for name in node.input)
    return node.op_type in {*_KEEPING, "Div"} and _is_near_zero(scope, node.input[0])


def _mean_taken_off(scope: Scope, node: NodeProto) -> NodeProto | None:
    """The ReduceMean, if this node is x - mean(x)."""
    mean = scope.maker(node.input[1], "ReduceMean") if node.op_type == "Sub" else None
    return mean if mean and mean.input[0] == node.input[0] else None


def _may_be_far(node: NodeProto, draft: Draft) -> bool:
    return draft.type in FLOATS and not _stays_near_zero(draft.scope, node.input[0])


def _centre(draft: Draft, value: str, axes: list[int]) -> str:
    return draft.op("Sub", value, draft.mean(value, axes))


def _layer_norm(node: NodeProto, draft: Draft) -> Results:
    if not _may_be_far(node, draft):
        return None
    if attribute(node, "axis", -1) == -1 and len(node.output) == 1:
        return draft.again(_centre(draft, node.input[0], [-1]))
    rows = draft.op("Flatten", node.input[0], axis=attribute(node, "axis", -1))
    mean = draft.mean(rows, [1])
    centred = draft.op("Reshape", draft.op("Sub", rows, mean), draft.op("Shape", node.input[0]))
    results = draft.like(node, centred)
    if len(results) > 1:
        mean = draft.cast(mean, attribute(node, "stash_type", 1))
        mean = draft.op("Reshape", mean, draft.op("Shape", results[1]))
        results[1] = draft.op("Add", results[1], mean)
    return results


def _spelled_out(node: NodeProto, draft: Draft) -> Results:
    """This is right as it stands, but the optimiser fuses it into that same kernel."""
    scope = draft.scope
    mean = _mean_taken_off(scope, node)
    if mean is None or not attribute(mean, "keepdims", 1) or not _may_be_far(node, draft):
        return None
    deviations = [reader.output[0] for reader in scope.readers[mean.output[0]]]
    if not any(
        use.op_type in ("Pow", "Cast") for name in deviations for use in scope.readers[name]
    ):
        return None
    centred = draft.again()
    return draft.op("Sub", centred, draft.like(mean, centred)[0])


def _group_norm(node: NodeProto, draft: Draft) -> Results:
    if draft.type not in FLOATS:
        return None
    groups = draft.op("Reshape", node.input[0], draft.long([0, attribute(node, "num_groups"), -1]))
    centred = _centre(draft, groups, [2])
    return draft.again(draft.op("Reshape", centred, draft.op("Shape", node.input[0])))


def _mean_variance_norm(node: NodeProto, draft: Draft) -> Results:
    return draft.again(_centre(draft, node.input[0], attribute(node, "axes", [0, 2, 3])))


RULES: dict[str, Rule] = {
    "LayerNormalization": _layer_norm,
    "Sub": _spelled_out,
    "GroupNormalization": _group_norm,
    "MeanVarianceNormalization": _mean_variance_norm,
}
