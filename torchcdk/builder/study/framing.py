"""Lets a model's own files say how it takes an image."""

import json
import pkgutil

from torchcdk.builder.job import ModelJob
from torchcdk.builder.study.runners.runner import Runner
from torchcdk.reference.base import Settled
from torchcdk.spec import Input, Learned
from torchcdk.tasks import TASKS


def framed(job: ModelJob, model: Runner) -> tuple[Learned, tuple[str, ...], list[str]]:
    """Also gives the labels in those files, and the report's lines."""
    spec, name = job.spec, TASKS[job.spec.task].settle
    if not (name and model.parameters and [one.encoding for one in spec.inputs] == ["image"]):
        return Learned(), (), []
    found: Settled = pkgutil.resolve_name(name)(
        spec, model, model.parameters[0].shape or (), job.model
    )
    lines = []
    if found.input != spec.inputs[0]:
        lines.append(f"From the model: {told(found.input, spec.inputs[0])}.")
    if found.labels and not spec.labels:
        lines.append(f"From the model: {len(found.labels)} labels.")
    return Learned(inputs=(found.input,)), found.labels, lines


def told(new: Input, old: Input) -> str:
    """The keys in which they differ, as the settings write them."""
    keys = {key: value for key, value in new if value != getattr(old, key) and key != "shape"}
    return ", ".join(f"{key}: {json.dumps(value)}".replace('"', "") for key, value in keys.items())
