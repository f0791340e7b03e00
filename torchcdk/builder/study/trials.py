"""Finds inputs that the original model takes, and records its answers."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

from torchcdk.builder.study.runners.runner import Runner
from torchcdk.errors import BuildError, Misfit
from torchcdk.fitting.sizes import Sizes, guesses, named_shape, neighbours, variables
from torchcdk.reference.base import Reference
from torchcdk.reference.generated import Spread, generate, resize
from torchcdk.reference.samples import Preprocessor, Sample, Trial
from torchcdk.reference.tensors import DTYPES, cause, describe, type_name
from torchcdk.spec import Spec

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
    return trials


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
