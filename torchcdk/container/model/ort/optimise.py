"""Optimises a graph at build, into ORT-format files that the handler maps into memory.

Only one optimisation depends on the CPU: the blocked layout (NCHWc) of float convolutions, which
is 8 channels wide with AVX2 and 16 with AVX-512. On the other class it gives wrong answers and
no error.
"""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import GraphOptimizationLevel

from torchcdk.container.model.ort.session import session_options

_CLASS_OF_BLOCK = {8: "avx2", 16: "avx512"}


def save_simplified(graph: Path, target: Path) -> None:
    """Standard ONNX, with constants folded."""
    _optimise(graph, target, "ONNX", level=GraphOptimizationLevel.ORT_ENABLE_BASIC)


def save_portable(graph: Path | bytes, target: Path) -> None:
    _optimise(graph, target, "ORT", disabled=["NchwcTransformer"])


def save_tuned(graph: Path, target: Path) -> bool:
    """Writes the file for this CPU's class, unless it would be the same as the portable one."""
    _optimise(graph, target, "ORT")
    with target.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        blocked = data.find(b"ReorderOutput") >= 0
    if not blocked:
        target.unlink()
    return blocked


def cpu_class(scratch: Path) -> str | None:
    """The class that ONNX Runtime lays files out for here, read from a convolution that it pads."""
    if not torch.cpu._is_avx2_supported():
        return None
    probe = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 20]>'
        "probe (float[1, 1, 8, 8] x) => (float[1, 1, 6, 6] y) { y = Conv(x, w) }"
    )
    weight = np.ones((1, 1, 3, 3), np.float32)
    probe.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    _optimise(probe.SerializeToString(), scratch / "layout.onnx", "ONNX")
    weights = onnx.load(scratch / "layout.onnx").graph.initializer
    return _CLASS_OF_BLOCK.get(max(tensor.dims[0] for tensor in weights))


def _optimise(
    graph: Path | bytes,
    target: Path,
    form: str,
    *,
    level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL,
    disabled: Sequence[str] = (),
) -> None:
    options = session_options()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.save_model_format", form)
    onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=set(disabled)
    )
