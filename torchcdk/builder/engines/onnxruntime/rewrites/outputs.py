"""Outputs that are no tensors of numbers, as scikit-learn's exporter and its like write them."""

import onnx
from onnx import TensorProto, helper

from torchcdk.builder.engines.onnxruntime.rewrites.scope import drop_unread
from torchcdk.builder.engines.onnxruntime.session import DTYPES


def unzip(graph: onnx.GraphProto) -> bool:
    """A list of maps from class to score becomes the scores. Says whether there was one."""
    makers = {name: node for node in graph.node for name in node.output}
    found = False
    for value in graph.output:
        last = node = makers.get(value.name)
        while node is not None and node.op_type == "Identity":
            node = makers.get(node.input[0])
        if last is not None and node is not None and node.op_type == "ZipMap":
            last.CopyFrom(helper.make_node("Identity", [node.input[0]], [value.name]))
            value.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
            found = True
    if found:
        _tidy(graph)
    return found


def leave_out_the_rest(graph: onnx.GraphProto) -> dict[int, str]:
    """Gives their names by their positions. A graph that has nothing else is left as it is."""
    others = {n: value.name for n, value in enumerate(graph.output) if not _can_be_passed(value)}
    if len(others) in (0, len(graph.output)):
        return {}
    for position in reversed(others):
        del graph.output[position]
    _tidy(graph)
    return others


def _tidy(graph: onnx.GraphProto) -> None:
    drop_unread(graph)
    for value in [one for one in graph.value_info if one.type.HasField("sequence_type")]:
        graph.value_info.remove(value)


def _can_be_passed(value: onnx.ValueInfoProto) -> bool:
    element = TensorProto.DataType.Name(value.type.tensor_type.elem_type)
    return not value.type.WhichOneof("value") or f"tensor({element.lower()})" in DTYPES
