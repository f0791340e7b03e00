"""Sums of millions of floats, which the kernels add one by one, and so lose up to 1% of.

Only a request itself is that long: a whole photo, or a recording. What has passed through a layer
is left alone, since it is summed over far fewer values and on every model's hot path.
"""

from math import inf, prod

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach, Scope, attribute

_LONG = 1 << 16


def _in_double(node: NodeProto, draft: Draft) -> Results:
    scope, values = draft.scope, node.input[0]
    is_raw = scope.reaches(Reach.SCALE, values) and not scope.reaches(Reach.LAYER, values)
    if draft.type != TensorProto.FLOAT or not is_raw or 0 < _count(node, scope) <= _LONG:
        return None
    rough = draft.again()
    exact = draft.cast(draft.again(draft.cast(values, TensorProto.DOUBLE)))
    # A sum that overflows does so in PyTorch too.
    return draft.op("Where", draft.op("Less", draft.op("Abs", rough), inf), exact, rough)


def _count(node: NodeProto, scope: Scope) -> int:
    """Of the values in each sum, or 0 if it is unknown."""
    shape = scope.shape(node.input[0])
    axes = scope.constant(node.input[1]) if any(node.input[1:]) else attribute(node, "axes", ())
    if not shape or axes is None:
        return 0
    return prod([shape[axis] for axis in axes] or shape)


RULES: dict[str, Rule] = {"ReduceMean": _in_double, "ReduceSum": _in_double}
