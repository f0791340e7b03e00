"""Max pooling, whose kernel passes over NaN.

Pooling a mask of the NaNs as well is exact, but it takes a convolutional network out of its fast
layout. A deep classifier needs less. One NaN in its image spreads to all of that image's features,
so it is enough to look at the image once, and to put the NaN back where the convolutions end.
"""

from math import inf, prod

import numpy as np
from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.nans import flags, may_get_nan, nan_where
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach, Scope, attribute

_DEEP = 4  # convolutions
_LAYERS = {
    *("Conv", "BatchNormalization", "MaxPool", "AveragePool", "Pad", "Concat", "Identity"),
    *("Relu", "LeakyRelu", "PRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Add", "Mul"),
}


def _max_pool(node: NodeProto, draft: Draft) -> Results:
    if not may_get_nan(node, draft) or _classifier_image(draft.scope, node):
        return None
    pooled, *positions = draft.like(node)
    found, *nan_positions = draft.like(node, flags(draft, node.input[0]))
    if draft.type == TensorProto.FLOAT:
        # The kernel starts from the lowest finite number, and gives it for a window of -inf.
        empty = draft.op("Equal", pooled, float(np.finfo(np.float32).min))
        pooled = draft.op("Where", empty, -inf, pooled)
    if positions:
        is_nan = draft.cast(found, TensorProto.BOOL)
        positions = [draft.op("Where", is_nan, nan_positions[0], positions[0])]
    return nan_where(draft, found, pooled), *positions


def _restore(node: NodeProto, draft: Draft) -> Results:
    scope = draft.scope
    if not may_get_nan(node, draft) or not (rank := _summary_rank(scope, node)):
        return None
    layers, _ = _above(scope, node)
    pools = (layer for layer in layers if layer.op_type == "MaxPool")
    images = sorted({image for pool in pools if (image := _classifier_image(scope, pool))})
    if not images:
        return None
    summary = draft.again()
    for image in images:
        found = flags(draft, draft.mean(image, [1, 2, 3], keep=False))
        found = draft.op("Reshape", found, draft.long([-1] + [1] * (rank - 1)))
        summary = nan_where(draft, found, summary)
    return summary


def _classifier_image(scope: Scope, pool: NodeProto) -> str | None:
    """The image, if this pool is in a deep network that ends in a summary of each whole image."""
    above, images = _above(scope, pool)
    if [len(scope.shape(image)) for image in images] != [4]:
        return None
    (image,) = images
    dense = any(node.op_type == "Conv" and attribute(node, "group", 1) == 1 for node in above)
    below: dict[str, NodeProto] = {}
    waiting = [pool]
    while waiting:
        node = waiting.pop()
        if node.output[0] in below or _summary_rank(scope, node):
            continue
        if node.op_type not in _LAYERS or len(node.output) > 1 or node.output[0] in scope.outputs:
            return None
        below[node.output[0]] = node
        waiting += (use for use in scope.readers[node.output[0]] if use.op_type != "Shape")
    depth = sum(node.op_type == "Conv" for node in (*above, *below.values()))
    return image if dense and depth >= _DEEP else None


def _above(scope: Scope, node: NodeProto) -> tuple[list[NodeProto], set[str]]:
    """The unbroken run of layers that feeds a node, and the values that feed those."""
    layers: dict[str, NodeProto] = {}
    sources = set()
    waiting = [node.input[0]]
    while waiting:
        name = waiting.pop()
        if name in layers or not scope.reaches(Reach.DATA, name):
            continue
        maker = scope.maker(name, *_LAYERS)
        if maker is None:
            sources.add(name)
        else:
            layers[name] = maker
            waiting += maker.input
    return list(layers.values()), sources


def _summary_rank(scope: Scope, node: NodeProto) -> int:
    """The rank of the result, if one NaN in an image's features spoils all that follows; or 0."""
    if node.op_type == "GlobalAveragePool":
        return 4
    if node.op_type == "ReduceMean":
        axes = scope.constant(node.input[1]) if node.input[1:] else attribute(node, "axes")
        spatial = axes is not None and sorted(axis % 4 for axis in axes) == [2, 3]
        return (4 if attribute(node, "keepdims", 1) else 2) if spatial else 0
    if node.op_type == "Reshape":
        features = prod(scope.shape(node.input[0])[1:])
        flattens = features > 1 and scope.shape(node.output[0])[1:] == [features]
    else:
        flattens = node.op_type == "Flatten" and attribute(node, "axis", 1) == 1
    linear = {use.op_type for use in scope.readers[node.output[0]]} <= {"Gemm", "MatMul"}
    return 2 if flattens and linear and node.output[0] not in scope.outputs else 0


def _global_max_pool(node: NodeProto, draft: Draft) -> Results:
    if not may_get_nan(node, draft):
        return None
    found = draft.again(flags(draft, node.input[0]))
    return nan_where(draft, found, draft.again())


RULES: dict[str, Rule] = {
    "MaxPool": _max_pool,
    "GlobalMaxPool": _global_max_pool,
    **dict.fromkeys(("GlobalAveragePool", "ReduceMean", "Flatten", "Reshape"), _restore),
}
