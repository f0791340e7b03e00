"""Turns the original's outputs into the replies that the check expects."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from torch import Tensor

from torchcdk.builder.study.study import Study
from torchcdk.reference.base import NoReply
from torchcdk.reference.difference import difference, size_of
from torchcdk.reference.probes import Probe
from torchcdk.reference.samples import Sample
from torchcdk.reference.tensors import Outputs


def expectations(study: Study, shipped: Sequence[Outputs], limit: float) -> list[Probe]:
    """`shipped` has the shipped model's outputs for the trials, if it differs from the original."""
    trials = [*study.trials, *study.others]
    # A sample is copied when its kind changes, but its tensors stay the same object.
    original = {id(trial.sample.tensors): trial.outputs for trial in trials}
    converted = dict(zip(original, shipped, strict=False))
    probes = []
    for sample in (trial.sample for trial in trials if trial.sample.kind != "part"):
        rows = [id(row.tensors) for row in (sample, *sample.rest)]
        if all(row in original for row in rows):
            outputs = [[side[row] for row in rows if row in side] for side in (original, converted)]
            probes.append(_probe(study, sample, *outputs, limit=limit))
    return probes + [
        _bare(sample, reason) for sample, reason in study.refused if sample.kind != "part"
    ]


def _bare(sample: Sample, refusal: str | None = None) -> Probe:
    return Probe(
        label=sample.label,
        kind=sample.kind,
        is_example=sample.is_example,
        request=sample.request,
        refusal=refusal,
    )


def _probe(
    study: Study, sample: Sample, rows: list[Outputs], shipped: list[Outputs], *, limit: float
) -> Probe:
    reference, spec = study.reference, study.reference.spec
    try:
        fields = reference.reply(sample, rows)
    except NoReply as reason:
        return _bare(sample, str(reason))

    others: dict[str, Any] = {}
    has_steps = any(field.operations or field.type for field in spec.outputs)
    # int8's own limits allow for near ties.
    is_counted = spec.quantize == "int8" and spec.tolerance is None
    if len(shipped) == len(rows) and has_steps and not is_counted:
        with suppress(NoReply):
            others = {field.name: field.value for field in reference.reply(sample, shipped)}

    for index, field in enumerate(fields):
        sources = reference.sources(field.name, rows[0])
        if study.steadiness.unsteady.intersection(sources):
            fields[index] = field.model_copy(update={"measure": None, "value": None})
        elif others.get(field.name, field.value) == field.value:
            continue
        # A step such as argmax or round turns a near tie into a whole difference, which says
        # nothing of the model.
        elif _is_whole(field.value) and all(
            _is_near(study, key, rows[0][key], shipped[0][key], limit) for key in sources
        ):
            fields[index] = field.model_copy(update={"alternative": others[field.name]})
    return _bare(sample).model_copy(update={"fields": tuple(fields)})


def _is_near(study: Study, name: str, right: Tensor, found: Tensor, limit: float) -> bool:
    usual = (trial.outputs.get(name, right) for trial in study.trials)
    return difference(right, found, size_of(right, *usual)) <= limit


def _is_whole(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_whole, value))
    return isinstance(value, int) or (isinstance(value, float) and value.is_integer())
