"""Reads the settings' `examples`: request files, images, recordings and texts."""

import base64
import csv
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from torchcdk.errors import BuildError
from torchcdk.fitting.scalars import default_of
from torchcdk.fitting.sizes import Sizes, shape_at
from torchcdk.reference.column_names import cells_of, place_of
from torchcdk.reference.samples import Sample, Value
from torchcdk.reference.tensors import ABSENT, DTYPES, cause
from torchcdk.spec import Input, Spec
from torchcdk.text_files import decode

T = TypeVar("T")


def read_examples(
    spec: Spec,
    read: Callable[[dict[str, Any]], Sample],
    requests_in: Callable[[Spec, Path], Iterator[dict[str, Any]]] | None = None,
) -> list[Sample]:
    return [
        replace(sample, label=label, kind="example", is_example=True)
        for label, sample in labelled_examples(spec, read, requests_in)
    ]


def labelled_examples(
    spec: Spec,
    read: Callable[[dict[str, Any]], T],
    requests_in: Callable[[Spec, Path], Iterator[dict[str, Any]]] | None = None,
) -> list[tuple[str, T]]:
    """What `read` makes of each request. It raises ValueError for one that is not taken."""
    found = []
    for path in spec.examples:
        try:
            requests = list((requests_in or _requests)(spec, path))
            for number, request in enumerate(requests, start=1):
                label = f"the example {path.name}" + f" (request {number})" * (len(requests) > 1)
                found.append((label, read(request)))
        except (OSError, ValueError, TypeError, RuntimeError, OverflowError, csv.Error) as error:
            raise BuildError(
                f"The example {path.name} is not a request that these settings take: "
                f"{cause(error)}."
            ) from error
    return found


def _requests(spec: Spec, path: Path) -> Iterator[dict[str, Any]]:
    """Each as a single request for a prediction."""
    data, first = path.read_bytes(), spec.inputs[0]
    lone = first.encoding if _has_one_main_input(spec) else None
    optional = [field.name for field in spec.inputs if field.default_json]
    if documents := _json_objects(data):
        for document in documents:
            if all(
                field.name != "action" and "action" not in field.columns for field in spec.inputs
            ):
                document.pop("action", None)
            if "instances" not in document or first.name in document:
                yield document
                continue
            shared = {key: document[key] for key in ("columns",) if key in document}
            shared["parameters"] = {name: _optional(name, document) for name in optional}
            shared = {key: value for key, value in shared.items() if value}
            for item in document["instances"]:
                is_request = isinstance(item, dict) and not (lone and "b64" in item)
                yield shared | (item if is_request else {first.name: item})
    elif lone in ("image", "audio"):
        yield {first.name: base64.b64encode(data).decode()}
    elif lone == "text":
        # As `invoke` sends it: an editor's line ends are no part of the text.
        text = decode(data, path.name)
        yield {first.name: text.replace("\r\n", "\n").rstrip("\n")}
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


def _has_one_main_input(spec: Spec) -> bool:
    return len(spec.inputs) == 1 or sum(not field.default_json for field in spec.inputs) == 1


def _optional(name: str, request: dict[str, Any]) -> Any:
    """None if the request leaves it out."""
    parameters = request.get("parameters")
    inside = parameters.get(name) if isinstance(parameters, dict) else None
    return inside if request.get(name) is None else request[name]


def values_of(spec: Spec, request: dict[str, Any]) -> list[Value]:
    required = [field for field in spec.inputs if not field.default_json]
    values = _required_values(required, request)
    sizes = {
        size: found
        for field, value in zip(required, values, strict=True)
        if isinstance(value, torch.Tensor)
        for size, found in zip(field.shape, value.shape, strict=True)
        if isinstance(size, str)
    }
    for field in spec.inputs[len(required) :]:
        if (value := _optional(field.name, request)) is None:
            values.append(default_value(field, sizes))
        else:
            values.append(_value(field, value, sizes | request, alone=False))
    return values


