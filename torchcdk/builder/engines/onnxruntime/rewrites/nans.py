"""Kernels that drop a NaN or an infinity, and so give a plausible number where PyTorch has none."""

from math import inf, nan

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.integers import sign
from torchcdk.builder.engines.onnxruntime.rewrites.scope import FLOATS, Reach, attribute


def may_get_nan(node: NodeProto, draft: Draft) -> bool:
    return draft.type in FLOATS and draft.scope.reaches(Reach.NAN, node.input[0])


def flags(draft: Draft, value: str) -> str:
    """1 for NaN, and 0 for a number."""
    return draft.cast(draft.op("IsNaN", value), TensorProto.FLOAT)


def nan_where(draft: Draft, flagged: str, value: str) -> str:
    return draft.op("Where", _is_set(draft, flagged), nan, value)


def _is_set(draft: Draft, flagged: str) -> str:
    return draft.op("Greater", flagged, draft.constant(0, TensorProto.FLOAT))


def _reduce(node: NodeProto, draft: Draft) -> Results:
    if not may_get_nan(node, draft):
        return None
    found = draft.like(node, flags(draft, node.input[0]), kind="ReduceMax")[0]
    return nan_where(draft, found, draft.again())


def _position(node: NodeProto, draft: Draft) -> Results:
    """PyTorch gives the first NaN's position, for the smallest as for the largest."""
    if not may_get_nan(node, draft):
        return None
    flagged, axis = flags(draft, node.input[0]), attribute(node, "axis", 0)
    share = draft.mean(flagged, [axis], keep=bool(attribute(node, "keepdims", 1)))
    first = draft.like(node, flagged, kind="ArgMax")[0]
    return draft.op("Where", _is_set(draft, share), first, draft.again())


def _top(node: NodeProto, draft: Draft) -> Results:
    """PyTorch sorts NaN as the largest value."""
    if not may_get_nan(node, draft):
        return None
    value = node.input[0]
    _, positions = draft.like(node, draft.op("Where", draft.op("IsNaN", value), inf, value))
    return draft.op("GatherElements", value, positions, axis=attribute(node, "axis", -1)), positions


def _sign(node: NodeProto, draft: Draft) -> Results:
    return sign(draft, node.input[0]) if may_get_nan(node, draft) else None


def _erf(node: NodeProto, draft: Draft) -> Results:
    if not may_get_nan(node, draft):
        return None
    # GELU multiplies the NaN back in, and must keep the form that the optimiser fuses.
    scaling = draft.scope.maker(node.input[0], "Div", "Mul")
    readers = draft.scope.readers[scaling.input[0]] if scaling else []
    if any(reader.op_type == "Mul" and reader != scaling for reader in readers):
        return None
    return draft.op("Where", draft.op("IsNaN", node.input[0]), nan, draft.again())


def _clip(node: NodeProto, draft: Draft) -> Results:
    """A bound that is left out is taken as the largest finite number, which clips infinity."""
    value, lowest, highest = (*node.input, "", "")[:3]
    if draft.type not in FLOATS or (lowest and highest) or node.attribute:
        return None
    return draft.op("Clip", value, lowest or -inf, highest or inf)


RULES: dict[str, Rule] = {
    "ReduceMax": _reduce,
    "ReduceMin": _reduce,
    "ArgMax": _position,
    "ArgMin": _position,
    "TopK": _top,
    "Sign": _sign,
    "Erf": _erf,
    "Clip": _clip,
}
