"""How a detector takes its photo, where the settings do not say."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.model_files.export_notes import ExportNotes
from torchcdk.reference.base import Settled
from torchcdk.reference.tensors import DTYPES, Outputs, Tensors
from torchcdk.spec import Spec
from torchcdk.tasks.object_detector.families import family_of

_USUAL_SIDES = (640, 416, 320, 512, 1280)


def settle(
    spec: Spec, model: Callable[[Tensors], Outputs], shape: tuple[int, ...], file: Path
) -> Settled:
    """`shape` is the one that the model declares for its input, if any."""
    [given], notes = spec.inputs, ExportNotes.of(file)
    if notes.task == "classify":
        raise Misfit(f"{file.name} is Ultralytics' classifier. Use `handler: image_classifier`.")
    if notes.task == "obb" or notes.head == "RTDETRDecoder":
        raise Misfit(
            f"{file.name} is Ultralytics' {notes.head or notes.task} model, whose "
            "outputs are not YOLO's upright boxes. Describe them with `input` and `return`."
        )
    labels = notes.labels
    is_sized = {"resize", "crop", "max_size", "pad"} & set(spec.written_steps)
    if spec.assembly or (is_sized and not given.letterbox):
        return Settled(given, labels)

    is_last = given.layout == "nhwc" or (shape[3:] == (given.channels,) != shape[1:2])
    declared = shape[1:3] if is_last else shape[2:]
    fixed = [declared] if len(declared) == 2 and min(declared) > 0 else []
    likely = [notes.size] if notes.size else [(side, side) for side in _USUAL_SIDES]
    for height, width in [given.letterbox] if given.letterbox else fixed or likely:
        pixels = torch.rand(1, given.channels, height, width, generator=torch.Generator())
        pixels = pixels.permute(0, 2, 3, 1).contiguous() if is_last else pixels
        try:
            outputs = model([pixels.to(DTYPES[given.cast or "float"])])
            family = family_of(outputs, len(spec.labels or labels), None)
        except Exception:
            continue  # the trials will say what is wrong
        if family.name.startswith("yolo"):
            steps: dict[str, Any] = {"letterbox": (height, width)}
            steps |= {} if "interpolation" in spec.written_steps else {"interpolation": "opencv"}
            return Settled(given.with_steps(**steps), labels)
        if fixed and not given.letterbox:
            given = given.with_steps(resize=(height, width))
        break
    return Settled(given, labels)
