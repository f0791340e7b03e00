"""Whether a model gives the same answer each time that it is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.reference.difference import difference, size_of
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Outputs

_MOST_TRIALS = 3
_ROUNDING = 1e-5  # of each value's own size, since the very same code runs twice


@dataclass(frozen=True)
class Steadiness:
    unsteady: frozenset[str] = frozenset()
    """The outputs that change from call to call."""
    keeps_state: bool = False


def steadiness(model: Runner, trials: Sequence[Trial]) -> Steadiness:
    before = model.state()
    names: set[str] = set()
    for trial in trials[:_MOST_TRIALS]:
        names |= _changed(trial.outputs, model(trial.sample.tensors))
    if before is None:
        return Steadiness(frozenset(names))
    keeps_state = bool(_changed(before, model.state() or {}))
    if names and not keeps_state:
        # Under one seed, a model that only draws numbers repeats itself.
        seeded = []
        for trial in (trials[0], trials[0], trials[-1], trials[0]):
            torch.manual_seed(0)
            seeded.append(model(trial.sample.tensors))
        keeps_state = any(_changed(seeded[0], seeded[n]) for n in (1, 3))
    return Steadiness(frozenset(names), keeps_state)


def _changed(old: Outputs, new: Outputs) -> set[str]:
    return {name for name, tensor in old.items() if not _same(tensor, new.get(name))}


def _same(old: torch.Tensor, new: torch.Tensor | None) -> bool:
    sizes = old.abs() + min(size_of(old), 1) / 10 if old.is_floating_point() else None
    return new is not None and difference(old, new, sizes) <= _ROUNDING
