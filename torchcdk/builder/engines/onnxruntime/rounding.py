"""Rounds int8 weights against the calibration data, as GPTQ does, and corrects the biases.

Each weight's rounding error is made up for by the weights that are still to be rounded, as far as
their inputs go together with its own. The scales stay as the quantizer chose them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from torchcdk.builder.engines.onnxruntime.inner_values import inner_values
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute
from torchcdk.reference.tensors import Tensors

_LARGEST = 64  # with `reduce_range`
_WIDEST = 8192  # inputs to one output; the work grows with the cube of this
_ROWS_PER_INPUT = 8
_FEWEST_ROWS = 4096
_DAMPING = 0.01
_BLOCK = 128


@dataclass
class WatchedLayer:
    """A convolution or a linear layer, and the moments of the inputs that each output sums."""

    node: onnx.NodeProto
    weights: Tensor
    """[groups, outputs, inputs]"""
    kernel: Sequence[int]
    count: int = 0
    sums: Tensor | float = 0
    products: Tensor | float = 0

    def see(self, inputs: Tensor, share: int) -> None:
        groups, _, width = self.weights.shape
        rows = (self._patches(inputs) if self.kernel else inputs).reshape(-1, groups, width)
        chosen = torch.randperm(len(rows), generator=torch.Generator().manual_seed(self.count))
        rows = rows[chosen[: max(_ROWS_PER_INPUT * width, _FEWEST_ROWS) // share + 1]]
        rows = rows.transpose(0, 1)
        self.count += rows.shape[1]
        self.sums += rows.sum(1)
        self.products += rows.mT @ rows

    def _patches(self, images: Tensor) -> Tensor:
        top, left, bottom, right = attribute(self.node, "pads", [0] * 4)
        return functional.unfold(
            functional.pad(images, (left, right, top, bottom)),
            tuple(self.kernel),
            dilation=attribute(self.node, "dilations", 1),
            stride=attribute(self.node, "strides", 1),
        ).mT


def watch_layers(model: onnx.ModelProto, samples: Sequence[Tensors]) -> dict[str, WatchedLayer]:
    """By the name of their float weights, which nothing else may read."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    reads = [name for node in model.graph.node for name in node.input]
    layers = {}
    for node in model.graph.node:
        tensor = tensors.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        if not tensor or tensor.data_type != tensor.FLOAT or reads.count(tensor.name) > 1:
            continue
        values = torch.tensor(numpy_helper.to_array(tensor))
        if values.dim() == (4 if node.op_type == "Conv" else 2) and node.input[0] not in tensors:
            layer = WatchedLayer(node, _as_rows(node, values), values.shape[2:])
            if layer.weights.shape[2] <= _WIDEST:
                layers[tensor.name] = layer
    names = list(dict.fromkeys(layer.node.input[0] for layer in layers.values()))
    for values_of in inner_values(model, names, samples):
        for layer in layers.values():
            layer.see(values_of[layer.node.input[0]], len(samples))
    return layers


def round_again(quantized: onnx.ModelProto, layers: dict[str, WatchedLayer]) -> None:
    """Replaces the nearest rounding of those layers, in a graph from ONNX Runtime's quantizer."""
    tensors = {tensor.name: tensor for tensor in quantized.graph.initializer}
    reads = [name for node in quantized.graph.node for name in node.input]

    def read(name: str) -> Tensor:
        return torch.tensor(numpy_helper.to_array(tensors[name]))

    def write(name: str, values: Tensor) -> None:
        old = numpy_helper.to_array(tensors[name])
        new: np.ndarray = values.numpy().astype(old.dtype).reshape(old.shape)
        tensors[name].CopyFrom(numpy_helper.from_array(new, name))

    for name, layer in layers.items():
        if f"{name}_quantized" not in tensors or read(f"{name}_zero_point").any():
            continue
        scales = read(f"{name}_scale").reshape(*layer.weights.shape[:2], 1)
        mean = torch.as_tensor(layer.sums) / layer.count
        moments = torch.as_tensor(layer.products) / layer.count
        # What the inputs have in common goes into the bias, where there is one of its own.
        bias = "".join(layer.node.input[2:])
        has_bias = reads.count(f"{bias}_quantized") == 1
        if has_bias:
            moments -= mean[:, :, None] * mean[:, None]
        if (steps := _rounded(layer.weights / scales, moments, layer.count)) is None:
            continue
        write(f"{name}_quantized", steps if layer.kernel else steps[0].T)
        if has_bias:
            shift = ((layer.weights - steps * scales) @ mean[:, :, None]).flatten().double()
            shift /= read(f"{bias}_quantized_scale")
            limit = torch.iinfo(torch.int32).max
            write(
                f"{bias}_quantized",
                (read(f"{bias}_quantized") + shift.round()).clamp(-limit, limit),
            )


def _as_rows(node: onnx.NodeProto, weights: Tensor) -> Tensor:
    if node.op_type == "MatMul":
        return weights.T[None]
    groups = attribute(node, "group", 1)
    return weights.reshape(groups, len(weights) // groups, -1)


def _rounded(weights: Tensor, moments: Tensor, count: int) -> Tensor | None:
    """Whole numbers near `weights`. None if the moments cannot be inverted."""
    width = weights.shape[2]
    variances = moments.diagonal(dim1=1, dim2=2)
    # Few rows make inputs seem to go together that do not, so those links are trusted less.
    variances += variances * width / count / 4 + _DAMPING * variances.mean(1, keepdim=True) + 1e-12
    # With moments = R Rᵀ and R upper triangular, each column takes on the errors of those before.
    lower, failed = torch.linalg.cholesky_ex(moments.flip(1, 2))
    if failed.any() or not lower.isfinite().all():
        return None
    upper = lower.flip(1, 2)
    upper /= upper.diagonal(dim1=1, dim2=2).clone()[:, None]
    wanted, steps = weights.mT.contiguous(), torch.empty_like(weights.mT).contiguous()
    for start in range(0, width, _BLOCK):
        block = slice(start, start + _BLOCK)
        aims = wanted[:, block] + upper[:, :start, block].mT @ (wanted - steps)[:, :start]
        for offset in range(aims.shape[1]):
            at = start + offset
            steps[:, at] = aims[:, offset].round().clamp(-_LARGEST, _LARGEST)
            aims.addcmul_(upper[:, at, block, None], (wanted[:, at] - steps[:, at])[:, None])
    return steps.mT
