"""What a YOLO's exporter writes beside the model: its size, its task and its class names."""

import ast
import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torchcdk.model_files.onnx_model import load_onnx


@dataclass(frozen=True)
class ExportNotes:
    task: str
    head: str
    size: tuple[int, int] | None
    labels: tuple[str, ...]

    @classmethod
    def of(cls, file: Path) -> Self:
        notes = _of_torchscript(file) if zipfile.is_zipfile(file) else _of_onnx(file)
        return cls(
            task=str(notes.get("task", "")),
            head=str(notes.get("head", "")),
            size=_size(notes.get("imgsz") or notes.get("shape")),
            labels=_labels(notes.get("names")),
        )


def _of_torchscript(file: Path) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive, suppress(ValueError, TypeError):
        for name in archive.namelist():
            if name.endswith("/extra/config.txt"):
                return dict(json.loads(archive.read(name)))
    return {}


def _of_onnx(file: Path) -> dict[str, Any]:
    if (model := load_onnx(file)) is None:
        return {}
    notes = {}
    for entry in model.metadata_props:
        notes[entry.key] = entry.value
        with suppress(ValueError, SyntaxError):
            notes[entry.key] = ast.literal_eval(entry.value)
    return notes


def _size(noted: object) -> tuple[int, int] | None:
    match noted:
        case [*_, int(height), int(width)]:
            return height, width
        case int(side):
            return side, side
    return None


def _labels(names: object) -> tuple[str, ...]:
    """Ultralytics keeps the numbered names in the order of the data set's file."""
    if isinstance(names, dict) and all(str(index).isdecimal() for index in names):
        names = [names[index] for index in sorted(names, key=int)]
    return tuple(map(str, names)) if isinstance(names, list | tuple) else ()
