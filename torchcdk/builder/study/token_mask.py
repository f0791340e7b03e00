"""Finds which tokens count in an embedding's mean."""

import re
from collections.abc import Sequence

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.fitting.arguments import request_parts
from torchcdk.reference.difference import difference
from torchcdk.reference.fit import Feed, ModelFit
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Tensors
from torchcdk.spec import Spec

# The value for a token that counts, and for padding. The last is added to attention's scores.
_CONVENTIONS = ((1, 0), (0, 1), (0, -1e9))
_ROUNDING = 1e-5


def token_mask(
    spec: Spec, fit: ModelFit, model: Runner, trials: Sequence[Trial]
) -> tuple[Feed | None, list[str]]:
    """An input that is named a mask, or a padded text's. Also what the report says of it."""
    if all(field.form != "embedding" for field in spec.outputs):
        return None, []
    parts = request_parts(spec.inputs)
    for place, feed in enumerate(fit.feeds):
        index = parts[feed.input][0]
        field = spec.inputs[index]
        if feed.length:
            source = parts.index((index, "attention_mask"))
            return Feed(name=feed.name, position=0, input=source, length=feed.length), []
        names = f"{field.name} {model.parameters[feed.position].name}".lower()
        if field.encoding == "list" and "mask" in names:
            tensors = _most_telling(trials, place)
            zero_counts = {
                kept == 0
                for kept, hidden in _CONVENTIONS
                if _hides(model, tensors, place, kept, hidden)
            }
            named = bool(re.search(r"pad\w*_?mask", names))
            inverted = zero_counts.pop() if len(zero_counts) == 1 else named
            counted = "0" if inverted else "not 0"
            line = f'A mean over tokens takes those where "{feed.name}" is {counted}.'
            return Feed(name=feed.name, position=0, input=feed.input, inverted=inverted), [line]
    return None, []


def _most_telling(trials: Sequence[Trial], place: int) -> Tensors:
    """Those with the largest mask that lines up with the tokens, and is not merely broadcast."""

    def worth(tensors: Tensors) -> tuple[int, int]:
        mask = tensors[place]
        return sum(one.shape[:2] == mask.shape for one in tensors), mask.numel()

    return max((trial.sample.tensors for trial in trials), key=worth)


def _hides(model: Runner, tensors: Tensors, place: int, kept: float, hidden: float) -> bool:
    """Whether the states of the other tokens ignore a last token that is marked as padding."""
    shape = tensors[place].shape
    if len(shape) != 2 or shape[1] < 2 or (hidden < 0 and not tensors[place].is_floating_point()):
        return False
    before = [tensor.clone() for tensor in tensors]
    before[place][:, :-1], before[place][:, -1] = kept, hidden
    after = [tensor.clone() for tensor in before]
    for index, (one, other) in enumerate(zip(before, after, strict=True)):
        if index != place and one.shape[:2] == shape:
            one[:, -1], other[:, -1] = 0, 1  # valid as ids too
    first, second = model.attempt(before), model.attempt(after)
    return 0 < len(first) == len(second) and all(
        difference(one[:, :-1], other[:, :-1]) <= _ROUNDING and bool(one[:, :-1].any())
        for one, other in zip(first.values(), second.values(), strict=True)
        if one.dim() == 3
    )
