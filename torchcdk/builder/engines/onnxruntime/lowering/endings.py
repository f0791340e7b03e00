"""Fuses into each layer what follows it: a bias, then a residual, then an activation."""

from dataclasses import dataclass, field
from math import inf, isclose
from typing import Any

from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.lowering.editor import (
    Editor,
    attributes_of,
    inputs_of,
    kind_of,
    other_input,
)
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute

_BIAS_INPUTS = {"torchcdk.Product": 3, "torchcdk.Convolution": 3, "torchcdk.Depthwise": 2}


def _activation(name: str, alpha: float = 0, beta: float = 0) -> dict[str, Any]:
    return {"activation": name, "alpha": float(alpha), "beta": float(beta)}


NO_ACTIVATION = _activation("none")


@dataclass
class _Ending:
    layer: NodeProto
    result: str
    bias: str
    residual: str = ""
    activation: dict[str, Any] = field(default_factory=dict)


def fuse_endings(editor: Editor) -> None:
    # Where two layers are added, the later one takes the other as its residual.
    layers = [node for node in reversed(editor.nodes) if kind_of(node) in _BIAS_INPUTS]
    taken: set[str] = set()
    endings = {one.result: one for one in (_ending(editor, layer, taken) for layer in layers)}

    def fuse(node: NodeProto) -> None:
        if ending := endings.get(node.output[0]):
            layer, kind = ending.layer, kind_of(ending.layer)
            inputs = (*layer.input[: _BIAS_INPUTS[kind]], ending.bias, ending.residual)
            editor.add(kind, *inputs, into=node.output, **attributes_of(layer) | ending.activation)

    editor.visit(fuse)


def _ending(editor: Editor, layer: NodeProto, taken: set[str]) -> _Ending:
    ending = _Ending(layer, layer.output[0], inputs_of(layer, _BIAS_INPUTS[kind_of(layer)] + 1)[-1])
    if (add := editor.only_reader(ending.result, "Add")) and not ending.bias:
        name = other_input(add, ending.result)
        values = editor.constant(name)
        if values is not None and values.shape == (attribute(layer, "columns"),):
            ending.bias, ending.result = name, add.output[0]
    if (add := editor.only_reader(ending.result, "Add")) and add.output[0] not in taken:
        taken.add(add.output[0])
        ending.residual, ending.result = other_input(add, ending.result), add.output[0]
    if found := _simple(editor, ending.result) or _gated(editor, ending.result):
        ending.activation, ending.result = found
    return ending


def _simple(editor: Editor, name: str) -> tuple[dict[str, Any], str] | None:
    node = editor.only_reader(name, "Relu", "Clip", "LeakyRelu", "Gelu", "HardSwish")
    if node is None or node.input[0] != name:
        return None
    match node.op_type:
        case "Relu":
            activation = _activation("clip", 0, inf)
        case "LeakyRelu":
            activation = _activation("leaky", attribute(node, "alpha", 0.01))
        case "Gelu":
            is_tanh = attribute(node, "approximate") == b"tanh"
            activation = _activation("gelu_tanh" if is_tanh else "gelu")
        case "HardSwish":
            activation = _activation("hardswish")
        case _:
            _, low, high = inputs_of(node, 3)
            lowest = editor.scalar(low) if low else attribute(node, "min", -inf)
            highest = editor.scalar(high) if high else attribute(node, "max", inf)
            if lowest is None or highest is None:
                return None
            activation = _activation("clip", lowest, highest)
    return activation, node.output[0]


def _gated(editor: Editor, name: str) -> tuple[dict[str, Any], str] | None:
    """x times a sigmoid of x, as SiLU, hard swish and CLIP's GELU are exported."""
    if len(readers := editor.readers(name)) != 2:
        return None
    product, gate = readers  # the later one comes first
    factor: float | None = 1
    if kind_of(gate) == "Mul":
        factor = editor.scalar(other_input(gate, name))
        gate = editor.only_reader(gate.output[0], "Sigmoid") or gate
    if factor is None or editor.only_reader(gate.output[0], "Mul") is not product:
        return None
    if kind_of(gate) == "Sigmoid":
        return _activation("swish", factor), product.output[0]
    slope, offset = attribute(gate, "alpha", 0.2), attribute(gate, "beta", 0.5)
    if kind_of(gate) == "HardSigmoid" and isclose(slope, 1 / 6, rel_tol=1e-6) and offset == 0.5:
        return _activation("hardswish"), product.output[0]
    return None
