"""Ultralytics' classifiers are not trained with ImageNet's usual steps, and their files say so."""

from pathlib import Path
from typing import Any

from torchcdk.model_files.export_notes import ExportNotes
from torchcdk.reference.base import Settled
from torchcdk.spec import Spec


def settle(spec: Spec, _model: object, _shape: tuple[int, ...], file: Path) -> Settled:
    given, notes = spec.inputs[0], ExportNotes.of(file)
    if notes.task != "classify" or not notes.size:
        return Settled(given)
    height, width = notes.size
    steps: dict[str, Any] = {"means": (), "stddevs": ()}
    if not {"resize", "crop"} & set(spec.written_steps):
        steps |= {"resize": height if height == width else notes.size, "crop": notes.size}
    unwritten = {key: step for key, step in steps.items() if key not in spec.written_steps}
    return Settled(given.with_steps(**unwritten), notes.labels)
