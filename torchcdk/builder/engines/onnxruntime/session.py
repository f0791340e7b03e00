"""Runs ONNX graphs just as they are saved, with inputs and outputs taken by position."""

import re
from collections.abc import Sequence
from pathlib import Path

import onnxruntime
import torch

from torchcdk.builder.study.runners.runner import Parameter, Runner
from torchcdk.builder.study.shipment import Shipment
from torchcdk.reference.tensors import Tensors, cause, fixed_sizes

DTYPES = {
    "tensor(bool)": torch.bool,
    "tensor(uint8)": torch.uint8,
    "tensor(int8)": torch.int8,
    "tensor(int16)": torch.int16,
    "tensor(int32)": torch.int32,
    "tensor(int64)": torch.int64,
    "tensor(float16)": torch.float16,
    "tensor(float)": torch.float32,
    "tensor(double)": torch.float64,
}
_FATAL_ONLY = 4


def session_options(kernels: Path | None = None) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    if kernels:
        options.register_custom_ops_library(str(kernels))
    options.log_severity_level = _FATAL_ONLY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def threadless_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """For a forked process, or for a graph that is only asked what it is."""
    options = session_options()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OrtRunner(Runner):
    def __init__(
        self,
        model: Path | bytes,
        names: Sequence[str] | None = None,
        *,
        optimise: bool = False,
        kernels: Path | None = None,
    ) -> None:
        """`names` are for the outputs. With `optimise`, an ONNX file runs as a function runs it."""
        options = session_options(kernels)
        if isinstance(model, Path):
            with model.open("rb") as file:
                form = "ORT" if file.read(8).endswith(b"ORTM") else "ONNX"
            options.add_session_config_entry("session.load_model_format", form)
            if optimise and form == "ONNX":
                options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._names = names
        self.parameters = [
            Parameter(value.name, DTYPES.get(value.type), fixed_sizes(value.shape))
            for value in self.session.get_inputs()
        ]

    @property
    def output_names(self) -> list[str]:
        return list(self._names or (value.name for value in self.session.get_outputs()))

    def forward(self, inputs: Tensors) -> object:
        values = zip(self.session.get_inputs(), inputs, strict=True)
        feed = {value.name: tensor.contiguous().numpy() for value, tensor in values}
        arrays = self.session.run(None, feed)
        if len(arrays) != len(self.output_names):
            raise ValueError(f"it has {len(arrays)} outputs, not {len(self.output_names)}")
        # An output that is also an input lies in the feed's memory.
        return dict(zip(self.output_names, map(torch.tensor, arrays), strict=True))


def open_shipped(shipment: Shipment) -> OrtRunner:
    return OrtRunner(
        shipment.target, list(shipment.trials[0].outputs), optimise=True, kernels=shipment.kernels
    )


def ort_cause(error: BaseException) -> str:
    """Drops the status code, and the C++ file and signature, from ONNX Runtime's message."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : ", "", cause(error))
    return re.sub(r"\S+\.(?:cc|h):\d+ [^(]*\([^)]*\)( const)? ?", "", text)
