"""Finds inputs that the original model takes, and records its answers."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.errors import BuildError, Misfit
from torchcdk.fitting.sizes import Sizes, guesses, named_shape, neighbours, variables
from torchcdk.reference.arguments import leaving_out
from torchcdk.reference.base import Reference
from torchcdk.reference.generated import Spread, generate, resize
from torchcdk.reference.samples import Preprocessor, Sample, Trial
from torchcdk.reference.tensors import DTYPES, cause, describe, is_absent, type_name
from torchcdk.spec import Input, Spec

_FEWEST_TRIALS = 4
_SIZES_PER_VARIABLE = 2
_LARGEST_INPUT = 1 << 28


def find_trials(reference: Reference, model: Runner) -> list[Trial]:
    """At least one trial, and several sizes of each variable if the model takes them."""
    spec = reference.spec
    _check_sizes(spec)
    spread: Spread | None = None
    if spec.examples:
        trials = [_must_run(model, row) for one in reference.examples() for row in (one, *one.rest)]
    else:
        trials, spread = _search(reference, model)
    if not trials:
        raise BuildError("The `examples` hold no request.")

    trials[:0] = _with_all_inputs(reference, model, trials[0].sample)
    base = trials[0].sample
    for steps in neighbours(spec.inputs, base.sizes):
        samples = (
            reference.sample(
                generate(spec, sizes, spread, seed) if spread else resize(spec, base, sizes)
            )
            for seed, sizes in enumerate(steps, start=len(trials))
        )
        new = (one for one in samples if all(one.sizes != old.sample.sizes for old in trials))
        for trial in itertools.islice(taken(model, new), _SIZES_PER_VARIABLE):
            trials.append(trial)
    if optional := [field for field in spec.inputs if field.default_json]:
        trials.append(_with_defaults(reference, model, trials, optional))
    return trials


def _with_all_inputs(reference: Reference, model: Runner, example: Sample) -> list[Trial]:
    """The example with made-up values for what it leaves to the model, if it leaves anything."""
    if not any(map(is_absent, example.values)):
        return []
    spec = reference.spec
    samples = (
        reference.sample(
            [
                new if is_absent(old) else old
                for old, new in zip(example.values, generate(spec, sizes, spread, 0), strict=True)
            ]
        )
        for sizes in guesses(spec.inputs, model.size_hints(), example.sizes)
        for spread in (Spread.UNIT, Spread.ONES)
    )
    if trial := next(taken(model, samples), None):
        return [trial]
    raise Misfit(
        f"The model takes no made-up value for the inputs that {example.label} leaves out. List "
        "first an example that has them all."
    )


def _with_defaults(
    reference: Reference, model: Runner, trials: list[Trial], optional: list[Input]
) -> Trial:
    """A default that is a list may suit only some sizes of the other inputs."""
    whole = (one.sample for one in trials if not any(map(is_absent, one.sample.values)))
    samples = [leaving_out(reference, sample, optional) for sample in whole]
    try:
        return next(taken(model, samples), None) or _must_run(model, samples[0])
    except Misfit as misfit:
        raise Misfit(f"The model refuses {samples[0].label}. Check `default`. {misfit}") from None


def generated_samples(reference: Reference, sizes: Sizes) -> Iterator[Sample]:
    for spread in _spreads(reference.spec):
        if spread in (Spread.WIDE, Spread.UNIT):
            yield reference.sample(generate(reference.spec, sizes, spread, spread.value))


def taken(model: Runner, samples: Iterable[Sample]) -> Iterator[Trial]:
    """Leaves out those that the model refuses."""
    for sample in samples:
        with suppress(Misfit):
            yield _must_run(model, sample)


def _must_run(model: Runner, sample: Sample) -> Trial:
    try:
        for position, tensor in zip(model.positions or (), sample.tensors, strict=False):
            parameter = model.parameters[position]
            if parameter.dtype is not None and parameter.dtype != tensor.dtype:
                raise TypeError(f"its input {parameter.name} is {type_name(parameter.dtype)}")
        return Trial(sample, model(sample.tensors))
    except Exception as error:
        source = f"{sample.label} gives" if sample.is_example else "the settings give"
        raise Misfit(
            f"The model does not take what {source} it ({describe(sample.tensors)}): "
            f"{cause(error)}. Check `shape`, `type` and `cast` under `input`."
        ) from error


def _search(preprocessor: Preprocessor, model: Runner) -> tuple[list[Trial], Spread]:
    """The trials at the first sizes that work, and the values that suit the model best."""
    spec, first_failure = preprocessor.spec, None
    for sizes in size_guesses(preprocessor, model):
        trials: dict[Spread, Trial] = {}
        for spread in _spreads(spec):
            if spread in (Spread.ONES, Spread.ZEROS) and trials:
                continue
            sample = preprocessor.sample(generate(spec, sizes, spread, spread.value - 1))
            try:
                trials[spread] = _must_run(model, sample)
            except Misfit as failure:
                first_failure = first_failure or failure
        if trials:
            order = sorted(trials, key=lambda spread: not trials[spread].finite)
            seeds = range(len(Spread) + 1, len(Spread) + 1 + _FEWEST_TRIALS - len(trials))
            more = (preprocessor.sample(generate(spec, sizes, order[0], seed)) for seed in seeds)
            return [*(trials[spread] for spread in order), *taken(model, more)], order[0]
    tried = "No other size or value" if variables(spec.inputs) else "No other value"
    raise Misfit(
        f"{first_failure} {tried} that was tried works either; "
        "if the model needs particular ones, list a real request under `examples`."
    ) from first_failure


def _spreads(spec: Spec) -> list[Spread]:
    dtypes = [DTYPES[field.type] for field in spec.inputs if field.encoding in ("list", "base64")]
    signed = any(dtype.is_signed and not dtype.is_floating_point for dtype in dtypes)
    spreads = [spread for spread in Spread if signed or spread is not Spread.SIGNED]
    return spreads if dtypes else [Spread.WIDE]


def size_guesses(preprocessor: Preprocessor, model: Runner) -> Iterator[Sizes]:
    spec = preprocessor.spec
    declared: Sizes = {}
    for feed in preprocessor.fit.feeds:
        shape = model.parameters[feed.position].shape or ()
        if feed.channels_last and len(shape) == 4:
            shape = (shape[0], shape[3], shape[1], shape[2])
        for name, size in zip(named_shape(feed.field(spec.inputs)), shape, strict=False):
            if isinstance(name, str) and size > 0:
                declared[name] = size
    return guesses(spec.inputs, model.size_hints(), declared)


def _check_sizes(spec: Spec) -> None:
    for field in spec.inputs:
        count = math.prod(abs(size) for size in field.shape if isinstance(size, int))
        if count > _LARGEST_INPUT:
            raise Misfit(
                f'The input "{field.name}" of shape {list(field.shape)} has {count:,} values, '
                "far more than a request can hold. Check its sizes."
            )
