"""The ways to free a model of Python. Each must keep every size and batch, and a text's mask."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torchcdk.container.model.repository.pretrained import Pretrained
from torchcdk.reference.tensors import cause

_BOUND = 1e-4


class Unfaithful(Exception):
    """The model cannot be saved in this way, or then answers otherwise."""


def _trace(model: Pretrained, file: Path) -> None:
    with _trying():
        traced = torch.jit.trace(model, next(model.cases()), check_trace=False)
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            _compare(model, traced)
        torch.jit.save(traced, file)


def _export(model: Pretrained, file: Path) -> None:
    with _trying():
        example = next(model.cases())
        shapes = [dict.fromkeys(model.free_axes, torch.export.Dim.AUTO) for _ in example]
        program = torch.export.export(model, example, dynamic_shapes=shapes)
        _compare(model, program.module())
        torch.export.save(program, file)


WAYS: dict[str, tuple[str, Callable[[Pretrained, Path], None]]] = {
    "traced": ("model.pt", _trace),
    "exported": ("model.pt2", _export),
}


@contextmanager
def _trying() -> Iterator[None]:
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        raise Unfaithful(cause(error)) from error


def _compare(model: Pretrained, saved: Any) -> None:
    for inputs in itertools.islice(model.cases(), 1, None):
        try:
            expected = model.answer(inputs)
        except (IndexError, RuntimeError):
            continue  # `max_length` may be more than the model takes
        for new, old in zip(pytree.tree_leaves(saved(*inputs)), expected, strict=True):
            bound = _BOUND * float(old.nan_to_num(0, 0, 0).abs().max())
            if new.shape != old.shape or not torch.allclose(new, old, 0, bound, equal_nan=True):
                raise Unfaithful(f"it answers otherwise on the shape {list(inputs[0].shape)}")
