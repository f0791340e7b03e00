"""More requests to judge a quantized model on, since a few say little of its error."""

from dataclasses import replace

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.trials import taken
from torchcdk.reference.base import Reference
from torchcdk.reference.generated import TEXTS, Spread, generate
from torchcdk.reference.samples import Sample, Trial

_GENERATED = 32
_FIRST_SEED = 100  # past those of the trials


def more_trials(reference: Reference, model: Runner, trials: list[Trial]) -> list[Trial]:
    """A model errs most where it is unsure, as on neutral texts. int8 needs enough to count."""
    base = trials[0].sample
    if any(isinstance(value, str) for value in base.values):
        return list(taken(model, (_about(reference, base, text) for text in TEXTS)))
    if reference.spec.quantize != "int8" or sum(one.sample.is_example for one in trials) > 1:
        return []
    # Of the widest values to which the model gives finite answers.
    for spread in (Spread.WIDE, Spread.UNIT):
        seeds = range(_FIRST_SEED, _FIRST_SEED + _GENERATED)
        values = (generate(reference.spec, base.sizes, spread, seed) for seed in seeds)
        if found := [one for one in taken(model, map(reference.sample, values)) if one.finite]:
            return found
    return []


def _about(reference: Reference, base: Sample, text: str) -> Sample:
    values = [text if isinstance(old, str) else old for old in base.values]
    return replace(reference.sample(values), label=f'the neutral text "{text[:40]}"')
