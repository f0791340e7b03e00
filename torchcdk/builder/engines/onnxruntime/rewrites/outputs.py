"""Outputs that are no tensors of numbers, as scikit-learn's exporter and its like write them."""

import onnx
from onnx import TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.scope import drop_unread
from torchcdk.builder.engines.onnxruntime.session import DTYPES


def leave_out_the_rest(graph: onnx.GraphProto) -> dict[int, str]:
    """Gives their names by their positions. A graph that has nothing else is left as it is."""
    others = {n: value.name for n, value in enumerate(graph.output) if not _can_be_passed(value)}
    if len(others) in (0, len(graph.output)):
        return {}
    for position in reversed(others):
        del graph.output[position]
    drop_unread(graph)
    for value in [one for one in graph.value_info if one.type.HasField("sequence_type")]:
        graph.value_info.remove(value)
    return others


def _can_be_passed(value: onnx.ValueInfoProto) -> bool:
    element = TensorProto.DataType.Name(value.type.tensor_type.elem_type)
    return not value.type.WhichOneof("value") or f"tensor({element.lower()})" in DTYPES
