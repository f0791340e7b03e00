"""The ways to free a model of Python. Each must keep every size and batch, and a text's mask."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torchcdk.builder.study.repository.pretrained import Pretrained
from torchcdk.reference.tensors import cause

_BOUND = 1e-4


class Unfaithful(Exception):
    """The model cannot be saved in this way, or then answers otherwise."""

    def __init__(self, reason: str, most_tokens: int | None = None) -> None:
        super().__init__(reason)
        self.most_tokens = most_tokens
        """Up to which it holds, if only longer texts show the fault."""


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
    except Unfaithful:
        raise
    except Exception as error:
        raise Unfaithful(cause(error)) from error


def _compare(model: Pretrained, saved: Any) -> None:
    good = 0
    for inputs in itertools.islice(model.cases(), 1, None):
        length = inputs[0].shape[1]
        if fault := _fault(model, saved, inputs):
            is_longer = 0 < good < length and len(inputs[0]) == 1
            raise Unfaithful(fault, _most_tokens(model, saved, good, length) if is_longer else None)
        good = max(good, length)


def _fault(model: Pretrained, saved: Any, inputs: tuple[torch.Tensor, ...]) -> str | None:
    try:
        expected = model.answer(inputs)
    except (IndexError, RuntimeError):
        return None  # `max_length` may be more than the model takes
    shape = list(inputs[0].shape)
    try:
        found = pytree.tree_leaves(saved(*inputs))
    except Exception as error:
        return f"it fails on the shape {shape}: {cause(error)}"
    for new, old in zip(found, expected, strict=True):
        bound = _BOUND * float(old.nan_to_num(0, 0, 0).abs().max())
        if new.shape != old.shape or not torch.allclose(new, old, 0, bound, equal_nan=True):
            return f"it answers otherwise on the shape {shape}"
    return None


def _most_tokens(model: Pretrained, saved: Any, good: int, bad: int) -> int | None:
    """Where a model's Python goes another way for longer texts, the last length before that."""
    while good + 1 < bad:
        middle = (good + bad) // 2
        if (inputs := model.one_text(middle)) is None:
            return None
        good, bad = (good, middle) if _fault(model, saved, inputs) else (middle, bad)
    return good
