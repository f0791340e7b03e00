"""Whether the items of a batch may share one forward pass.

Right answers on a few batches prove little, since a branch or a statistic may matter only for rare
values. So the original must also show that each tensor inside it keeps its rows apart.
"""

from collections.abc import Sequence

import torch

from torchcdk.builder.study.runners.runner import Runner, Step
from torchcdk.reference.difference import difference
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Outputs, Tensors

LAST_BITS = 1e-5
"""How far neighbours may move a quantized model's answer. Rounding to integers makes more than that
of a last bit in any layer but the final ones."""

_MOST_SHAPES = 3
_FULL_PASS = 256
_LARGEST_INPUT = 1 << 19  # values; a larger one has a pass to itself in any case
_SMALL_INPUT = 16  # values; 256 token ids can already cost seconds

Item = tuple[Tensors, Outputs]


def keeps_rows_apart(original: Runner, trials: Sequence[Trial]) -> bool:
    """Whether nothing inside the model mixes the rows of a batch, or branches on their values."""
    shapes = _smallest(trials)
    return bool(shapes) and all(_is_rowwise(original, tensors) for tensors in shapes)


def stacks_rightly(model: Runner, trials: Sequence[Trial], limit: float) -> bool:
    """Whether unlike items, stacked on the first axis, each get the answer they get alone."""
    shapes = _smallest(trials)
    return bool(shapes) and all(_stacks(model, tensors, limit) for tensors in shapes)


def _smallest(trials: Sequence[Trial]) -> list[Tensors]:
    by_shape: dict[object, Tensors] = {
        tuple(tensor.shape for tensor in trial.sample.tensors): trial.sample.tensors
        for trial in reversed(trials)
        if len({tensor.shape[:1] for tensor in trial.sample.tensors}) == 1
        and _size(trial.sample.tensors) <= _LARGEST_INPUT
        and all(tensor.dim() and tensor.numel() for tensor in trial.sample.tensors)
    }
    return sorted(by_shape.values(), key=_size)[:_MOST_SHAPES]


def _size(tensors: Tensors) -> int:
    return sum(map(torch.numel, tensors))


def _is_rowwise(model: Runner, a: Tensors) -> bool:
    twice, thrice = _steps(model, a, a), _steps(model, a, a, a)
    if not twice or not thrice or [s.size * 3 for s in twice] != [s.size * 2 for s in thrice]:
        return False  # something was reduced over the batch, or grows faster than it
    for b in _variants(a)[1:]:
        if other := _steps(model, b, b):
            runs = (twice, other, _steps(model, a, b), _steps(model, b, a))
            if any(len(run) != len(twice) for run in runs):
                return False
            # Both sides hold each item once in each place, so their bits add up alike, whichever
            # axis holds the batch, unless one row has touched another.
            return all(
                (aa.checksum + bb.checksum - ab.checksum - ba.checksum) % 2**64 == 0
                for aa, bb, ab, ba in zip(*runs, strict=True)
            )
    return False


def _steps(model: Runner, *items: Tensors) -> list[Step]:
    try:
        return model.steps(_stacked(items)) or []
    except Exception:
        return []


def _stacked(items: Sequence[Tensors]) -> Tensors:
    return [torch.cat(column) for column in zip(*items, strict=True)]


def _stacks(model: Runner, tensors: Tensors, limit: float) -> bool:
    items = [(item, outputs) for item in _variants(tensors) if (outputs := model.attempt(item))]
    shapes = {output.shape[:1] for _, outputs in items for output in outputs.values()}
    if len(items) < 2 or shapes != {tensors[0].shape[:1]}:
        return False
    if not _agree(model, items, limit):
        return False
    # Code may take another path for a large batch. Where that path fails, rows run alone.
    full = items * (_FULL_PASS // len(items))
    if _size(tensors) > _SMALL_INPUT or not all(t.is_floating_point() for t in tensors):
        return True
    return not model.attempt(_stacked([item for item, _ in full])) or _agree(model, full, limit)


def _variants(tensors: Tensors) -> list[Tensors]:
    """The item, and others that are unlike it in order, scale and sign."""

    def unlike(tensor: torch.Tensor) -> list[torch.Tensor]:
        flipped = tensor.flatten().flip(0).view_as(tensor)
        if tensor.is_floating_point():
            return [tensor, flipped.abs() * 3 + 1, -tensor * 2, flipped * 0.25]
        # Integers may be ids, so only those that are known to be valid are used.
        low, high = (torch.full_like(tensor, bound.item()) for bound in tensor.aminmax())
        lower = (high.long() - 1).clamp(min=0).to(tensor.dtype)
        return [tensor, high if low.ne(high).any() or high.le(1).all() else lower, flipped, low]

    first, *others = zip(*map(unlike, tensors), strict=True)
    differing = [item for item in others if not all(map(torch.equal, item, first))]
    return [first, *(differing or [tuple(t.eq(0).to(t.dtype) for t in first)])]


def _agree(model: Runner, items: Sequence[Item], limit: float) -> bool:
    stacked = model.attempt(_stacked([inputs for inputs, _ in items]))
    if not stacked or any(list(outputs) != list(stacked) for _, outputs in items):
        return False
    for name, actual in stacked.items():
        alone = [outputs[name] for _, outputs in items]
        if len({output.shape for output in alone}) != 1:
            return False
        if difference(torch.cat(alone), actual) > limit:
            return False
    return True
