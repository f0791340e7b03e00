"""How far a shipped model's outputs lie from the original's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch

from torchcdk.builder.study.runner import Runner
from torchcdk.errors import BuildError
from torchcdk.reference.fields import selected_name
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Outputs, cause, describe
from torchcdk.spec import Spec


class Divergence(BuildError):
    """The shipped model fails where the original works, or answers in another shape."""


@dataclass
class Parity:
    inputs: int
    shapes: int
    errors: dict[str, float] = field(default_factory=dict)
    """For each output compared. For integers it is the share of elements that differ."""
    top1_agreement: float | None = None
    outputs: list[Outputs] = field(default_factory=list)
    """The shipped model's, for each trial."""

    @property
    def worst_error(self) -> float | None:
        return max(self.errors.values(), default=None)

    def within(self, tolerance: float) -> bool:
        return (self.worst_error or 0) <= tolerance

    def figures(self, tolerance: float) -> str:
        scope = f"{self.inputs} input(s) of {self.shapes} size(s)"
        if self.worst_error is None:
            return f"only shapes and types were compared, on {scope}"
        text = f"worst error {self.worst_error:.2g} (tolerance {tolerance:g})"
        if self.top1_agreement is not None:
            text += f", top-1 agreement {self.top1_agreement:.0%}"
        return f"{text}, on {scope}"

    def refusal(self, spec: Spec, tolerance: float, what: str, advice: str) -> str:
        name = max(self.errors, key=self.errors.__getitem__)
        return (
            f'{what} does not answer as the original does, in output "{name}": '
            f"{self.figures(tolerance)}. {advice}, or raise `tolerance` in "
            f"{spec.path.name} if that error is acceptable."
        )


def distance(expected: torch.Tensor, actual: torch.Tensor) -> float:
    """The largest difference, relative where a value is above 1. NaN matches only NaN."""
    return _largest(expected, actual, lambda sizes: sizes.clamp(min=1))


def own_size_error(expected: torch.Tensor, actual: torch.Tensor) -> float:
    """The largest difference, over the largest finite value."""
    return _largest(expected, actual, lambda sizes: sizes.nan_to_num(0, 0).max())


def _largest(
    expected: torch.Tensor, actual: torch.Tensor, scale: Callable[[torch.Tensor], torch.Tensor]
) -> float:
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return math.inf
    if not expected.is_floating_point() or not expected.numel():
        return 0 if torch.equal(expected, actual) else math.inf
    expected, actual = expected.double(), actual.double()
    equal = (expected == actual) | (expected.isnan() & actual.isnan())
    errors = ((expected - actual).abs() / scale(expected.abs()))[~equal]
    return float(errors.nan_to_num(math.inf, math.inf).max()) if errors.numel() else 0


def measure(
    spec: Spec, trials: Sequence[Trial], shipped: Runner, unsteady: frozenset[str] = frozenset()
) -> Parity:
    """Raises Divergence. The values of `unsteady` outputs are not compared."""
    pairs: dict[str, list[tuple[torch.Tensor, torch.Tensor]]] = {}
    answers = [_answers(trial, shipped, unsteady) for trial in trials]
    for trial, outputs in zip(trials, answers, strict=True):
        for name, actual in outputs.items():
            expected = trial.outputs[name]
            if name in unsteady:
                continue
            if _only_classified(spec, name, trial.outputs):
                expected, actual = _softmax(expected), _softmax(actual)
            pairs.setdefault(name, []).append((expected, actual))

    sizes = {describe(trial.sample.tensors) for trial in trials}
    parity = Parity(len(trials), len(sizes), {name: _error(both) for name, both in pairs.items()})
    parity.outputs = answers
    first = spec.outputs[0]
    if first.form != "embedding":
        parity.top1_agreement = _top1(pairs.get(selected_name(first, trials[0].outputs) or "", []))
    return parity


def _answers(trial: Trial, shipped: Runner, unsteady: frozenset[str]) -> Outputs:
    given = f"{trial.sample.label} ({describe(trial.sample.tensors)})"
    try:
        outputs = shipped(trial.sample.tensors)
    except Exception as error:
        raise Divergence(
            f"it fails on {given}, which the original takes: {cause(error)}"
        ) from error
    expected, actual = (
        [describe([tensor]) if name not in unsteady else name for name, tensor in side.items()]
        for side in (trial.outputs, outputs)
    )
    if list(outputs) != list(trial.outputs) or expected != actual:
        raise Divergence(
            f"for {given} it returns {', '.join(actual)}, "
            f"where the original returns {', '.join(expected)}"
        )
    return outputs


def _only_classified(spec: Spec, name: str, outputs: Outputs) -> bool:
    users = [field for field in spec.outputs if selected_name(field, outputs) == name]
    return bool(users) and all(user.form == "classes" and not user.operations for user in users)


def _softmax(scores: torch.Tensor) -> torch.Tensor:
    """The softmax of one score would hide every error in it."""
    scores = scores.squeeze().double()
    return scores.softmax(-1) if scores.dim() else scores.sigmoid()


def _error(pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float:
    if pairs[0][0].is_floating_point():
        return max(distance(expected, actual) for expected, actual in pairs)
    differing = sum(int((expected != actual).sum()) for expected, actual in pairs)
    return differing / max(sum(expected.numel() for expected, _ in pairs), 1)


def _top1(pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float | None:
    """Only for what looks like rows of class scores."""
    matches = [
        (expected.argmax(-1) == actual.argmax(-1)).flatten()
        for expected, actual in pairs
        if expected.is_floating_point() and expected.dim() in (1, 2) and expected.shape[-1] > 1
    ]
    return float(torch.cat(matches).double().mean()) if matches else None