def default_value(field: Input, sizes: Sizes) -> torch.Tensor:
    default = default_of(field)
    if default is None:
        return ABSENT
    tensor = torch.tensor(default, dtype=DTYPES[field.type])
    if not tensor.dim():
        return tensor.expand(shape_at(field, sizes)).contiguous()
    return tensor if tensor.dim() > 1 else tensor.reshape([int(size) for size in field.shape])


def _required_values(inputs: list[Input], request: dict[str, Any]) -> list[Value]:
    if len(inputs) == 1:
        field = inputs[0]
        is_row = 0 < len(field.columns) == len(cells_of(request, field.columns))
        if is_row and not isinstance(request.get(field.name), list | dict):
            return [_value(field, request, request, alone=True)]
        key = next((key for key in (field.name, "data", "body", "inputs") if key in request), None)
        if key is not None or field.columns:
            return [_value(field, request if key is None else request[key], request, alone=True)]
    for field in inputs:
        if field.name not in request:
            raise ValueError(f'it has no field "{field.name}"')
    return [_value(field, request[field.name], request, alone=False) for field in inputs]


def _value(field: Input, value: Any, request: dict[str, Any], *, alone: bool) -> Value:
    wrapped = isinstance(value, dict) and isinstance(value.get("b64"), str)
    if field.encoding == "list" and not wrapped:
        rows = _rows(field, value, _places(field, request.get("columns"), alone=alone))
        return _shaped(field, torch.tensor(rows, dtype=DTYPES[field.type]), request)
    if not wrapped and not isinstance(value, str):
        raise ValueError(f'"{field.name}" is not a string')
    if field.encoding == "text" and not wrapped:
        return str(value)
    text = value["b64"] if wrapped else value
    data = base64.urlsafe_b64decode(text.rpartition(",")[2] + "==")
    if field.encoding == "text":
        return data.decode()
    if field.encoding in ("image", "audio"):
        return data
    return _shaped(field, torch.from_numpy(np.frombuffer(data, np.uint8).copy()), request)


def _places(field: Input, names: Any, *, alone: bool) -> tuple[list[int], int] | None:
    """Where each of the field's columns lies in a row of those that the request names."""
    if not field.columns or not isinstance(names, list):
        return None

    found = {column: place_of(column, names, field.columns) for column in field.columns}
    places = [place for place in found.values() if place is not None]
    if not places and (not alone or all(isinstance(name, int) for name in names)):
        return None
    if missing := [column for column, place in found.items() if place is None]:
        raise ValueError(f'its "columns" have no "{missing[0]}"')
    return places, len(names)


def _rows(field: Input, value: Any, order: tuple[list[int], int] | None) -> Any:
    """Turns rows that are objects, or in the request's own order, into the field's columns."""
    if field.columns and isinstance(value, list):
        if order and not any(isinstance(item, list | dict) for item in value[:1]):
            places, width = order
            if len(value) % width:
                raise ValueError(f"a row has {len(value)} values, but it names {width} columns")
            return [value[start + n] for start in range(0, len(value), width) for n in places]
        return [_rows(field, item, order) for item in value]
    if not field.columns or not isinstance(value, dict):
        return value
    cells = cells_of(value, field.columns)
    if missing := [column for column in field.columns if column not in cells]:
        raise ValueError(f'a row has no column "{missing[0]}"')
    return list(cells.values())


def _shaped(field: Input, tensor: torch.Tensor, request: dict[str, Any]) -> torch.Tensor:
    shape = [int(request.get(size, -1)) if isinstance(size, str) else size for size in field.shape]
    if not tensor.numel():
        raise ValueError(f'"{field.name}" is empty, which the build tries by itself')
    if tensor.dim() > 1:
        given = [1] * (len(shape) - tensor.dim()) + list(tensor.shape)
        while len(given) > len(shape) and given[0] == 1:
            del given[0]
        if len(given) == len(shape) and all(
            size in (-1, actual) for size, actual in zip(shape, given, strict=True)
        ):
            return tensor.reshape(given)
    elif shape.count(-1) <= 1:
        known = abs(math.prod(shape))
        if tensor.numel() == known or (-1 in shape and known and tensor.numel() % known == 0):
            return tensor.reshape(shape)
    raise ValueError(f'"{field.name}" has the shape {list(tensor.shape)}, not {list(field.shape)}')
