"""Exported programs (`torch.export.save`)."""

import logging
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torchcdk.builder.study.runners.load_errors import load_error
from torchcdk.builder.study.runners.module import ModuleRunner
from torchcdk.builder.study.runners.runner import Parameter
from torchcdk.builder.study.runners.training_mode import training_doubts
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import Tensors, fixed_sizes, root_of
from torchcdk.spec import Spec


class ProgramRunner(ModuleRunner):
    def __init__(self, path: Path) -> None:
        from torchcdk.builder.study.runners.program_bounds import size_bounds  # slow to import

        self.program = load_program(path)
        super().__init__(self.program.module())
        names = self.program.graph_signature.user_inputs
        values = {node.name: node.meta.get("val") for node in self.program.graph.nodes}
        if not all(isinstance(values.get(name), torch.Tensor) for name in names):
            raise BuildError(
                f"{path.name} takes an argument that is not a tensor, and a function passes only "
                "tensors. Export a wrapper whose forward fixes that argument."
            )
        self.parameters = [
            _parameter(str(name), values[name], bounds)
            for name, bounds in zip(names, size_bounds(self.program), strict=True)
        ]

    def forward(self, inputs: Tensors) -> object:
        positional, keywords = pytree.tree_unflatten(inputs, self.program.call_spec.in_spec)
        return self.module(*positional, **keywords)

    def doubts(self) -> list[Doubt]:
        return training_doubts(self.program)


def open_program(path: Path, _spec: Spec, _scratch: Path) -> ProgramRunner:
    return ProgramRunner(path)


def _parameter(name: str, value: Any, bounds: list[tuple[int, int | None]]) -> Parameter:
    return Parameter(name, value.dtype, fixed_sizes(value.shape), bounds=tuple(bounds))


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
