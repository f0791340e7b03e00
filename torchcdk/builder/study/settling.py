"""Lets a model's own files say how it takes an image. The function is then compiled for that."""

import json
import pkgutil
from dataclasses import dataclass, field

from torchcdk.builder.job import ModelJob
from torchcdk.builder.study.runner import Runner
from torchcdk.reference.base import Settled
from torchcdk.spec import Input, Spec
from torchcdk.tasks import TASKS


@dataclass
class Settlement:
    spec: Spec
    labels: tuple[str, ...] = ()
    lines: list[str] = field(default_factory=list)


def settle(job: ModelJob, model: Runner) -> Settlement:
    spec, name = job.spec, TASKS[job.spec.task].settle
    if not (name and model.parameters and [one.encoding for one in spec.inputs] == ["image"]):
        return Settlement(spec)
    found: Settled = pkgutil.resolve_name(name)(
        spec, model, model.parameters[0].shape or (), job.model
    )
    lines = [f"From the model: {told(found.input, spec.inputs[0])}."] * (
        found.input != spec.inputs[0]
    )
    lines += [f"From the model: {len(found.labels)} labels."] * bool(
        found.labels and not spec.labels
    )
    return Settlement(spec.model_copy(update={"inputs": (found.input,)}), found.labels, lines)


def told(new: Input, old: Input) -> str:
    """The keys in which they differ, as the settings write them."""
    keys = {key: value for key, value in new if value != getattr(old, key) and key != "shape"}
    return ", ".join(f"{key}: {json.dumps(value)}".replace('"', "") for key, value in keys.items())
