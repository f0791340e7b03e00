"""Operators for which ONNX Runtime has no kernel in the type that the graph gives them.

Booleans and small integers are widened, which changes nothing. A double is worked out from the
kernels that do exist, or else in float.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import onnx
from onnx import NodeProto, TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as statuses

from torchcdk.builder.engines.onnxruntime.rewrites.doubles import spell_out
from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results
from torchcdk.builder.engines.onnxruntime.rewrites.exponentials import softplus
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach, subgraphs
from torchcdk.builder.engines.onnxruntime.session import threadless_session

_SMALL = (TensorProto.BOOL, TensorProto.UINT8, TensorProto.INT8, TensorProto.INT16)
_OTHER_TYPES: dict[int, tuple[int, ...]] = {
    TensorProto.DOUBLE: (TensorProto.FLOAT,),
    **dict.fromkeys(_SMALL, (TensorProto.INT32, TensorProto.FLOAT)),
}
# These give a number near 1 or less, which rounding their argument moves by no more than a float's.
_SAFE_IN_FLOAT = {"Atan", "Erf"}
_OF_INT8_MODELS = ("Quantize", "Dequantize", "QLinear")


def supply(node: NodeProto, draft: Draft) -> Results:
    types = [draft.scope.type(name) for name in node.input]
    if not _OTHER_TYPES.keys() & {*types} or subgraphs(node):
        return None
    if node.op_type == "Softplus":  # What ONNX Runtime would make of it overflows.
        return softplus(draft, node.input[0])
    if node.op_type.startswith(_OF_INT8_MODELS) or not _lacks_kernel(node, types, draft.opset):
        return None
    if draft.type == TensorProto.DOUBLE and (result := spell_out(node, draft)):
        return result
    for given in _OTHER_TYPES.keys() & {*types}:
        for other in _OTHER_TYPES[given]:
            if results := _in_another_type(node, draft, given, other):
                return results
    return None


def _in_another_type(node: NodeProto, draft: Draft, given: int, other: int) -> Results:
    schema, scope = onnx.defs.get_schema(node.op_type, draft.opset), draft.scope
    spelled = f"tensor({TensorProto.DataType.Name(other).lower()})"

    def may_change(names: Sequence[str], formals: Sequence[Any]) -> list[bool]:
        return [
            scope.type(name) == given and spelled in formals[min(place, len(formals) - 1)].types
            for place, name in enumerate(names)
        ]

    inputs = list(zip(node.input, may_change(node.input, schema.inputs), strict=True))
    types = [other if changes else scope.type(name) for name, changes in inputs]
    if _lacks_kernel(node, types, draft.opset):
        return None
    loses = given == TensorProto.DOUBLE and node.op_type not in _SAFE_IN_FLOAT
    if loses and scope.reaches(Reach.DIGITS, *node.input):
        draft.doubt = (
            f"ONNX Runtime has no {node.op_type} for double, so it is worked out in float, which "
            "keeps only 7 digits of a request's values."
        )
    cast = (draft.cast(name, other) if changes else name for name, changes in inputs)
    results = zip(draft.like(node, *cast), may_change(node.output, schema.outputs), strict=True)
    return [draft.cast(name, given) if changed else name for name, changed in results]


def _lacks_kernel(node: NodeProto, types: Sequence[int], opset: int) -> bool:
    inputs = [f"in{place}" if name else "" for place, name in enumerate(node.input)]
    outputs = [f"out{place}" for place in range(len(node.output))]
    alone = NodeProto(op_type=node.op_type, input=inputs, output=outputs, attribute=node.attribute)
    return _cannot_load(alone.SerializeToString(), tuple(types), opset)


@cache
def _cannot_load(serialized: bytes, types: tuple[int, ...], opset: int) -> bool:
    """ONNX Runtime is asked, since it also makes some operators out of others."""
    node = NodeProto.FromString(serialized)
    inputs = [(name, kind) for name, kind in zip(node.input, types, strict=True) if name]
    graph = helper.make_graph(
        [node],
        "alone",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs],
        [onnx.ValueInfoProto(name=name) for name in node.output],
    )
    opsets = [helper.make_opsetid("", opset)]
    version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    try:
        model = helper.make_model(graph, opset_imports=opsets, ir_version=version)
        threadless_session(model.SerializeToString())
    except Exception as error:
        return isinstance(error, statuses.NotImplemented)
    return False
