"""Saves a Python model as TorchScript or an exported program, and checks it against Python."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from torchcdk.build.model_scripts import EagerJob
from torchcdk.errors import BuildError
from torchcdk.fitting.sizes import Sizes, guesses, neighbours, shape_at
from torchcdk.spec import Input, Spec

Inputs = tuple[torch.Tensor, ...]
Case = tuple[Inputs, list[torch.Tensor]]
"""Inputs, and the Python model's outputs."""

_LONGEST_REASON = 300


def save_without_python(job: EagerJob, model: torch.nn.Module) -> str:
    """Scripting comes before tracing, which keeps only the branches that its input takes."""
    cases, failure = _cases(job.spec, model)
    ways: dict[str, Callable[[EagerJob, torch.nn.Module, list[Case]], Any]] = {"scripted": _script}
    if cases:
        ways |= {"traced": _trace, "exported": _export}
        if job.spec.engine == "onnxruntime" and _has_attention(model):
            # It converts to ONNX neither as a script nor on its fast path.
            if hasattr(torch.backends, "mha"):
                torch.backends.mha.set_fastpath_enabled(False)
            del ways["scripted"]
        elif job.compiled and not (job.spec.explain or job.spec.grad):
            ways = {"exported": _export} | ways

    name, problems = type(model).__name__, []
    for way, save in ways.items():
        try:
            _compare(save(job, model, cases), cases, job.spec.tolerance)
        except Exception as error:
            problems.append(f"\n    {way}: {_reason(error)}")
            continue
        checked = f"and agrees with Python on {len(cases)} inputs" if cases else "unchecked"
        caveat = " A branch that none of them took is not in it." if way == "traced" else ""
        return f"{name} was {way} by torch {torch.__version__}, {checked}.{caveat}"
    if failure:
        problems.append(f"\n    traced: it does not take the settings' `input`: {_reason(failure)}")
    raise BuildError(
        f"{name} in {job.model_file.name} cannot be made to run without Python.{''.join(problems)}"
        "\nMend one of these, or save the model yourself in an `export` script."
    )


def _has_attention(model: torch.nn.Module) -> bool:
    return any(isinstance(part, torch.nn.MultiheadAttention) for part in model.modules())


def _script(job: EagerJob, model: torch.nn.Module, cases: list[Case]) -> Any:
    torch.jit.save(torch.jit.script(model), str(job.model))
    return torch.jit.load(str(job.model))


def _trace(job: EagerJob, model: torch.nn.Module, cases: list[Case]) -> Any:
    traced = torch.jit.trace(model, _copies(cases[0][0]), strict=False, check_trace=False)
    torch.jit.save(traced, str(job.model))
    return torch.jit.load(str(job.model))


def _export(job: EagerJob, model: torch.nn.Module, cases: list[Case]) -> Any:
    # torch.export takes an axis of size 1 to be fixed, so it is shown the largest input.
    example = max((inputs for inputs, _ in cases), key=lambda inputs: sum(map(_long_axes, inputs)))
    shapes = [dict.fromkeys(range(tensor.dim()), torch.export.Dim.AUTO) for tensor in example]
    program = torch.export.export(model, _copies(example), dynamic_shapes=shapes)
    with job.model.open("wb") as file:
        torch.export.save(program, file)
    return program.module()


def _long_axes(tensor: torch.Tensor) -> int:
    return sum(size > 1 for size in tensor.shape)


def _cases(spec: Spec, model: torch.nn.Module) -> tuple[list[Case], Exception | None]:
    """Cases of several sizes and values; or none, and why the first guess failed."""
    failures: list[Exception] = []

    def run(sizes: Sizes, shift: float = 0) -> Case | None:
        inputs = tuple(tensor for field in spec.inputs for tensor in _draw(field, sizes, shift))
        try:
            return inputs, _call(model, inputs)
        except Exception as error:
            failures.append(error)
            return None

    torch.manual_seed(0)
    hints = [size for weight in model.parameters() for size in reversed(weight.shape)]
    base = next(
        (sizes for sizes in guesses(spec.inputs, hints, {}) if run(sizes) is not None), None
    )
    if base is None:
        return [], failures[0]
    cases = [case for shift in (0, -3, 3) if (case := run(base, shift))]
    for steps in neighbours(spec.inputs, base):
        cases += itertools.islice(filter(None, map(run, steps)), 2)
    return cases, None


def _draw(field: Input, sizes: Sizes, shift: float) -> list[torch.Tensor]:
    """Values of the type and shape that the handler gives. Integers may be ids, so are small."""
    shape, dtype = shape_at(field, sizes), _dtype(field)
    if dtype.is_floating_point:
        return [(torch.randn(shape) + shift).to(dtype)]
    values = torch.randint(256 if dtype is torch.uint8 else 2, shape).to(dtype)
    return [values, torch.ones_like(values)] if field.encoding == "text" else [values]


def _dtype(field: Input) -> torch.dtype:
    name = field.cast or field.type
    dtype: torch.dtype = getattr(torch, {"byte": "uint8", "char": "int8"}.get(name, name))
    scaled = field.divide is not None or field.means
    return torch.float32 if scaled and not dtype.is_floating_point else dtype


def _call(model: Any, inputs: Inputs) -> list[torch.Tensor]:
    torch.manual_seed(0)  # so that a model that draws numbers draws the same ones
    with torch.no_grad():
        return list(_leaves(model(*_copies(inputs))))


def _copies(inputs: Inputs) -> Inputs:
    return tuple(tensor.clone() for tensor in inputs)


def _leaves(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor | bool | int | float):
        yield torch.as_tensor(value)
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)


def _compare(saved: Any, cases: Sequence[Case], tolerance: float) -> None:
    bound = min(tolerance, 1e-3)  # a looser `tolerance` is meant for int8, which comes later
    for inputs, expected in cases:
        torch.testing.assert_close(
            _call(saved, inputs),
            expected,
            rtol=bound,
            atol=bound,
            equal_nan=True,
            msg="its answer differs from the Python model's",
        )


def _reason(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
    return lines[-1 if "TorchScript interpreter" in lines[0] else 0][:_LONGEST_REASON]
