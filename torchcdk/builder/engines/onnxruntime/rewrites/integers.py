"""int64 kernels that lose bits.

Those that pick the larger of two values go wrong past 31 bits, and Pow works in double. The
comparisons and Where are right, so the replacements are made of them.
"""

from functools import reduce

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Operand, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach

_HALF = 2**32
_EXPONENT_BITS = 6  # under a larger exponent, only 0, 1 and -1 have a power that fits


def _wide(node: NodeProto, draft: Draft) -> bool:
    return draft.type == TensorProto.INT64 and draft.scope.reaches(Reach.DATA, *node.input)


def _pick(draft: Draft, comparison: str, first: Operand, second: Operand) -> str:
    return draft.op("Where", draft.op(comparison, first, second), first, second)


def _extreme(node: NodeProto, draft: Draft) -> Results:
    if not _wide(node, draft) or len(node.input) == 1:
        return None
    comparison = "Greater" if node.op_type == "Max" else "Less"
    names: list[str] = list(node.input)
    return reduce(lambda first, second: _pick(draft, comparison, first, second), names)


def _clip(node: NodeProto, draft: Draft) -> Results:
    if not _wide(node, draft) or not any(node.input[1:]):
        return None
    value: str = node.input[0]
    for comparison, bound in zip(("Greater", "Less"), node.input[1:], strict=False):
        if bound:
            value = _pick(draft, comparison, value, bound)
    return value


def _relu(node: NodeProto, draft: Draft) -> Results:
    """There is no kernel at all."""
    return _pick(draft, "Greater", node.input[0], 0) if draft.type == TensorProto.INT64 else None


def sign(draft: Draft, value: str) -> str:
    above, below = (draft.cast(draft.op(kind, value, 0)) for kind in ("Greater", "Less"))
    return draft.op("Sub", above, below)


def _sign(node: NodeProto, draft: Draft) -> Results:
    return sign(draft, node.input[0]) if _wide(node, draft) else None


def _reduce(node: NodeProto, draft: Draft) -> Results:
    """Finds the best upper half, and then the best lower half beside it. A double holds either."""
    if not _wide(node, draft):
        return None
    upper = draft.op("Div", node.input[0], _HALF)
    lower = draft.op("Sub", node.input[0], draft.op("Mul", upper, _HALF))
    upper, lower = (draft.cast(half, TensorProto.DOUBLE) for half in (upper, lower))
    leads = draft.op("Equal", upper, draft.again(upper, keepdims=1))
    worst = draft.constant(-_HALF if node.op_type == "ReduceMax" else _HALF, TensorProto.DOUBLE)
    lower = draft.op("Where", leads, lower, worst)
    upper, lower = (draft.cast(draft.again(half)) for half in (upper, lower))
    return draft.op("Add", draft.op("Mul", upper, _HALF), lower)


def _power(node: NodeProto, draft: Draft) -> Results:
    """By repeated squaring."""
    if not _wide(node, draft) or draft.scope.type(node.input[1]) != TensorProto.INT64:
        return None
    square, rest = node.input
    result = draft.constant(1)
    for _ in range(_EXPONENT_BITS):
        odd = draft.cast(draft.op("Mod", rest, 2), TensorProto.BOOL)
        result = draft.op("Where", odd, draft.op("Mul", result, square), result)
        square, rest = draft.op("Mul", square, square), draft.op("Div", rest, 2)
    beyond = draft.op("Or", draft.op("Less", node.input[1], 0), draft.op("Greater", rest, 0))
    return draft.op("Where", beyond, draft.again(), result)


RULES: dict[str, Rule] = {
    "Max": _extreme,
    "Min": _extreme,
    "Clip": _clip,
    "Relu": _relu,
    "Sign": _sign,
    "ReduceMax": _reduce,
    "ReduceMin": _reduce,
    "Pow": _power,
}
