"""Converts PyTorch models to ONNX, with their variable sizes kept."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from torchcdk.builder.engines.onnxruntime import corrections
from torchcdk.builder.study.runners.torchscript import ScriptRunner
from torchcdk.fitting.scalars import number_of
from torchcdk.reference.tensors import Tensors, cause, copies, flatten, root_of

OPSET = 20
_FEWEST_OUTSIDE = 4096

_OPERATOR = re.compile(
    r"operator '?((?:\w+::)?\w+)|OpOverload\(op='([\w.]+)'|\b((?:aten|prim|quantized)::\w+)"
)

# Only the fused paths of torch.nn's attention and transformer layers use these.
_FUSED_ATTENTION = re.compile(r"is_autocast_enabled|_native_multi_head|_transformer_encoder_layer")


class _Flat(torch.nn.Module):
    """Takes and returns plain tensors, which is all that a graph can."""

    def __init__(self, runner: ScriptRunner) -> None:
        super().__init__()
        reading = _reading_numbers(runner)
        self.inner = reading or runner.module
        self._arguments = list if reading else runner.arguments

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(tensor for _, tensor in flatten(self.inner(*self._arguments(inputs))))


def _reading_numbers(runner: ScriptRunner) -> torch.nn.Module | None:
    """A script that makes the model's plain arguments from tensors. A trace would fix them."""
    formals = runner.module.forward.schema.arguments[1:]
    given = [formals[position] for position in runner.positions or ()]
    if not any(number_of(str(formal.type)) for formal in given):
        return None
    casts = [
        "torch.unbind" if str(one.type) == "List[Tensor]" else number_of(str(one.type)) or ""
        for one in given
    ]
    names = [f"input_{n}" for n in range(len(given))]
    passed = (
        f"{one.name}={cast}({name})" for one, cast, name in zip(given, casts, names, strict=True)
    )
    module = torch.jit.script(torch.nn.ModuleDict({"model": runner.module}))
    call = f"self.model({', '.join(passed)})"
    module.define(f"def forward(self, {', '.join(names)}):\n  return {call}\n")
    return module


def from_torchscript(
    runner: ScriptRunner, inputs: Tensors, varying: Sequence[Sequence[int]], path: Path
) -> None:
    """`varying` has the variable axes of each input."""
    module = runner.module
    if not runner.is_flat(len(inputs)):
        # Tracing records only the wrapper: the call to the script keeps its branches and loops.
        module = torch.jit.trace(_Flat(runner).eval(), copies(inputs), check_trace=False)
    onnx.save(from_module(module, inputs, varying), path)


def from_module(module: Any, inputs: Tensors, varying: Sequence[Sequence[int]]) -> onnx.ModelProto:
    names = [f"input_{index}" for index in range(len(inputs))]
    axes = {
        name: {axis: f"{name}_{axis}" for axis in listed}
        for name, listed in zip(names, varying, strict=True)
    }
    file: Any = io.BytesIO()
    with corrections.registered(OPSET), quiet(), torch.no_grad():
        torch.onnx.export(
            module,
            copies(inputs),
            file,
            input_names=names,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _restore_inputs(model, names, inputs)
    return model


def from_program(
    program: torch.export.ExportedProgram,
    *,
    outside: dict[str, np.ndarray] | None = None,
    **names: Any,
) -> onnx.ModelProto:
    """With `outside`, the large weights go into that, and the graph takes them as inputs."""
    from torchcdk.builder.engines.onnxruntime import translations  # slow to import

    with quiet(), translations.operators_read_once():
        converted = torch.onnx.export(
            program,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
            optimize=False,
            custom_translation_table=translations.TABLE,
            **names,
        )
        assert converted is not None
        if outside is not None:
            outside |= _weights_as_inputs(converted.model.graph)
        with translations.small_constants_kept(converted.model):
            converted.optimize()
    return converted.model_proto


def _weights_as_inputs(graph: Any) -> dict[str, np.ndarray]:
    """A graph cannot pass 2 GB, and each step of its making would copy them."""
    weights = {}
    for name, value in list(graph.initializers.items()):
        if len(value.shape) > 1 and value.const_value.size >= _FEWEST_OUTSIDE:
            weights[name] = graph.initializers.pop(name).const_value.numpy()
            value.const_value = None
            graph.inputs.append(value)
    return weights


def obstacle(error: BaseException) -> str:
    """What stopped a conversion, with the operator's name if the exporter gives it."""
    reason = cause(root_of(error)).partition(" [Caused by the value")[0].rstrip(".")
    named = _OPERATOR.search(reason) or _OPERATOR.search(str(error))
    if not named:
        return reason
    operator = (named[1] or named[2] or named[3]).replace(".", "::", 1)
    if _FUSED_ATTENTION.search(operator):
        return (
            f"torch.nn's attention converts only without its fast path ({operator}). Call "
            "torch.backends.mha.set_fastpath_enabled(False), and save it with torch.jit.trace"
        )
    return f"the exporter cannot convert the operator {operator} ({reason.partition('. ')[0]})"


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Hides what the exporters print, from C++ too: on a failure, that is the whole graph."""
    streams = (1, 2)
    sys.stdout.flush()
    saved = [os.dup(stream) for stream in streams]
    with Path(os.devnull).open("w") as sink:
        try:
            for stream in streams:
                os.dup2(sink.fileno(), stream)
            with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
                yield
        finally:
            for stream, copy in zip(streams, saved, strict=True):
                os.dup2(copy, stream)
                os.close(copy)


def _restore_inputs(model: onnx.ModelProto, names: Sequence[str], inputs: Tensors) -> None:
    """The exporter drops an input that the model ignores, but the handler passes them all."""
    kept = {value.name: value for value in model.graph.input}
    if len(kept) == len(names):
        return
    values = [
        kept.get(name)
        or onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype), [None] * tensor.dim()
        )
        for name, tensor in zip(names, inputs, strict=True)
    ]
    del model.graph.input[:]
    model.graph.input.extend(values)
