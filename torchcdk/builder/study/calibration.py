"""Which requests calibrate int8, and which judge it. None does both."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.trials import taken
from torchcdk.reference.base import Reference
from torchcdk.reference.generated import CALIBRATION_TEXTS, TEXTS, Spread, generate
from torchcdk.reference.samples import Sample, Trial
from torchcdk.reference.tensors import Tensors

_USUALLY_HELD_OUT = 8
_ENOUGH_EXAMPLES = 16
_GENERATED = 32
_FIRST_SEED = 100  # past those of the trials


def split_for_int8(
    reference: Reference, model: Runner, trials: list[Trial]
) -> tuple[list[Trial], list[Tensors], str]:
    """The trials, with those that judge nothing marked; what calibrates; and the report's line."""
    base = trials[0].sample
    examples = [n for n, trial in enumerate(trials) if trial.sample.kind == "example"]
    count = min(len(examples) // 2, max(len(examples) // 4, _USUALLY_HELD_OUT))
    held_out = {examples[(n + 1) * len(examples) // count - 1] for n in range(count)}
    rest = [n for n, t in enumerate(trials) if t.sample.kind != "part" and n not in held_out]
    calibration, more = [trials[n] for n in rest], list[Trial]()
    judges = [f"{count} of the examples"] * bool(count)

    if any(isinstance(value, str) for value in base.values):
        # Generated texts are made from the neutral ones, so they must not calibrate.
        if len(examples) < _ENOUGH_EXAMPLES:
            calibration = [trials[n] for n in rest if examples]
            calibration += taken(model, _about(reference, base, CALIBRATION_TEXTS))
        more = list(taken(model, _about(reference, base, TEXTS)))
        judges.append(f"{len(more)} neutral texts")
    elif not held_out:
        more = _generated(reference, model, base)
        judges.append(f"{len(more)} generated requests")

    marked = list(trials)
    for n in rest:
        marked[n] = replace(trials[n], sample=replace(trials[n].sample, kind="calibration"))
    line = f"int8 is judged on {' and '.join(judges)}, which did not calibrate it."
    return marked + more, [trial.sample.tensors for trial in calibration], line


def _about(reference: Reference, base: Sample, texts: Iterable[str]) -> Iterator[Sample]:
    for text in texts:
        values = [text if isinstance(old, str) else old for old in base.values]
        yield replace(reference.sample(values), label=f'the neutral text "{text[:40]}"')


def _generated(reference: Reference, model: Runner, base: Sample) -> list[Trial]:
    """Of the widest values to which the model gives finite answers."""
    for spread in (Spread.WIDE, Spread.UNIT):
        seeds = range(_FIRST_SEED, _FIRST_SEED + _GENERATED)
        values = (generate(reference.spec, base.sizes, spread, seed) for seed in seeds)
        if found := [one for one in taken(model, map(reference.sample, values)) if one.finite]:
            return found
    return []
