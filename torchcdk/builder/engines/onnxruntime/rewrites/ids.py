"""Negative ids in a user's own graph, which ONNX counts from the table's end and PyTorch refuses.

The graph no longer says whether a Gather was an embedding or `x[i]`, which may count from the end
on purpose. So an index is an id only if it looks up an embedding's weights, or if the request
alone can have made it negative and the graph shows no sign of expecting that.
"""

import re

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach, Scope

NEGATIVE = "an id is negative"

_EMBEDDING = re.compile(r"weight|embed", re.IGNORECASE)
_OF_THE_FIRST = {
    *("Cast", "Expand", "Flatten", "Floor", "Gather", "GatherElements", "Identity", "Reshape"),
    *("Round", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
_OF_ALL = {"Add", "Clip", "Concat", "Div", "Max", "Min", "Mul", "Range"}


def _gather(node: NodeProto, draft: Draft) -> Results:
    scope, (table, ids) = draft.scope, node.input
    if scope.reaches(Reach.DATA, table) or not scope.reaches(Reach.DATA, ids):
        return None
    if _EMBEDDING.search(table) or _is_sent(scope, ids):
        return draft.again(table, _checked(draft, ids))
    return None


def _along_an_axis(node: NodeProto, draft: Draft) -> Results:
    """PyTorch's `gather` and `scatter` never count from the end."""
    values, ids = node.input[:2]
    return draft.again(values, _checked(draft, ids)) if _is_sent(draft.scope, ids) else None


def _one_hot(node: NodeProto, draft: Draft) -> Results:
    ids = node.input[0]
    return draft.again(_checked(draft, ids)) if _is_sent(draft.scope, ids) else None


def _checked(draft: Draft, ids: str) -> str:
    wide = draft.cast(ids, TensorProto.INT64)
    return draft.unless(draft.op("Less", wide, draft.long(0)), NEGATIVE, wide)


def _is_sent(scope: Scope, ids: str) -> bool:
    """Whether these are a request's own numbers, with nothing taken off them."""
    waiting, seen = [ids], {""}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if (values := scope.constant(name)) is not None:
            if (values < 0).any():
                return False
            continue
        if any(_tests_the_sign(scope, reader) for reader in scope.readers[name]):
            return False
        maker = scope.maker(name)
        if maker is None or maker.op_type in ("Shape", "Size"):
            continue
        if maker.op_type in _OF_THE_FIRST:
            waiting.append(maker.input[0])
        elif maker.op_type in (*_OF_ALL, "Where"):
            waiting += maker.input[maker.op_type == "Where" :]
        else:
            return False
    return scope.reaches(Reach.DATA, ids)


def _tests_the_sign(scope: Scope, node: NodeProto) -> bool:
    """As a model does that pads with -1, and masks what that looks up."""
    if node.op_type not in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"):
        return False
    bound = scope.constant(node.input[1])
    if bound is None:
        return False
    return bool((bound <= 0 if node.op_type in ("Less", "GreaterOrEqual") else bound < 0).all())


RULES: dict[str, Rule] = {
    "Gather": _gather,
    "GatherElements": _along_an_axis,
    "ScatterElements": _along_an_axis,
    "OneHot": _one_hot,
}
