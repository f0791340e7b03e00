"""Keeps the channels last from one convolution to the next, through all that allows it.

Each node that is moved also gives its old output, through a Transpose. Those that nothing reads
fall away, so what is left are the borders.
"""

from typing import Any

import numpy as np
from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.lowering.convolutions import pads_its_own_way, window_of
from torchcdk.builder.engines.onnxruntime.lowering.editor import Editor, attributes_of, kind_of
from torchcdk.builder.engines.onnxruntime.lowering.endings import NO_ACTIVATION
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute

_TO_LAST, _TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_ELEMENTWISE = {
    *("Abs", "Add", "Cast", "Clip", "Div", "Elu", "Equal", "Erf", "Exp", "Gelu", "Greater"),
    *("HardSigmoid", "HardSwish", "IsNaN", "LeakyRelu", "Less", "Max", "Min", "Mish", "Mul", "Neg"),
    *("Pow", "PRelu", "Relu", "Sigmoid", "Softplus", "Sqrt", "Sub", "Sum", "Tanh", "Where"),
}


def put_channels_last(editor: Editor) -> None:
    editor.visit(_Layout(editor).move)


class _Layout:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._last: dict[str, str] = {}
        """A value's twin, with its channels last."""
        self._moved: set[str] = set()
        """The values that are made from their twins."""

    def move(self, node: NodeProto) -> None:
        kind = kind_of(node)
        if kind in ("torchcdk.Convolution", "torchcdk.Depthwise"):
            self._again(
                node, kind, self._twin(node.input[0]), *node.input[1:], **attributes_of(node)
            )
        elif not self._moved.intersection(node.input):
            return
        elif kind in _ELEMENTWISE:
            self._elementwise(node)
        elif kind in ("Concat", "Split"):
            count = len(node.input) if kind == "Concat" else 1
            axis = _TO_FIRST[attribute(node, "axis", 0)]
            inputs = (*map(self._twin, node.input[:count]), *node.input[count:])
            self._again(node, kind, *inputs, **attributes_of(node) | {"axis": axis})
        elif node.input[0] in self._moved and self._editor.is_float(node.input[0]):
            self._windowed(node, kind, self._last[node.input[0]])

    def _twin(self, name: str) -> str:
        if name not in self._last:
            if (values := self._editor.constant(name)) is not None:
                whole = values.reshape((1,) * (4 - values.ndim) + values.shape)
                self._last[name] = self._editor.weight(whole.transpose(_TO_LAST))
            else:
                self._last[name] = self._editor.add("Transpose", name, perm=_TO_LAST)
        return self._last[name]

    def _again(self, node: NodeProto, kind: str, *inputs: str, **attributes: Any) -> None:
        twins = [self._editor.fresh() for _ in node.output]
        self._editor.add(kind, *inputs, into=twins, **attributes)
        for name, twin in zip(node.output, twins, strict=True):
            self._editor.add("Transpose", twin, into=[name], perm=_TO_FIRST)
            self._last[name] = twin
            self._moved.add(name)

    def _elementwise(self, node: NodeProto) -> None:
        editor = self._editor
        operands = node.input[:1] if node.op_type == "Clip" else node.input
        shaped = [name for name in operands if name and editor.rank(name) != 0]
        if self._moved.isdisjoint(shaped):
            return
        for name in set(shaped) - self._moved:
            rank = editor.rank(name) or 0
            if rank > 4 or (rank < 4 and editor.constant(name) is None):
                return
        inputs = [self._twin(name) if name in shaped else name for name in node.input]
        self._again(node, node.op_type, *inputs, **attributes_of(node))

    def _windowed(self, node: NodeProto, kind: str, images: str) -> None:
        editor = self._editor
        if kind == "MaxPool" and len(node.output) == 1:
            if not pads_its_own_way(window := window_of(node, attribute(node, "kernel_shape"))):
                self._again(node, "torchcdk.LargestPool", images, **window)
        elif kind == "GlobalAveragePool":
            self._again(node, "torchcdk.MeanPool", images)
        elif kind == "ReduceMean" and self._is_spatial(node):
            if attribute(node, "keepdims", 1):
                self._again(node, "torchcdk.MeanPool", images)
            else:
                editor.add("Flatten", editor.add("torchcdk.MeanPool", images), into=node.output)
        elif kind == "BatchNormalization" and len(node.output) == 1:
            self._batch_norm(node, images)

    def _is_spatial(self, node: NodeProto) -> bool:
        axes = self._editor.axes(node)
        return axes is not None and sorted(axis % 4 for axis in axes) == [2, 3]

    def _batch_norm(self, node: NodeProto, images: str) -> None:
        """One that follows no convolution is a depthwise one, of one tap."""
        found = [self._editor.constant(name) for name in node.input[1:]]
        known = [part.astype(float) for part in found if part is not None and part.ndim == 1]
        if len(known) < len(found):
            return
        gain, bias, mean, variance = known
        gain = gain / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
        weights = (
            self._editor.weight(one.astype(np.float32)) for one in (gain, bias - mean * gain)
        )
        window = window_of(node, [1, 1]) | NO_ACTIVATION
        self._again(node, "torchcdk.Depthwise", images, *weights, **window)
