"""Turns the original's outputs into the replies that the check expects."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from torchcdk.container.model.parity import own_size_error
from torchcdk.container.model.study import Study
from torchcdk.reference.base import NoReply
from torchcdk.reference.probes import Expected, Probe
from torchcdk.reference.samples import Trial
from torchcdk.reference.tensors import Outputs


def expectations(study: Study, shipped: Sequence[Outputs], rounding: float) -> list[Probe]:
    """`shipped` has the shipped model's outputs for the trials, if it differs from the original."""
    probes = [
        _probe(study, trial, shipped[index] if index < len(shipped) else None, rounding)
        for index, trial in enumerate([*study.trials, *study.others])
    ]
    return probes + [
        Probe(label=sample.label, kind=sample.kind, request=sample.request, refusal=reason)
        for sample, reason in study.refused
    ]


def _probe(study: Study, trial: Trial, shipped: Outputs | None, rounding: float) -> Probe:
    reference, sample = study.reference, trial.sample
    probe = Probe(label=sample.label, kind=sample.kind, request=sample.request)
    try:
        fields = reference.reply(sample, trial.outputs)
    except NoReply as reason:
        return probe.model_copy(update={"refusal": str(reason)})

    spec = reference.spec
    others: dict[str, Any] = {}
    if shipped and (
        spec.tolerance is not None or any(field.operations or field.type for field in spec.outputs)
    ):
        with suppress(NoReply):
            others = {name: value for name, _, value in reference.reply(sample, shipped)}

    expected = []
    for name, measure, value in fields:
        sources = reference.sources(name, trial.outputs)
        if study.steadiness.unsteady.intersection(sources):
            expected.append(Expected(name=name, measure=None))
            continue
        # A written tolerance has judged the model's outputs already. And a step such as argmax or
        # round turns a near tie into a whole difference, which says nothing of the model.
        is_accepted = spec.tolerance is not None or (
            shipped is not None
            and _is_whole(value)
            and not spec.quantize
            and all(own_size_error(trial.outputs[key], shipped[key]) <= rounding for key in sources)
        )
        other = others.get(name) if is_accepted and others.get(name) != value else None
        expected.append(Expected(name=name, measure=measure, value=value, alternative=other))
    return probe.model_copy(update={"fields": tuple(expected)})


def _is_whole(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_whole, value))
    return isinstance(value, int) or (isinstance(value, float) and value.is_integer())
