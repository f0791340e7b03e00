"""Reads the settings' `examples`: request files, images and texts."""

import base64
import io
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError

from torchcdk.container.model.runner import DTYPES, cause
from torchcdk.container.model.samples import Preprocessor, Sample, Value
from torchcdk.errors import BuildError
from torchcdk.spec import Input, Spec


def read_examples(preprocessor: Preprocessor) -> list[Sample]:
    samples = []
    for path in preprocessor.spec.examples:
        try:
            for values in _requests(preprocessor.spec, path):
                samples.append(preprocessor.sample(values, origin=path.name))
        except (OSError, ValueError, TypeError, RuntimeError, OverflowError) as error:
            raise BuildError(
                f"The example {path.name} is not a request that these settings take: "
                f"{cause(error)}."
            ) from error
    return samples


def _requests(spec: Spec, path: Path) -> Iterator[list[Value]]:
    data = path.read_bytes()
    lone = spec.inputs[0].encoding if len(spec.inputs) == 1 else None
    documents = _json_objects(data)
    if documents:
        for document in documents:
            batch = "instances" in document and spec.inputs[0].name not in document
            for request in document["instances"] if batch else [document]:
                yield _values(spec, request)
    elif lone == "image":
        yield [_image(data)]
    elif lone == "text":
        yield [data.decode(json.detect_encoding(data))]
    else:
        raise ValueError("it must be a JSON object with the input fields")


def _json_objects(data: bytes) -> list[dict[str, Any]]:
    """The file's one object, or its JSON Lines; nothing if it is neither."""
    for parts in ([data], [line for line in data.splitlines() if line.strip()]):
        try:
            documents = [json.loads(part) for part in parts]
        except ValueError:
            continue
        if all(isinstance(document, dict) for document in documents):
            return documents
    return []


def _values(spec: Spec, request: Any) -> list[Value]:
    if len(spec.inputs) == 1:
        field = spec.inputs[0]
        fields = request if isinstance(request, dict) else {}
        key = next((key for key in (field.name, "data", "body", "b64") if key in fields), None)
        if key is not None or not fields or field.columns:
            return [_value(field, request if key is None else fields[key], fields)]
    for field in spec.inputs:
        if not isinstance(request, dict) or field.name not in request:
            raise ValueError(f'it has no field "{field.name}"')
    return [_value(field, request[field.name], request) for field in spec.inputs]


def _value(field: Input, value: Any, request: dict[str, Any]) -> Value:
    if field.encoding == "list":
        tensor = torch.tensor(_rows(field, value), dtype=DTYPES[field.type])
        return _shaped(field, tensor, request)
    if isinstance(value, dict):
        value = value.get("b64")
    if not isinstance(value, str):
        raise ValueError(f'"{field.name}" is not a string')
    if field.encoding == "text":
        return value
    data = base64.urlsafe_b64decode(value.rpartition(",")[2] + "==")
    if field.encoding == "image":
        return _image(data)
    return _shaped(field, torch.from_numpy(np.frombuffer(data, np.uint8).copy()), request)


def _rows(field: Input, value: Any) -> Any:
    """Turns rows that are objects into lists, in the order of the columns."""
    if field.columns and isinstance(value, list):
        return [_rows(field, item) for item in value]
    if not field.columns or not isinstance(value, dict):
        return value
    if missing := [column for column in field.columns if column not in value]:
        raise ValueError(f'a row has no column "{missing[0]}"')
    return [value[column] for column in field.columns]


def _shaped(field: Input, tensor: torch.Tensor, request: dict[str, Any]) -> torch.Tensor:
    shape = [int(request.get(size, -1)) if isinstance(size, str) else size for size in field.shape]
    if not tensor.numel():
        raise ValueError(f'"{field.name}" is empty')
    if tensor.dim() > 1:
        given = [1] * (len(shape) - tensor.dim()) + list(tensor.shape)
        if len(given) == len(shape) and all(
            size in (-1, actual) for size, actual in zip(shape, given, strict=True)
        ):
            return tensor.reshape(given)
    elif shape.count(-1) <= 1:
        known = abs(math.prod(shape))
        if tensor.numel() == known or (-1 in shape and known and tensor.numel() % known == 0):
            return tensor.reshape(shape)
    raise ValueError(f'"{field.name}" has the shape {list(tensor.shape)}, not {list(field.shape)}')


def _image(data: bytes) -> Image.Image:
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    except UnidentifiedImageError:
        raise ValueError("it holds no image in a known format") from None
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey; the handler scales it
        image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
    return image.convert("RGB")
