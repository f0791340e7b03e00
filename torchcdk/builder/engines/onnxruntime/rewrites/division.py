"""Integer division, whose kernels let the CPU's trap end the process."""

import numpy as np
from onnx import NodeProto, TensorProto, helper

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import FLOATS, Reach, attribute

BY_ZERO = "integer division by zero"
OVERFLOW = "integer division overflows"

# Narrower types are divided as int32, where their lowest value is no trouble.
_CAN_OVERFLOW = {TensorProto.INT32, TensorProto.INT64}


def _divide(node: NodeProto, draft: Draft) -> Results:
    if not draft.type or draft.type in FLOATS:
        return None
    dividend, divisor = node.input
    known = draft.scope.constant(divisor)
    if known is None or np.isin(known, (0, -1)).any():
        divisor = _guarded(node, draft)
    from_data = draft.scope.reaches(Reach.DATA, *node.input)
    if attribute(node, "fmod") and draft.type == TensorProto.INT64 and from_data:
        # The kernel goes through double, which holds 53 bits.
        whole = draft.op("Mul", draft.op("Div", dividend, divisor), divisor)
        return draft.op("Sub", dividend, whole)
    return None if divisor == node.input[1] else draft.again(dividend, divisor)


def _guarded(node: NodeProto, draft: Draft) -> str:
    """The divisor, which is given only once it is known to be safe."""
    divisor = draft.cast(node.input[1], TensorProto.INT64)
    divisor = draft.unless(draft.op("Equal", divisor, draft.long(0)), BY_ZERO, divisor)
    if draft.type in _CAN_OVERFLOW and draft.scope.reaches(Reach.DATA, node.input[0]):
        minus_one = draft.op("Equal", divisor, draft.long(-1))
        if node.op_type == "Mod":
            # 1 leaves the same remainder, and cannot trap.
            return draft.cast(draft.op("Where", minus_one, draft.long(1), divisor))
        lowest = np.iinfo(helper.tensor_dtype_to_np_dtype(draft.type)).min
        overflows = draft.op("And", draft.op("Equal", node.input[0], lowest), minus_one)
        divisor = draft.unless(overflows, OVERFLOW, divisor)
    return draft.cast(divisor)


RULES: dict[str, Rule] = {"Div": _divide, "Mod": _divide}
