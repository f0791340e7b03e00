"""Finds the sizes that may be 0: those at which the shipped model answers as the original does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch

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
from torchcdk.reference.tensors import Outputs, Tensors
from torchcdk.spec import Input

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class _Emptied:
    names: frozenset[str]
    """Of the sizes that are 0."""
    tensors: Tensors
    outputs: Outputs
    """The original's."""


def with_empty_sizes(
    shipment: Shipment, study: Study, conversion: Conversion, original: Runner
) -> Shipment:
    """The shipment, with a fit that refuses an empty input wherever no right answer was seen."""
    spec = shipment.spec
    lists = [given for given in spec.inputs if given.encoding in ("list", "base64")]
    roles = variables(lists)
    if not (roles and study.trials):
        return shipment
    taken = list(_taken(study, original, roles))
    wrong: set[str] = set()
    if taken and conversion.is_changed:
        limit = max(limit_of(spec, original), original.rounding)
        with Isolated(open_shipped(shipment, conversion)) as shipped:
            wrong.update(*(one.names for one in taken if not _agrees(shipped, one, study, limit)))
    if wrong:
        study.lines.append(
            f"A request in which {' or '.join(sorted(wrong))} is 0 gets an error, since "
            f"{spec.engine} does not answer it as the original does."
        )
    allowed = {name for one in taken for name in one.names} - wrong
    fields = {given.name: given for given in lists}
    feeds = tuple(
        _bounded(feed, fields[feed.name], allowed) if feed.name in fields else feed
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
            tensors = study.reference.sample(resize(spec, base, sizes)).tensors
            outputs = _answer(model, tensors)
            if outputs and all(map(_is_finite, outputs.values())):
                yield _Emptied(names, tensors, outputs)


def _is_finite(output: torch.Tensor) -> bool:
    """A mean of nothing is NaN, and no answer."""
    return bool(output.isfinite().all())


def _answer(model: Isolated, tensors: Tensors) -> Outputs | None:
    try:
        answer = model(tensors, _PATIENCE_SECONDS)
    except TooCostly:
        return None
    return None if isinstance(answer, str) else answer


def _agrees(shipped: Isolated, emptied: _Emptied, study: Study, limit: float) -> bool:
    outputs, usual = _answer(shipped, emptied.tensors) or {}, study.trials[0].outputs
    return all(
        name in outputs
        and difference(right, outputs[name], size_of(right, usual.get(name, right))) <= limit
        for name, right in emptied.outputs.items()
    )


def _bounded(feed: Feed, field: Input, allowed: set[str]) -> Feed:
    shape = named_shape(field)
    if feed.channels_last:
        shape = tuple(shape[axis] for axis in (0, 2, 3, 1))
    unbounded = (Bounds(least=0, most=None),) * len(shape)
    sizes = list(feed.sizes or unbounded)
    for axis, (name, bounds) in enumerate(zip(shape, sizes, strict=False)):
        if isinstance(name, str) and bounds.least <= 1:
            sizes[axis] = Bounds(least=int(name not in allowed), most=bounds.most)
    return feed.model_copy(update={"sizes": () if tuple(sizes) == unbounded else tuple(sizes)})
