"""Exported programs (`torch.export.save`)."""

import logging
from pathlib import Path
from typing import Any

import torch

from torchcdk.builder.study.runners.load_errors import load_error
from torchcdk.builder.study.runners.module import ModuleRunner
from torchcdk.builder.study.runners.program_numbers import (
    OnTensors,
    int_parameter,
    on_tensors,
    program_arguments,
    varies,
)
from torchcdk.builder.study.runners.runner import Parameter
from torchcdk.builder.study.runners.training_mode import training_doubts
from torchcdk.doubts import Doubt
from torchcdk.errors import Misfit
from torchcdk.fitting.names import plain
from torchcdk.reference.fit import SIZE_OF_ZERO
from torchcdk.reference.tensors import Tensors, fixed_sizes, root_of
from torchcdk.spec import Spec


class ProgramRunner(ModuleRunner):
    def __init__(self, path: Path) -> None:
        from torchcdk.builder.study.runners.program_bounds import size_bounds  # slow to import

        self.saved = load_program(path)
        super().__init__(OnTensors(self.saved))
        self.program = on_tensors(self.saved)
        self.arguments = program_arguments(self.saved)
        varying = [(name, value) for name, value in self.arguments.items() if varies(value)]
        self.parameters = [
            self._parameter(*named, bounds)
            for named, bounds in zip(varying, size_bounds(self.program), strict=True)
        ]

    def forward(self, inputs: Tensors) -> object:
        for parameter, tensor in zip(self.parameters, inputs, strict=True):
            for least, most in parameter.bounds if parameter.other_type else ():
                if not least <= len(tensor) - SIZE_OF_ZERO <= (most or 0):
                    raise ValueError(f"it was exported for {parameter.name} from {least} to {most}")
        return self.module(*inputs)

    def doubts(self) -> list[Doubt]:
        return training_doubts(self.saved)

    def _parameter(self, name: str, value: Any, bounds: list[tuple[int, int | None]]) -> Parameter:
        if isinstance(value, torch.SymInt):
            return int_parameter(self.saved, name, value)
        return Parameter(name, value.dtype, fixed_sizes(value.shape), bounds=tuple(bounds))


def open_program(path: Path, spec: Spec, _scratch: Path) -> ProgramRunner:
    runner = ProgramRunner(path)
    names = {plain(given.argument or given.name) for given in spec.inputs}
    fixed = {name: value for name, value in runner.arguments.items() if not varies(value)}
    meant = [name for name in fixed if plain(name) in names]
    for name in meant or (fixed if len(spec.inputs) > len(runner.parameters) else ()):
        advice = "torch.export fixes every such value. Export it as a tensor"
        if type(fixed[name]) is int:
            advice = f'Export it with `"{name}": torch.export.Dim.DYNAMIC` in `dynamic_shapes`'
        raise Misfit(
            f"{path.name} was exported with {name} fixed at {fixed[name]!r}, so no input can set "
            f"it. {advice}, or save the model with torch.jit.script."
        )
    return runner


class _FirstError(logging.Handler):
    """torch.export.load logs the reason for a failure, and raises an error that has none."""

    error: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and not self.error:
            self.error = record.exc_info[1]


def load_program(path: Path) -> torch.export.ExportedProgram:
    logger, logged = logging.getLogger("torch.export"), _FirstError()
    handlers, logger.handlers = logger.handlers, [logged]
    try:
        with path.open("rb") as file:
            return torch.export.load(file)
    except Exception as error:
        raise load_error(path.name, root_of(logged.error or error)) from error
    finally:
        logger.handlers = handlers
