"""Evens out a linear layer's input channels before int8, as SmoothQuant does.

A dynamically quantized input has one scale, and a transformer has a few channels that are far
larger than the rest, which would leave the others only a few levels. Dividing such a channel, and
multiplying its weights to match, changes no float answer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from torchcdk.builder.engines.onnxruntime.inner_values import inner_values
from torchcdk.reference.tensors import Tensors

_OUTLIER = 4  # times the median channel's peak; a layer with none so large is left alone


def smooth(model: onnx.ModelProto, samples: Iterable[Tensors]) -> None:
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    layers = _linear_layers(graph, weights)
    for name, peaks in _channel_peaks(model, list(layers), samples).items():
        usual = np.median(peaks)
        if not (0 < _OUTLIER * usual < peaks.max() < np.inf):
            continue
        # The square root shares each outlier equally between the input and the weights.
        factors = np.sqrt(np.maximum(peaks / usual, 1))
        scale, scaled = f"{name}/smoothing", f"{name}/smoothed"
        graph.initializer.append(numpy_helper.from_array(1 / factors, scale))
        for node in layers[name]:
            weight = weights[node.input[1]]
            values = numpy_helper.to_array(weight) * factors[:, None]
            weight.CopyFrom(numpy_helper.from_array(values, weight.name))
            node.input[0] = scaled
        first = next(index for index, node in enumerate(graph.node) if scaled in node.input)
        graph.node.insert(first, onnx.helper.make_node("Mul", [name, scale], [scaled], scale))


def _linear_layers(
    graph: onnx.GraphProto, weights: dict[str, onnx.TensorProto]
) -> dict[str, list[onnx.NodeProto]]:
    """By the name of their input. Only those whose weights nothing else can read."""
    layers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return layers
    readers = Counter(name for node in graph.node for name in node.input)
    readers.update(value.name for value in graph.output)
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is None or readers[weight.name] > 1 or node.input[0] in weights:
            continue
        if len(weight.dims) == 2 and weight.data_type == onnx.TensorProto.FLOAT:
            layers[node.input[0]].append(node)
    return layers


def _channel_peaks(
    model: onnx.ModelProto, names: Sequence[str], samples: Iterable[Tensors]
) -> dict[str, np.ndarray]:
    peaks: dict[str, np.ndarray] = {}
    for values in inner_values(model, names, samples):
        for name, tensor in values.items():
            rows = tensor.abs().reshape(-1, tensor.shape[-1]).numpy()
            peaks[name] = np.maximum(peaks.get(name, 0), rows.max(0, initial=0))
    return peaks
