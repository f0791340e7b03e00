"""How a detector takes its photo, where the settings do not say."""

import ast
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from torchcdk.errors import Misfit
from torchcdk.reference.base import Settled
from torchcdk.reference.tensors import DTYPES, Outputs, Tensors
from torchcdk.spec import Spec
from torchcdk.tasks.object_detector.families import family_of

_USUAL_SIDES = (640, 416, 320, 512, 1280)


def settle(
    spec: Spec, model: Callable[[Tensors], Outputs], shape: tuple[int, ...], file: Path
) -> Settled:
    """`shape` is the one that the model declares for its input, if any."""
    [given], notes = spec.inputs, _export_notes(file)
    if notes.get("task") in ("classify", "obb") or notes.get("head") == "RTDETRDecoder":
        raise Misfit(
            f"{file.name} is Ultralytics' {notes.get('head') or notes['task']} model, whose "
            "outputs are not YOLO's upright boxes. Describe them with `input` and `return`."
        )
    labels = _labels(notes.get("names"))
    is_sized = {"resize", "crop", "max_size"} & set(spec.written_steps)
    if spec.assembly or (is_sized and not given.letterbox):
        return Settled(given, labels)

    is_last = given.layout == "nhwc" or (shape[3:] == (given.channels,) != shape[1:2])
    declared = shape[1:3] if is_last else shape[2:]
    fixed = [declared] if len(declared) == 2 and min(declared) > 0 else []
    sizes: list[tuple[int, ...]] = [given.letterbox] if given.letterbox else fixed
    for height, width in sizes or _likely_sizes(notes):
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


def _labels(names: object) -> tuple[str, ...]:
    """Ultralytics keeps the numbered names in the order of the data set's file."""
    if isinstance(names, dict) and all(str(index).isdecimal() for index in names):
        names = [names[index] for index in sorted(names, key=int)]
    return tuple(map(str, names)) if isinstance(names, list | tuple) else ()


def _likely_sizes(notes: dict[str, Any]) -> list[tuple[int, ...]]:
    match notes.get("imgsz") or notes.get("shape"):
        case [*_, int(height), int(width)]:
            return [(height, width)]
        case int(side):
            return [(side, side)]
    return [(side, side) for side in _USUAL_SIDES]


def _export_notes(file: Path) -> dict[str, Any]:
    """What a YOLO's exporter writes beside the model: its size, its task and its class names."""
    notes = {}
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive, suppress(ValueError, TypeError):
            for name in archive.namelist():
                if name.endswith("/extra/config.txt"):
                    notes = dict(json.loads(archive.read(name)))
        return notes
    import onnx  # slow to import

    for entry in onnx.load(file, "protobuf", load_external_data=False).metadata_props:
        notes[entry.key] = entry.value
        with suppress(ValueError, SyntaxError):
            notes[entry.key] = ast.literal_eval(entry.value)
    return notes
