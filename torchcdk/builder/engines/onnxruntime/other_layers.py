"""int8 for the layers that the kernels lack: LSTMs, and convolutions on three axes."""

import logging
import tempfile
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from torchcdk.builder.engines.onnxruntime.convert import quiet
from torchcdk.builder.engines.onnxruntime.lowering.packing import PACKINGS

_SCALES_BY_AXIS = 13  # from this opset on


def round_other_layers(model: onnx.ModelProto) -> set[str]:
    """Works in place, and gives the kinds of layer that it changed."""
    changed = {"Conv": _store_volumes(model), "LSTM": _quantize_lstms(model)}
    return {kind for kind, is_changed in changed.items() if is_changed}


def _store_volumes(model: onnx.ModelProto) -> bool:
    """They are only stored in 8 bits, and run in float."""
    graph = model.graph
    if any(not one.domain and one.version < _SCALES_BY_AXIS for one in model.opset_import):
        return False
    read = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    read -= {value.name for value in graph.input}
    volumes = [
        tensor
        for tensor in graph.initializer
        if tensor.name in read and len(tensor.dims) == 5 and tensor.data_type == tensor.FLOAT
    ]
    for tensor in volumes:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        values, steps = PACKINGS["int8"].table(weights.reshape(len(weights), -1))
        parts = [f"{name}/values", f"{name}/steps"]
        tensor.CopyFrom(numpy_helper.from_array(values.reshape(weights.shape), parts[0]))
        graph.initializer.append(numpy_helper.from_array(steps[:, 0], parts[1]))
        graph.node.insert(0, helper.make_node("DequantizeLinear", parts, [name], axis=0))
    return bool(volumes)


def _quantize_lstms(model: onnx.ModelProto) -> bool:
    """With ONNX Runtime's own kernel. AVX2's 8-bit multiply-add saturates past 7-bit weights."""
    if all(node.op_type != "LSTM" for node in model.graph.node):
        return False
    from onnxruntime import quantization  # slow to import

    logging.disable(logging.WARNING)
    try:
        with quiet(), tempfile.TemporaryDirectory() as folder:
            quantization.quantize_dynamic(
                model,
                target := Path(folder) / "model.onnx",
                op_types_to_quantize=["LSTM"],
                per_channel=True,
                reduce_range=True,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
            model.CopyFrom(onnx.load(target))
    finally:
        logging.disable(logging.NOTSET)
    return any(node.op_type == "DynamicQuantizeLSTM" for node in model.graph.node)
