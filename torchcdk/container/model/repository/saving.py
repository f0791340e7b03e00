"""The ways to free a model of Python. Each must keep every length and batch, and the mask."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

from torchcdk.container.model.repository.pretrained import Pretrained
from torchcdk.reference.tensors import cause

_BOUND = 1e-4
_LONGER = 131  # past the usual windows of local attention


class Unfaithful(Exception):
    """The model cannot be saved in this way, or then answers otherwise."""


def _trace(model: Pretrained, most_tokens: int, file: Path) -> None:
    with _trying():
        traced = torch.jit.trace(model, _batch(model, 2, min(most_tokens, 9)), check_trace=False)
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            _compare(model, traced, most_tokens)
        torch.jit.save(traced, file)


def _export(model: Pretrained, most_tokens: int, file: Path) -> None:
    with _trying():
        example = _batch(model, 2, min(most_tokens, 9))
        shapes = [dict.fromkeys((0, 1), torch.export.Dim.AUTO) for _ in example]
        program = torch.export.export(model, example, dynamic_shapes=shapes)
        _compare(model, program.module(), most_tokens)
        torch.export.save(program, file)


WAYS: dict[str, tuple[str, Callable[[Pretrained, int, Path], None]]] = {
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


def _batch(model: Pretrained, rows: int, length: int) -> tuple[torch.Tensor, ...]:
    """All rows but the first are padded, since transformers may drop a mask that hides nothing."""
    places = torch.arange(length).expand(rows, length)
    mask = (places < length // torch.arange(1, rows + 1).unsqueeze(1)).long()
    chance = torch.Generator().manual_seed(length)
    ids = torch.randint(
        model.vocabulary_size // 2, model.vocabulary_size, mask.shape, generator=chance
    )
    # Some classifiers read the state of the token that ends a text.
    if isinstance(end := getattr(model.model.config, "eos_token_id", None), int):
        ids = ids.masked_fill(places == mask.sum(1, keepdim=True) - 1, end)
    types = (places >= length // 2) * (getattr(model.model.config, "type_vocab_size", 0) > 1)
    return (ids, mask, types.long()) if model.takes_types else (ids, mask)


def _compare(model: Pretrained, saved: Any, most_tokens: int) -> None:
    for rows, length in ((1, 3), (3, 14), (1, _LONGER)):
        inputs = _batch(model, rows, min(length, most_tokens))
        try:
            expected = model.answer(inputs)
        except (IndexError, RuntimeError):
            continue  # `max_length` may be more than the model takes
        for new, old in zip(pytree.tree_leaves(saved(*inputs)), expected, strict=True):
            bound = _BOUND * float(old.nan_to_num(0, 0, 0).abs().max())
            if new.shape != old.shape or not torch.allclose(new, old, 0, bound, equal_nan=True):
                raise Unfaithful(f"it answers otherwise on {rows} by {inputs[0].shape[1]} tokens")
