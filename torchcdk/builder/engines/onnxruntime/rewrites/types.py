"""Works out the type of each value in a graph."""

from contextlib import suppress

import numpy as np
import onnx
from onnx import helper

from torchcdk.builder.engines.onnxruntime.rewrites.scope import LARGEST_SHAPE
from torchcdk.builder.engines.onnxruntime.session import threadless_session

_INITIALIZERS_ARE_CONSTANT = 4  # from this IR version on


def with_types(model: onnx.ModelProto) -> onnx.GraphProto:
    """A copy that has the same nodes, every type that can be inferred, and no weights."""
    graph = model.graph
    light = onnx.GraphProto(
        name="light",
        node=graph.node,
        input=graph.input,
        output=graph.output,
        value_info=graph.value_info,
    )
    declared = {value.name for value in graph.input}
    for tensor in graph.initializer:
        if np.prod(tensor.dims) <= LARGEST_SHAPE:
            light.initializer.append(tensor)
        elif tensor.name not in declared:
            light.input.append(
                helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
    version = max(model.ir_version, _INITIALIZERS_ARE_CONSTANT)
    copy = helper.make_model(light, opset_imports=model.opset_import, ir_version=version)
    typed = onnx.shape_inference.infer_shapes(copy)
    if found := _from_onnxruntime(copy, _untyped(typed.graph)):
        copy.graph.value_info.extend(found)
        typed = onnx.shape_inference.infer_shapes(copy)
    return typed.graph


def _untyped(graph: onnx.GraphProto) -> list[str]:
    known = {value.name for value in graph.value_info if value.type.WhichOneof("value")}
    known.update(value.name for value in graph.output)
    return [name for node in graph.node for name in node.output if name and name not in known]


def _from_onnxruntime(model: onnx.ModelProto, names: list[str]) -> list[onnx.ValueInfoProto]:
    """ONNX's own inference stops at ONNX Runtime's operators, as in optimised and int8 files."""
    if not names:
        return []
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    with suppress(Exception):  # The types stay unknown, which is a doubt where it matters.
        return [
            helper.make_tensor_value_info(value.name, _element_type(value.type), None)
            for value in threadless_session(opened.SerializeToString()).get_outputs()[-len(names) :]
            if value.type.startswith("tensor(")
        ]
    return []


def _element_type(name: str) -> int:
    return int(onnx.TensorProto.DataType.Value(name.removeprefix("tensor(").rstrip(")").upper()))
