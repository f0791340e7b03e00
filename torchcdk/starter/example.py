"""A first request for a model, with made-up values.

The settings do not list it under `examples`, where it would pass for a real request.
"""

import base64
import io
import json
import math
import wave
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from torchcdk.sources.opening import load_spec
from torchcdk.spec import Column, Input
from torchcdk.tasks import TASKS
from torchcdk.tasks.task import EXAMPLE_TEXT

_FREE_SIZE = 32


@dataclass(frozen=True)
class Example:
    text: str
    guessed: bool
    """Whether the settings leave a size open, which the model might not."""


def example_request(settings: str, folder: Path) -> Example:
    """For the text of a settings file that is yet to be written in `folder`."""
    keys = YAML(typ="safe", pure=True).load(settings)
    for key in keys.keys() & {"source", "model_file", "tokenizer"}:
        if "://" not in keys[key]:
            keys[key] = (folder.resolve() / keys[key]).resolve()
    spec = load_spec(keys)

    request = dict(TASKS[spec.task].example)
    columns = [column for given in spec.inputs for column in given.features]
    if columns and all(column.name == f"f{place}" for place, column in enumerate(columns)):
        # These names are to be replaced, and a column may then get categories.
        row = [None if column.passes_gaps else _cell(column) for column in columns]
        return Example(json.dumps({"instances": [row]}) + "\n", guessed=False)
    for column in columns:
        request[column.name] = _cell(column)
    for given in () if request else (one for one in spec.inputs if not one.default_json):
        shape = [_size(size, axis) for axis, size in enumerate(given.shape)]
        named = zip(given.shape, shape, strict=True)
        request |= {name: size for name, size in named if isinstance(name, str)}
        request[given.name] = _value(given, shape)
    guessed = any(
        given.encoding in ("list", "base64") and not (isinstance(size, int) and size > 0)
        for given in spec.inputs
        for size in given.shape[1:]
    )
    return Example(json.dumps(request) + "\n", guessed)


def _cell(column: Column) -> object:
    return column.categories[0] if column.categories else 1


def _size(size: int | str, axis: int) -> int:
    if isinstance(size, int) and size > 0:
        return size
    return _FREE_SIZE if axis else 1


def _second_of_silence(sample_rate: int) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as recording:
        recording.setparams((1, 2, sample_rate, 0, "NONE", ""))
        recording.writeframes(bytes(2 * sample_rate))
    return file.getvalue()


def _value(given: Input, shape: list[int]) -> object:
    if given.encoding == "text":
        return EXAMPLE_TEXT
    if given.encoding == "image":
        picture = io.BytesIO()
        Image.linear_gradient("L").convert("RGB").save(picture, "PNG")
        return base64.b64encode(picture.getvalue()).decode()
    if given.encoding == "audio":
        return base64.b64encode(_second_of_silence(given.sample_rate)).decode()
    if given.encoding == "base64":
        return base64.b64encode(bytes(math.prod(shape))).decode()
    # One is a sound id, mask, length and divisor.
    value: object = 0.5 if given.type in ("half", "float", "double") else 1
    for size in reversed(shape):
        value = [value] * size
    return value
