"""Chooses a method for each convolution, and arranges its weights for that."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.lowering.editor import (
    Editor,
    attributes_of,
    inputs_of,
    kind_of,
)
from torchcdk.builder.engines.onnxruntime.lowering.endings import NO_ACTIVATION
from torchcdk.builder.engines.onnxruntime.lowering.packing import PANEL_WIDTH
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute

_FEW_CHANNELS = 16
_MOST_FOR_WINOGRAD = 256 * 256
"""Channels in times channels out. Its weights are 16/9 the size, and wider layers hold most of a
model's weights, but have the smallest images."""
_WINOGRAD = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])


def is_depthwise(node: NodeProto, weights: np.ndarray) -> bool:
    groups = attribute(node, "group", 1)
    return kind_of(node) == "Conv" and groups > 1 and weights.shape[:2] == (groups, 1)


def window_of(node: NodeProto, taps: Sequence[int]) -> dict[str, Any]:
    """The attributes of a window on two axes, none left out. One axis is the second of two."""
    given, axes = attributes_of(node), len(taps)
    ones, zeros = [1] * (2 - axes), [0] * (2 - axes)
    pads = given.get("pads", [0] * 2 * axes)
    return {
        "kernel_shape": [*ones, *taps],
        "strides": [*ones, *given.get("strides", [1] * axes)],
        "dilations": [*ones, *given.get("dilations", [1] * axes)],
        "pads": [*zeros, *pads[:axes], *zeros, *pads[axes:]],
        "auto_pad": given.get("auto_pad", b"").decode().replace("VALID", "") or "NOTSET",
        "ceil_mode": given.get("ceil_mode", 0),
    }


def pads_its_own_way(window: dict[str, Any]) -> bool:
    """With a dilation or a long stride, ONNX Runtime's `auto_pad` departs from the standard."""
    gaps = np.subtract(window["strides"], window["kernel_shape"])
    return window["auto_pad"] != "NOTSET" and bool(max(*gaps, *window["dilations"]) > 1)


def lower_convolution(
    editor: Editor,
    node: NodeProto,
    weights: np.ndarray,
    stored: Callable[[np.ndarray], list[str]],
    *,
    in_bytes: bool,
) -> None:
    """The new node still has its channels first. `put_channels_last` mends that."""
    values, _, bias = inputs_of(node, 3)
    window = window_of(node, weights.shape[2:]) | NO_ACTIVATION
    if is_flat := weights.ndim == 3:
        values = editor.add_on_axes("Unsqueeze", values, [2])
    into = () if is_flat else node.output
    by_tap = weights.reshape(*weights.shape[:2], -1).transpose(0, 2, 1)
    if is_depthwise(node, weights):
        taps = editor.weight(by_tap[..., 0].T)
        result = editor.add("torchcdk.Depthwise", values, taps, bias, into=into, **window)
    else:
        method, arranged = _arranged(by_tap, attribute(node, "group", 1), window, in_bytes=in_bytes)
        groups, columns, _, width = arranged.shape
        sizes = {"groups": groups, "columns": columns, "width": width, "method": method}
        result = editor.add(
            "torchcdk.Convolution", values, *stored(arranged), bias, into=into, **window | sizes
        )
    if is_flat:
        editor.add_on_axes("Squeeze", result, [2], into=node.output)


def _arranged(
    weights: np.ndarray, groups: int, window: dict[str, Any], *, in_bytes: bool
) -> tuple[str, np.ndarray]:
    """From [column, tap, channel] to [group, column, tap, width]."""
    columns, taps, channels = weights.shape
    if groups > 1:
        return "direct", _widened(weights.reshape(groups, -1, taps, channels))
    if channels <= _FEW_CHANNELS and taps > 1:
        return "gathered", weights.reshape(1, columns, 1, -1)
    steps = {*window["strides"], *window["dilations"]}
    is_plain = window["kernel_shape"] == [3, 3] and steps == {1} and channels % 8 == 0
    # Winograd's method enlarges the error of rounding, which 8 bits cannot afford.
    if is_plain and not in_bytes and channels * columns <= _MOST_FOR_WINOGRAD:
        both = np.kron(_WINOGRAD, _WINOGRAD)
        return "winograd", (both @ weights).astype(np.float32)[None]
    return "direct", weights[None]


def _widened(weights: np.ndarray) -> np.ndarray:
    """Joins narrow groups until they fill a panel, with zeros between them."""
    groups, columns, taps, channels = weights.shape
    joined = max(n for n in range(1, max(PANEL_WIDTH // columns, 1) + 1) if groups % n == 0)
    wide = np.zeros((groups // joined, joined, columns, taps, joined, channels), weights.dtype)
    for n in range(joined):
        wide[:, n, :, :, n] = weights[n::joined]
    return wide.reshape(-1, joined * columns, taps, joined * channels)
