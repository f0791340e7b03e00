"""Finds the sizes that may be 0: those at which the shipped model answers as the original does."""

from collections.abc import Iterator
from dataclasses import replace

from torchcdk.builder.study.formats import open_shipped
from torchcdk.builder.study.parity import limit_of
from torchcdk.builder.study.runners.isolation import Isolated, TooCostly
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.builder.study.shipment import Conversion, Shipment
from torchcdk.builder.study.study import Study
from torchcdk.fitting.sizes import Role, implied_sizes, named_shape, variables
from torchcdk.reference.difference import difference, size_of
from torchcdk.reference.fit import Bounds, Feed
from torchcdk.reference.generated import resize
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Outputs, Tensors

_PATIENCE_SECONDS = 60

_Emptied = tuple[frozenset[str], Trial]
"""The names of the sizes that are 0, and the original's answer there."""


def with_empty_sizes(
    shipment: Shipment, study: Study, conversion: Conversion, original: Runner
) -> Shipment:
    """The shipment, with a fit that refuses an empty input wherever no right answer was seen."""
    spec = shipment.spec
    lists = [given for given in spec.inputs if given.encoding in ("list", "base64")]
    roles = variables(lists)
    if not (roles and study.trials):
        return shipment
    taken = dict(_taken(study, original, roles))
    wrong: set[str] = set()
    if taken and conversion.is_changed:
        limit = max(limit_of(spec, original), original.rounding)
        with Isolated(open_shipped(shipment, conversion)) as shipped:
            for names, trial in taken.items():
                if not _agrees(shipped, trial, study, limit):
                    wrong |= names
    if wrong:
        study.lines.append(
            f"A request in which {' or '.join(sorted(wrong))} is 0 gets an error, since "
            f"{spec.engine} does not answer it as the original does."
        )
    allowed = {name for names in taken for name in names} - wrong
    shapes = {given.name: named_shape(given) for given in lists}
    feeds = tuple(
        _bounded(feed, shapes[feed.name], allowed) if feed.name in shapes else feed
        for feed in shipment.fit.feeds
    )
    return replace(shipment, fit=shipment.fit.model_copy(update={"feeds": feeds}))


def _taken(study: Study, original: Runner, roles: dict[str, Role]) -> Iterator[_Emptied]:
    """A size is tried alone, and with others like it, since models often tie sizes together."""
    spec, base = study.reference.spec, study.trials[0].sample
    free = roles.keys() - implied_sizes(spec.inputs).keys()
    batches = {name for name in free if roles[name] is Role.BATCH}
    groups = [*({name} for name in sorted(free)), batches, free - batches]
    with Isolated(original) as model:
        for names in filter(None, dict.fromkeys(map(frozenset, groups))):
            sizes = base.sizes | dict.fromkeys(names, 0)
            sample = study.reference.sample(resize(spec, base, sizes))
            trial = Trial(sample, _answer(model, sample.tensors))
            if trial.outputs and trial.finite:  # A mean of nothing is NaN, and no answer.
                yield names, trial


def _answer(model: Isolated, tensors: Tensors) -> Outputs:
    """Empty if the model gives none."""
    try:
        answer = model(tensors, _PATIENCE_SECONDS)
    except TooCostly:
        return {}
    return {} if isinstance(answer, str) else answer


def _agrees(shipped: Isolated, emptied: Trial, study: Study, limit: float) -> bool:
    outputs, usual = _answer(shipped, emptied.sample.tensors), study.trials[0].outputs
    return all(
        name in outputs
        and difference(right, outputs[name], size_of(right, usual.get(name, right))) <= limit
        for name, right in emptied.outputs.items()
    )


def _bounded(feed: Feed, shape: tuple[int | str, ...], allowed: set[str]) -> Feed:
    unbounded = (Bounds(least=0, most=None),) * len(shape)
    sizes = list(feed.sizes or unbounded)
    for axis, (name, bounds) in enumerate(zip(shape, sizes, strict=False)):
        if isinstance(name, str) and bounds.least <= 1:
            sizes[axis] = Bounds(least=int(name not in allowed), most=bounds.most)
    return feed.model_copy(update={"sizes": () if tuple(sizes) == unbounded else tuple(sizes)})
