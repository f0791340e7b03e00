"""Whether the items of a batch may share one forward pass."""

from collections.abc import Sequence

import torch

from torchcdk.container.model.parity import distance
from torchcdk.container.model.runner import Outputs, Runner, Tensors
from torchcdk.container.model.trials import Trial

# Kernels sum in another order for a larger batch. The user's `tolerance` has no say here.
_ROUNDING = {torch.float16: 2e-3}
_DEFAULT_ROUNDING = 1e-4
_MOST_SHAPES = 3


def rows_independent(model: Runner, trials: Sequence[Trial]) -> bool:
    """True only if unlike items, stacked on the first axis, each get the answer they get alone."""
    by_shape = {
        tuple(tensor.shape for tensor in trial.sample.tensors): trial.sample.tensors
        for trial in reversed(trials)
        if len({tensor.shape[:1] for tensor in trial.sample.tensors}) == 1
    }
    smallest = sorted(by_shape.values(), key=lambda tensors: sum(map(torch.numel, tensors)))
    return bool(smallest) and all(_stacks(model, tensors) for tensors in smallest[:_MOST_SHAPES])


def _stacks(model: Runner, tensors: Tensors) -> bool:
    if not all(tensor.dim() and tensor.numel() for tensor in tensors):
        return False
    items = [
        (item, outputs)
        for item in zip(*map(_variants, tensors), strict=True)
        if (outputs := _try(model, item))
    ]
    shapes = {output.shape[:1] for _, outputs in items for output in outputs.values()}
    if len(items) < 2 or shapes != {tensors[0].shape[:1]}:
        return False
    return _agree(model, items) and _agree(model, items[1::-1])


def _variants(tensor: torch.Tensor) -> list[torch.Tensor]:
    """Values unlike in order, scale and sign, to expose anything computed across rows."""
    flipped = tensor.flatten().flip(0).view_as(tensor)
    if tensor.is_floating_point():
        return [tensor, flipped * 0.25, -tensor * 2, flipped.abs() * 3]
    # Integers may be ids, so only those that are known to be valid are used.
    low, high = (torch.full_like(tensor, bound.item()) for bound in tensor.aminmax())
    return [tensor, high, flipped, low]


def _agree(model: Runner, items: Sequence[tuple[Tensors, Outputs]]) -> bool:
    columns = zip(*(inputs for inputs, _ in items), strict=True)
    stacked = _try(model, [torch.cat(column) for column in columns])
    if not stacked or any(list(outputs) != list(stacked) for _, outputs in items):
        return False
    for name, actual in stacked.items():
        alone = [outputs[name] for _, outputs in items]
        if len({output.shape for output in alone}) != 1:
            return False
        if distance(torch.cat(alone), actual) > _ROUNDING.get(actual.dtype, _DEFAULT_ROUNDING):
            return False
    return True


def _try(model: Runner, inputs: Tensors) -> Outputs | None:
    try:
        return model(inputs)
    except Exception:
        return None
