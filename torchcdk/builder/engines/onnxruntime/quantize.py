"""int8: static for convolutions, dynamic for linear layers and embedding tables.

Weights keep to 7 bits (`reduce_range`). AVX2's 8-bit multiply-add saturates on wider ones, so
without it the answers would depend on which CPU Lambda gives the function.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from torchcdk.builder.engines.onnxruntime.convert import quiet
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute, reads
from torchcdk.builder.engines.onnxruntime.rounding import round_again, watch_layers
from torchcdk.builder.engines.onnxruntime.session import ort_cause
from torchcdk.builder.engines.onnxruntime.smooth import smooth
from torchcdk.builder.study.shipment import Shipment
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import Tensors

# Between two convolutions, these run in int8 too: going to float and back would cost more.
_BETWEEN_CONVOLUTIONS = {"Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"}
_DYNAMIC = ["MatMul", "Gather", "LSTM"]


@dataclass(frozen=True)
class Quantized:
    graph: Path
    dynamic: bool


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Sequence[Tensors], names: Sequence[str]) -> None:
        self._feeds = (
            {name: tensor.numpy() for name, tensor in zip(names, tensors, strict=True)}
            for tensors in samples
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantize(shipment: Shipment, simplified: Path, calibration: Sequence[Tensors]) -> Quantized:
    """Takes a graph whose batch norms are folded, and whose weights are plain constants."""
    static, dynamic = shipment.scratch / "static.onnx", shipment.scratch / "dynamic.onnx"
    model = onnx.load(simplified)
    # The quantizer trips on declared shapes that its own changes have made stale.
    del model.graph.value_info[:]
    _split_gemms(model.graph)
    for index, node in enumerate(model.graph.node):
        # Nodes are chosen by name. The old one stays in it, because it may be an error's message.
        node.name = f"{node.name or node.op_type}_{index}"
    convolutional = _convolutional_nodes(model.graph)
    if convolutional and not shipment.spec.examples:
        raise BuildError(
            "`quantize: int8` needs `examples` for a model with convolutions, to calibrate on. "
            f"List some typical inputs in {shipment.spec.path.name}; a few dozen is good."
        )

    logging.disable(logging.WARNING)
    try:
        with quiet():
            smooth(model, calibration)
            # Made-up values say too little about which inputs go together.
            layers = watch_layers(model, calibration) if shipment.spec.examples else {}
            if convolutional:
                _quantize_static(calibration, model, convolutional, static)
                model = onnx.load(static)
            quantization.quantize_dynamic(
                model,
                dynamic,
                op_types_to_quantize=_DYNAMIC,
                per_channel=True,
                reduce_range=True,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
            model = onnx.load(dynamic)
            round_again(model, layers)
            onnx.save(model, dynamic)
    except Exception as error:
        raise BuildError(
            f"{shipment.source.name} cannot be quantized: {ort_cause(error)}. "
            f"Remove `quantize` from {shipment.spec.path.name}."
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    kinds = {node.op_type for node in model.graph.node}
    scaled_per_call = any(kind.startswith("DynamicQuantize") for kind in kinds)
    if not (convolutional or scaled_per_call or kinds & {"DequantizeLinear", "MatMulInteger"}):
        raise BuildError(
            "The model has no float convolution, linear layer or embedding table that int8 could "
            f"apply to. Remove `quantize` from {shipment.spec.path.name}."
        )
    return Quantized(dynamic, dynamic=scaled_per_call)


def _split_gemms(graph: onnx.GraphProto) -> None:
    """Into MatMul and Add. The quantizer would transpose a weight under its other readers."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type != "Gemm" or node.input[1] not in weights:
            continue
        if attribute(node, "transA") or attribute(node, "alpha", 1) != 1:
            continue
        rows, weight, bias = (*node.input, "")[:3]
        if bias and attribute(node, "beta", 1) != 1:
            continue
        if attribute(node, "transB"):
            values, weight = numpy_helper.to_array(weights[weight]), f"{weight}/transposed"
            if weight not in weights:
                weights[weight] = numpy_helper.from_array(values.T, weight)
                graph.initializer.append(weights[weight])
        result = node.output[0]
        product = f"{result}/product" if bias else result
        node.CopyFrom(helper.make_node("MatMul", [rows, weight], [product]))
        if bias:
            graph.node.insert(index + 1, helper.make_node("Add", [product, bias], [result]))

    needed = {name for node in graph.node for name in reads(node)}
    needed.update(value.name for value in (*graph.input, *graph.output))
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        if tensor.name not in needed:
            del graph.initializer[index]


def _quantize_static(
    calibration: Sequence[Tensors], model: onnx.ModelProto, nodes: list[str], target: Path
) -> None:
    weights = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in weights]
    quantization.quantize_static(
        model,
        target,
        _Examples(calibration, names),
        # QOperator fails on channels whose weights are all but zero. Optimising fuses these nodes.
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=["Conv", *_BETWEEN_CONVOLUTIONS],
        nodes_to_quantize=nodes,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def _convolutional_nodes(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the simple nodes that are fed only by them."""
    weights = {tensor.name for tensor in graph.initializer}
    names: list[str] = []
    made: set[str] = set()
    for node in graph.node:
        fed = {name for name in node.input if name and name not in weights}
        if node.op_type == "Conv" or (node.op_type in _BETWEEN_CONVOLUTIONS and fed <= made):
            names.append(node.name)
            made.update(node.output)
    return names if any(node.op_type == "Conv" for node in graph.node) else []
