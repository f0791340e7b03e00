"""Saves a Python model as TorchScript or an exported program, and checks it against Python."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.jit._trace import TracerWarning

from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError, Misfit
from torchcdk.fitting.arguments import Route
from torchcdk.model_files.origin import Origin
from torchcdk.sources.python_class.call import Call, bind_class, copies, outputs_of
from torchcdk.sources.python_class.cases import Case, draw, find_cases
from torchcdk.sources.python_class.size_reads import Place, numbers_at, sizes_around
from torchcdk.sources.python_class.value_reads import fixed_values
from torchcdk.sources.script.process import Conversion, EagerJob
from torchcdk.spec import Spec

_LONGEST_REASON = 300
_BOUND, _HALF_BOUND = 1e-3, 1e-2
_HALVES = (torch.float16, torch.bfloat16)


def save_without_python(job: EagerJob, work: Conversion, model: torch.nn.Module) -> Origin:
    """Scripting comes before tracing, which keeps only the branches that its input takes."""
    spec, path = job.spec, work.model
    failure: Exception | None
    try:
        call, routes = bind_class(model, spec.inputs, by_position=job.by_position)
    except Misfit as error:  # A hand-edited handler may give what the settings do not.
        call, cases, failure = Call((), ()), list[Case](), error
    else:
        cases, failure = find_cases(spec.inputs, routes, call.as_module(model))

    ways: dict[str, Callable[[], Any]] = {"scripted": lambda: _script(model, call, path)}
    if cases:
        ways["traced"] = lambda: _trace(call.as_module(model), cases, path)
        ways["exported"] = lambda: _export(call.as_module(model), cases, path)
        if spec.engine == "onnxruntime" and _has_attention(model):
            # It converts to ONNX neither as a script nor on its fast path.
            if hasattr(torch.backends, "mha"):
                torch.backends.mha.set_fastpath_enabled(False)
            del ways["scripted"]
        elif work.compiled and not (spec.explain or spec.grad):
            ways = {"exported": ways["exported"]} | ways

    name, problems = type(model).__name__, []
    for way, save in ways.items():
        try:
            with warnings.catch_warnings(record=True, action="always") as told:
                saved = save()
            _compare(saved, cases, _bound(model, cases))
        except Exception as error:
            problems.append(f"\n    {way}: {reason(error)}")
            continue
        checked = f"and agrees with Python on {len(cases)} inputs" if cases else "unchecked"
        doubts: list[Doubt] = []
        if warned := {(one.filename, one.lineno) for one in told if one.category is TracerWarning}:
            module = call.as_module(model)
            doubts += fixed_values(module, cases[0].inputs, warned)
            doubts += _fixed_sizes(spec, routes, module, saved, cases[0], warned)
        line = f"{name} was {way} by torch {torch.__version__}, {checked}."
        return Origin(lines=(line,), doubts=tuple(doubts), python_class=name)
    if failure:
        problems.append(f"\n    traced: it does not take the settings' `input`: {reason(failure)}")
    raise BuildError(
        f"{name} in {job.model_file.name} cannot be made to run without Python.{''.join(problems)}"
        "\nMend one of these, or save the model yourself in an `export` script."
    )


def _fixed_sizes(
    spec: Spec,
    routes: Sequence[Route],
    model: torch.nn.Module,
    traced: Any,
    first: Case,
    warned: set[Place],
) -> Iterator[Doubt]:
    """Most lines that the tracer warns of are harmless, so each is tried at its own numbers."""
    numbers = numbers_at(warned, lambda: outputs_of(model, first.inputs))
    for sizes in sizes_around(spec, first.sizes, numbers):
        inputs = draw(spec.inputs, routes, sizes, first.layout)
        try:
            outputs_of(traced, inputs)
        except Exception:  # A refusal is no wrong answer.
            continue
        try:
            case = Case(inputs, outputs_of(model, inputs), sizes, first.layout)
            _compare(traced, [case], _bound(model, [case]))
        except Exception as error:
            shapes = " and ".join(str(list(tensor.shape)) for tensor in inputs)
            yield Doubt(
                "traced_branch",
                "The class had to be traced, but its code decides on the request's size. For "
                f"{shapes}, the trace does not do as the class does ({reason(error)}). Make the "
                "class work with torch.jit.script, or write that size as a number in `shape`.",
            )
            return


def reason(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
    return lines[-1 if "TorchScript interpreter" in lines[0] else 0][:_LONGEST_REASON]


def _has_attention(model: torch.nn.Module) -> bool:
    return any(isinstance(part, torch.nn.MultiheadAttention) for part in model.modules())


def _script(model: torch.nn.Module, call: Call, path: Path) -> Any:
    torch.jit.save(torch.jit.script(model), str(path))
    saved = torch.jit.load(str(path))
    return lambda *tensors: call(saved, tensors, keywords=False)


def _trace(model: torch.nn.Module, cases: list[Case], path: Path) -> Any:
    traced = torch.jit.trace(model, copies(cases[0].inputs), strict=False, check_trace=False)
    torch.jit.save(traced, str(path))
    return torch.jit.load(str(path))


def _export(model: torch.nn.Module, cases: list[Case], path: Path) -> Any:
    # torch.export takes an axis of size 1 to be fixed, so it is shown the largest input.
    example = max((case.inputs for case in cases), key=lambda inputs: sum(map(_long_axes, inputs)))
    shapes = [dict.fromkeys(range(tensor.dim()), torch.export.Dim.AUTO) for tensor in example]
    program = torch.export.export(model, copies(example), dynamic_shapes=shapes)
    with path.open("wb") as file:
        torch.export.save(program, file)
    return program.module()


def _long_axes(tensor: torch.Tensor) -> int:
    return sum(size > 1 for size in tensor.shape)


def _bound(model: torch.nn.Module, cases: Sequence[Case]) -> float:
    tensors = [*model.parameters(), *(t for case in cases for t in (*case.inputs, *case.outputs))]
    return _HALF_BOUND if any(tensor.dtype in _HALVES for tensor in tensors) else _BOUND


def _compare(saved: Any, cases: Sequence[Case], bound: float) -> None:
    """Each output is judged against its own largest value. Integers must be equal."""
    sizes: dict[int, float] = defaultdict(float)
    for case in cases:
        for place, output in enumerate(case.outputs):
            if output.numel() and (output.is_floating_point() or output.is_complex()):
                sizes[place] = max(sizes[place], float(output.abs().nan_to_num(0, 0).max()))
    for inputs, expected, *_ in cases:
        actual = outputs_of(saved, inputs)
        if len(actual) != len(expected):
            raise ValueError(f"it gives {len(actual)} outputs where Python gives {len(expected)}")
        for place, (new, old) in enumerate(zip(actual, expected, strict=True)):
            torch.testing.assert_close(
                new,
                old,
                rtol=0,
                atol=bound * sizes[place],
                equal_nan=True,
                # TorchScript has no float but a double, and its trace of a number is a tensor.
                check_dtype=old.dim() > 0,
                msg="its answer differs from the Python model's",
            )
