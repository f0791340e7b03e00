"""Finds inputs that the original model takes, and records its answers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from torchcdk.container.model.examples import read_examples
from torchcdk.container.model.generated import Spread, generate, resize
from torchcdk.container.model.runner import DTYPES, Outputs, Runner, cause, describe, type_name
from torchcdk.container.model.samples import Preprocessor, Sample, argument_fields
from torchcdk.errors import BuildError, Misfit
from torchcdk.fitting.sizes import Sizes, guesses, named_shape, neighbours, variables
from torchcdk.spec import Spec

_FEWEST_TRIALS = 4
_SIZES_PER_VARIABLE = 2
_LARGEST_INPUT = 1 << 28


@dataclass(frozen=True)
class Trial:
    sample: Sample
    outputs: Outputs

    @property
    def finite(self) -> bool:
        return all(output.isfinite().all() for output in self.outputs.values())


def find_trials(spec: Spec, model: Runner) -> list[Trial]:
    """At least one trial, and several sizes of each variable if the model takes them."""
    _check_sizes(spec)
    _check_parameters(spec, model)
    preprocessor = Preprocessor(spec)
    if spec.examples:
        trials, spread = [_must_run(model, sample) for sample in read_examples(preprocessor)], None
    else:
        trials, spread = _search(preprocessor, model)
    if not trials:
        raise BuildError("The `examples` hold no request.")

    base = trials[0].sample
    for steps in neighbours(spec.inputs, base.sizes):
        samples = (
            preprocessor.sample(
                generate(spec, sizes, spread, seed) if spread else resize(spec, base, sizes)
            )
            for seed, sizes in enumerate(steps, start=len(trials))
        )
        new = (one for one in samples if all(one.sizes != old.sample.sizes for old in trials))
        taken = filter(None, (attempt(model, sample) for sample in new))
        for trial in itertools.islice(taken, _SIZES_PER_VARIABLE):
            trials.append(trial)
    return trials


def attempt(model: Runner, sample: Sample) -> Trial | None:
    try:
        return _must_run(model, sample)
    except Misfit:
        return None


def _must_run(model: Runner, sample: Sample) -> Trial:
    try:
        for parameter, tensor in zip(model.parameters or (), sample.tensors, strict=False):
            if parameter.dtype not in (None, tensor.dtype):
                assert parameter.dtype is not None
                raise TypeError(f"its input {parameter.name} is {type_name(parameter.dtype)}")
        return Trial(sample, model(sample.tensors))
    except Exception as error:
        source = f"the example {sample.origin} gives" if sample.origin else "the settings give"
        raise Misfit(
            f"The model does not take what {source} it ({describe(sample.tensors)}): "
            f"{cause(error)}. Check `shape`, `type` and `cast` under `input`."
        ) from error


def _search(preprocessor: Preprocessor, model: Runner) -> tuple[list[Trial], Spread]:
    """The trials at the first sizes that work, and the values that suit the model best."""
    spec, first_failure = preprocessor.spec, None
    for sizes in _guesses(spec, model):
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
            taken = filter(None, (attempt(model, sample) for sample in more))
            return [*(trials[spread] for spread in order), *taken], order[0]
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


def _guesses(spec: Spec, model: Runner) -> Iterator[Sizes]:
    declared: Sizes = {}
    for (_, field), parameter in zip(argument_fields(spec), model.parameters or (), strict=False):
        for name, size in zip(named_shape(field), parameter.shape or (), strict=False):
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


def _check_parameters(spec: Spec, model: Runner) -> None:
    if model.parameters is None:
        return
    given = [name for name, _ in argument_fields(spec)]
    required = sum(not parameter.optional for parameter in model.parameters)
    for parameter in model.parameters[: max(required, len(given))]:
        if parameter.other_type:
            raise Misfit(
                f"The model's input {parameter.name} is {parameter.other_type}, but a function "
                "passes only tensors. Save a wrapper whose forward takes just those."
            )
    if not required <= len(given) <= len(model.parameters):
        names = ", ".join(parameter.name for parameter in model.parameters)
        raise Misfit(
            f"The model takes {len(model.parameters)} input(s) ({names}), but the settings give "
            f"{len(given)} ({', '.join(given)}). List one entry under `input` for each, in the "
            "model's order; a text gives two, its ids and its attention mask."
        )


def unsteady_outputs(model: Runner, trials: list[Trial]) -> frozenset[str]:
    """The outputs that differ when the model is given the same input again."""
    names: set[str] = set()
    for trial in trials[:3]:
        again = model(trial.sample.tensors)
        names |= {name for name, old in trial.outputs.items() if not _same(old, again.get(name))}
    return frozenset(names)


def _same(old: torch.Tensor, new: torch.Tensor | None) -> bool:
    if new is None or new.shape != old.shape:
        return False
    return torch.allclose(old, new, rtol=1e-5, atol=1e-6, equal_nan=True)
