"""The ways to free a model of Python, and the proof that it still answers as it did.

A user's class is saved with the user's own torch, so this imports no other library.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from torchcdk.reference.difference import difference, rounding_of, size_of
from torchcdk.reference.tensors import Tensors, cause, copies, describe, flatten

Saved = Callable[..., object]


class Unfaithful(Exception):
    """The saved model fails where Python answers, or answers otherwise."""


def outputs_of(model: Any, inputs: Tensors) -> list[torch.Tensor]:
    """Copies both ways, because a model may write to its inputs or return its own state."""
    torch.manual_seed(0)  # so that a model that draws numbers draws the same ones
    with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        return [tensor.detach().clone() for _, tensor in flatten(model(*copies(inputs)))]


def outputs_or_cause(model: Any, inputs: Tensors) -> list[torch.Tensor] | str:
    try:
        return outputs_of(model, inputs)
    except Exception as error:
        return cause(error)


def save_script(script: Any, path: Path) -> Saved:
    torch.jit.save(script, str(path))
    saved: Saved = torch.jit.load(str(path))
    return saved


def save_trace(model: torch.nn.Module, inputs: Tensors, path: Path) -> Saved:
    traced = torch.jit.trace(model, copies(inputs), strict=False, check_trace=False)
    return save_script(traced, path)


def save_export(
    model: torch.nn.Module, inputs: Tensors, path: Path, free_axes: Sequence[int] = ()
) -> Saved:
    """Every axis may vary, unless `free_axes` lists those that do."""
    shapes = [dict.fromkeys(free_axes or range(one.dim()), torch.export.Dim.AUTO) for one in inputs]
    program = torch.export.export(model, copies(inputs), dynamic_shapes=shapes)
    with path.open("wb") as file:
        torch.export.save(program, file)
    return program.module()


def prove(saved: Saved, model: torch.nn.Module, cases: Sequence[tuple[Tensors, Tensors]]) -> None:
    """Each case is some inputs, with `model`'s outputs for them. Raises Unfaithful."""
    tensors = [*model.parameters(), *(one for case in cases for side in case for one in side)]
    limit = rounding_of(tensor.dtype for tensor in tensors) / 10
    for inputs, expected in cases:
        try:
            found = outputs_of(saved, inputs)
        except Exception as error:
            raise Unfaithful(f"it fails on {describe(inputs)}: {cause(error)}") from error
        if len(found) != len(expected):
            raise Unfaithful(f"it gives {len(found)} outputs where Python gives {len(expected)}")
        for place, (old, new) in enumerate(zip(expected, found, strict=True)):
            size = size_of(*(one for _, outputs in cases for one in outputs[place : place + 1]))
            # TorchScript has no float but a double, and its trace of a number is a tensor.
            if difference(old, new if old.dim() else new.to(old.dtype), size) > limit:
                raise Unfaithful(f"it answers otherwise on {describe(inputs)}")
