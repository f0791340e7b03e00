"""ONNX Runtime has almost no CPU kernels for bfloat16, so such a graph is run in float."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from torchcdk.builder.engines.onnxruntime.rewrites.scope import graphs


def widen(outermost: onnx.GraphProto) -> bool:
    """Says whether there was any bfloat16."""
    found = False
    for graph in graphs(outermost):
        attributes = [each for node in graph.node for each in node.attribute]
        for tensor in (*graph.initializer, *(each.t for each in attributes)):
            if tensor.data_type == TensorProto.BFLOAT16:
                values = numpy_helper.to_array(tensor).astype(np.float32)
                tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
                found = True
        for each in attributes:
            if each.name in ("to", "dtype") and each.i == TensorProto.BFLOAT16:
                each.i, found = TensorProto.FLOAT, True
        for value in (*graph.input, *graph.output, *graph.value_info):
            if value.type.tensor_type.elem_type == TensorProto.BFLOAT16:
                value.type.tensor_type.elem_type, found = TensorProto.FLOAT, True
    return found
