"""Compares a deployed function's replies with those of the same build on this machine."""

import base64
import io
import json
import operator
from collections.abc import Iterator
from typing import Any

from PIL import Image
from pydantic import Field

from torchcdk.bundling.options import Bundling
from torchcdk.bundling.results import FunctionPackage, Package
from torchcdk.errors import TorchCdkError
from torchcdk.local import start_package
from torchcdk.local.requests import for_model
from torchcdk.spec import Frozen
from torchcdk.testing.function import errors_of, example_requests

_TIMEOUT_SECONDS = 900
_PNG_IN_BASE64 = "iVBORw0KGgo"


class Exchange(Frozen):
    name: str
    request: str
    reply: Any


class Record(Frozen):
    """All that a smoke test needs, so that it can run with no model and no build."""

    tolerance: float
    cases: tuple[Exchange, ...] = Field(min_length=1)


def record_replies(package: FunctionPackage, bundling: Bundling) -> Record:
    """Asks each model its examples, or else the request that the build started it with."""
    requests = [
        (f"{model}: {name}", for_model(request, model, is_table=alone.spec.is_table))
        for model, alone in package.models.named().items()
        for name, request in _requests(alone)
    ] or _requests(package.models.models[0])
    cases = []
    with start_package(package, bundling=bundling) as function:
        for name, request in requests:
            answer = function.invoke(request, timeout=_TIMEOUT_SECONDS)
            if errors := errors_of(request, answer):
                raise TorchCdkError(f"The function refuses {name}: {errors[0]}")
            cases.append(Exchange(name=name, request=request.decode(), reply=answer.json()))
    tolerance = max(alone.spec.model_tolerance for alone in package.models)
    return Record(tolerance=tolerance, cases=tuple(cases))


def _requests(package: Package) -> list[tuple[str, bytes]]:
    spec, probe = package.spec, package.found.probe
    if requests := example_requests(spec):
        return requests
    if not probe:
        raise TorchCdkError(f"{spec.path} has nothing to ask the function. Add `examples` to it.")
    return [("a generated request", probe.encode())]


def differences(expected: Any, got: Any, tolerance: float, place: str = "reply") -> Iterator[str]:
    """Floats may differ by `tolerance` (relative, above 1), since CPUs round differently."""
    if isinstance(expected, dict) and isinstance(got, dict) and expected.keys() == got.keys():
        for key in expected:
            compare = _class_differences if _are_classes(expected[key], got[key]) else differences
            if key == "mask" and _is_png(expected[key]) and _is_png(got[key]):
                compare = _mask_differences
            yield from compare(expected[key], got[key], tolerance, f"{place}.{key}")
    elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        for index, pair in enumerate(zip(expected, got, strict=True)):
            yield from differences(pair[0], pair[1], tolerance, f"{place}[{index}]")
    elif not _same(expected, got, tolerance):
        yield f"{place} is {_shown(got)}, not {_shown(expected)}"


def _are_classes(expected: Any, got: Any) -> bool:
    return (
        isinstance(expected, list)
        and isinstance(got, list)
        and len(expected) == len(got)
        and all(
            isinstance(entry, dict) and entry.keys() == {"index", "label", "probability"}
            for entry in expected + got
        )
    )


def _class_differences(expected: Any, got: Any, tolerance: float, place: str) -> Iterator[str]:
    """Classes that all but tie may change places, or trade the last one with a class not shown."""
    by_index = {entry["index"]: entry for entry in expected}
    for rank, entry in enumerate(got):
        last = {**entry, "probability": expected[-1]["probability"]}
        wanted = by_index.get(entry["index"], last if rank else expected[0])
        yield from differences(wanted, entry, tolerance, f"{place}[{rank}]")
        if not _same(expected[rank]["probability"], entry["probability"], tolerance):
            yield f"{place}[{rank}] is {_shown(entry)}, not {_shown(expected[rank])}"


def _is_png(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_PNG_IN_BASE64)


def _mask_differences(expected: Any, got: Any, tolerance: float, place: str) -> Iterator[str]:
    """Two classes all but tie along every border, so a few pixels may go either way."""
    right, found = (Image.open(io.BytesIO(base64.b64decode(png))) for png in (expected, got))
    share = 1.0
    if (right.size, right.mode) == (found.size, found.mode):
        share = sum(map(operator.ne, right.tobytes(), found.tobytes())) / right.width / right.height
    if share > tolerance:
        yield f"{place} differs in {min(share, 1):.2%} of its pixels"


def _same(expected: Any, got: Any, tolerance: float) -> bool:
    types = {type(expected), type(got)}
    if float in types and types <= {int, float}:
        return bool(abs(got - expected) <= tolerance * max(1, abs(expected)))
    return len(types) == 1 and bool(expected == got)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"a list of {len(value)}"
    text = json.dumps(value)
    return text if len(text) <= 120 else f"{text[:117]}..."
