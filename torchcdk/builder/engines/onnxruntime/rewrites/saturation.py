"""int8 weights that use all 8 bits, which AVX2's multiply-add saturates on and VNNI's does not.

As unsigned bytes they take another kernel, which is slower and right on every CPU.
"""

import numpy as np
import onnx
from onnx import numpy_helper

from torchcdk.builder.engines.onnxruntime.rewrites.scope import Scope, attribute

_SAFE = 64
# The places of the inputs: weights, their zero point, and the activations' zero point.
_PLACES: dict[str, list[tuple[int, int, int | None]]] = {
    "MatMulInteger": [(1, 3, 2)],
    "ConvInteger": [(1, 3, 2)],
    "DynamicQuantizeMatMul": [(1, 3, None)],
    "MatMulIntegerToFloat": [(1, 5, 4)],
    "QLinearMatMul": [(3, 5, 2)],
    "QLinearConv": [(3, 5, 2)],
    "QGemm": [(3, 5, 2)],
    "QAttention": [(1, 7, 6)],
    "DynamicQuantizeLSTM": [(1, 9, None), (2, 11, None)],
    "DequantizeLinear": [(0, 2, None)],
}
WARNING = (
    "The model's int8 weights use all 8 bits, which would overflow on Lambda's CPU, so they run on "
    "a slower kernel. For speed, quantize with `reduce_range=True`, or give the float model with "
    "`quantize: int8`."
)


def make_unsigned(graph: onnx.GraphProto, scope: Scope) -> bool:
    """Whether any weight was changed."""

    def signed(node: onnx.NodeProto, place: int | None) -> np.ndarray | None:
        name = "" if place is None else "".join(node.input[place : place + 1])
        values = _constant(name, scope)
        return values if values is not None and values.dtype == np.int8 else None

    made: dict[str, onnx.TensorProto] = {}
    for node in graph.node:
        is_dequantizer = node.op_type == "DequantizeLinear"
        if is_dequantizer and not _is_multiplied(node.output[0], scope):
            continue
        for place, zero_place, other_place in _PLACES.get(node.op_type, ()):
            weights, zero = signed(node, place), signed(node, zero_place)
            if weights is None or signed(node, other_place) is not None:
                continue
            if weights.min(initial=0) >= -_SAFE and weights.max(initial=0) <= _SAFE:
                continue
            if zero is None and any(node.input[zero_place : zero_place + 1]):
                continue
            if zero is None:
                scale = scope.constant(node.input[1]) if is_dequantizer else None
                zero = np.zeros(() if scale is None else scale.shape, np.int8)
            node.input.extend([""] * (zero_place + 1 - len(node.input)))
            names = f"{node.input[place]}/unsigned", f"{node.output[0]}/zero{place}"
            for at, name, values in zip((place, zero_place), names, (weights, zero), strict=True):
                shifted = np.asarray(values.astype(np.int16) + 128, np.uint8)
                made[name], node.input[at] = numpy_helper.from_array(shifted, name), name
    graph.initializer.extend(made.values())
    return bool(made)


def _is_multiplied(name: str, scope: Scope) -> bool:
    return any(
        node.op_type in ("Conv", "MatMul", "Gemm")
        or (node.op_type == "Transpose" and _is_multiplied(node.output[0], scope))
        for node in scope.readers[name]
    )


def _constant(name: str, scope: Scope) -> np.ndarray | None:
    """Training for int8 leaves float weights, which the graph itself rounds."""
    node = scope.maker(name, "QuantizeLinear")
    if node is None or len(node.input) < 3:
        return scope.constant(name)
    weights, scale, zero = map(scope.constant, node.input)
    if weights is None or scale is None or zero is None or zero.dtype != np.int8 or scale.ndim > 1:
        return None
    shape = [1] * weights.ndim
    if scale.size > 1:
        shape[attribute(node, "axis", 1)] = -1
    steps = np.rint(weights / scale.reshape(shape)) + zero.reshape(shape)
    return np.asarray(steps.clip(-128, 127), np.int8)
