"""Exports a reply field's operation chain as a small graph that gives what libtorch gives.

ONNX Runtime lacks many kernels for double and for small integers. So each operation is tried in
its own type and then in others, until one agrees with PyTorch.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

import onnx
import torch

from torchcdk.builder.engines.onnxruntime.convert import from_module, from_program, obstacle
from torchcdk.builder.engines.onnxruntime.optimise import save_portable
from torchcdk.builder.engines.onnxruntime.rewrites import rewrite_model
from torchcdk.builder.engines.onnxruntime.session import OrtRunner
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.shipment import Shipment
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.reference.difference import difference
from torchcdk.reference.fields import apply, selected_name
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Tensors, common_shape, describe, type_name
from torchcdk.spec import Operation, Output

_Pair = tuple[torch.Tensor, torch.Tensor]
"""A tensor, and what PyTorch makes of it."""

_WAY_OUT = "Use `engine: libtorch`, or other operations."
_ROUNDING = {torch.float16: 2e-3}
_DEFAULT_ROUNDING = 1e-4
_BITS = {torch.int32: 31, torch.int64: 63, torch.float32: 24, torch.float64: 53}


class _Step(torch.nn.Module):
    def __init__(self, operation: Operation, working: torch.dtype, result: torch.dtype) -> None:
        super().__init__()
        self.operation, self.working, self.result = operation, working, result

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return apply(self.operation, tensor.to(self.working)).to(self.result).clone()


def save_chains(shipment: Shipment) -> tuple[dict[str, str], list[Doubt]]:
    """Gives the name of each reply field's graph."""
    files, doubts = {}, []
    for index, field in enumerate(shipment.spec.outputs):
        if field.operations:
            doubts += _save_chain(field, shipment.trials, file := shipment.beside(f"op{index}"))
            files[field.name] = file.name
    return files, doubts


def _save_chain(field: Output, trials: Sequence[Trial], target: Path) -> list[Doubt]:
    names = [(trial.outputs, selected_name(field, trial.outputs)) for trial in trials]
    whole = _cases(field.operations, [outputs[name] for outputs, name in names if name])
    if not whole:
        raise _refusal(field, "they could not be tried on the model's output")

    tensors, graphs, doubts = [tensor for tensor, _ in whole], [], []
    for index, operation in enumerate(field.operations):
        cases = _cases([operation], [*tensors, *map(_stress, tensors)])
        graph, working, unmended = _export(field, operation, cases)
        doubts += unmended
        graphs.append(onnx.compose.add_prefix(graph, f"step{index}/"))
        if all(_BITS.get(tensor.dtype, 0) > _BITS.get(working, 64) for tensor in cases[0]):
            doubts.append(
                f"ONNX Runtime has no {operation.name} for {type_name(tensors[0].dtype)}, so it "
                f"is worked out in {type_name(working)}, which has fewer digits."
            )
        tensors = [result for _, result in cases[: len(tensors)]]

    save_portable(reduce(_join, graphs).SerializeToString(), target)
    if not _agrees(OrtRunner(target), whole):
        raise _refusal(field, "together they give another answer than PyTorch's")
    where = f'In the `operations` of "{field.name}"'
    return [Doubt("onnx_operators", f"{where}: {text} {_WAY_OUT}") for text in doubts]


def _cases(operations: Sequence[Operation], tensors: Tensors) -> list[_Pair]:
    cases = []
    for tensor in tensors:
        with suppress(RuntimeError, IndexError):
            result = reduce(lambda x, step: apply(step, x), operations, tensor.clone())
            cases.append((tensor, result))
    return cases


def _stress(tensor: torch.Tensor) -> torch.Tensor:
    """Values of both signs, with zeros, halves and ties: where kernels tend to disagree."""
    values = torch.randint(-9, 10, tensor.shape, generator=torch.Generator().manual_seed(0))
    if tensor.dtype is torch.bool:
        return values > 0
    return (values / 2 if tensor.is_floating_point() else values).to(tensor.dtype)


def _export(
    field: Output, operation: Operation, cases: Sequence[_Pair]
) -> tuple[onnx.ModelProto, torch.dtype, list[str]]:
    """The graph, the type that it works in, and the doubts about it."""
    tensor, result = cases[0]
    problems = []
    for exporter in (_traced, _exported):
        for working in _working_types(tensor.dtype, result.dtype):
            for axes in _varying_axes([tensor for tensor, _ in cases]):
                try:
                    graph = exporter(_Step(operation, working, result.dtype), tensor, axes)
                    if any(other.dim() != tensor.dim() for other, _ in cases):
                        _forget_ranks(graph)
                    doubts = rewrite_model(graph)
                    if _agrees(OrtRunner(graph.SerializeToString()), cases):
                        return graph, working, doubts
                    problems.append("its answer differs from PyTorch's")
                except Exception as error:
                    problems.append(obstacle(error))
    raise _refusal(field, f"{operation.name} on {describe([tensor])} fails: {problems[0]}")


def _traced(step: _Step, tensor: torch.Tensor, axes: Sequence[int]) -> onnx.ModelProto:
    return from_module(step, [tensor], [axes])


def _exported(step: _Step, tensor: torch.Tensor, axes: Sequence[int]) -> onnx.ModelProto:
    """The newer exporter knows more operators, but takes seconds to start."""
    # torch.export takes an axis of size 1 to be fixed.
    repeats = [2 if axis in axes and size == 1 else 1 for axis, size in enumerate(tensor.shape)]
    shapes = (dict.fromkeys(axes, torch.export.Dim.AUTO),)
    return from_program(torch.export.export(step, (tensor.repeat(repeats),), dynamic_shapes=shapes))


def _working_types(given: torch.dtype, result: torch.dtype) -> Iterator[torch.dtype]:
    types = [given, torch.float32, torch.float64]
    if not given.is_floating_point:
        types = [given, torch.int64, torch.float64, torch.float32]
        if result.is_floating_point:
            types.insert(1, result)
    yield from dict.fromkeys(types)


def _varying_axes(tensors: Tensors) -> list[tuple[int, ...]]:
    """All axes if the exporter can manage that, or else those that were seen to vary."""
    seen = tuple(axis for axis, size in enumerate(common_shape(tensors)) if size == -1)
    return list(dict.fromkeys([tuple(range(tensors[0].dim())), seen]))


def _forget_ranks(graph: onnx.ModelProto) -> None:
    del graph.graph.value_info[:]
    for value in (*graph.graph.input, *graph.graph.output):
        value.type.tensor_type.ClearField("shape")


def _join(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    link = (first.graph.output[0].name, second.graph.input[0].name)
    graph = onnx.compose.merge_graphs(first.graph, second.graph, [link])
    return onnx.helper.make_model(
        graph,
        ir_version=max(first.ir_version, second.ir_version),
        opset_imports=first.opset_import,
        functions=[*first.functions, *second.functions],
    )


def _agrees(graph: Runner, cases: Sequence[_Pair]) -> bool:
    return all(
        difference(expected, next(iter(graph([tensor]).values())), _each_or_one(expected))
        <= _ROUNDING.get(expected.dtype, _DEFAULT_ROUNDING)
        for tensor, expected in cases
    )


def _each_or_one(tensor: torch.Tensor) -> torch.Tensor:
    """A small result counts beside large ones, since it may be the one that a kernel gets wrong."""
    return tensor.double().abs().clamp(min=1)


def _refusal(field: Output, reason: str) -> BuildError:
    return BuildError(
        f'The `operations` of "{field.name}" cannot run on ONNX Runtime: {reason}. {_WAY_OUT}'
    )
