"""Checks an input's `default` against its type and shape."""

import json
import math
from collections.abc import Iterator
from typing import Any

from torchcdk.settings.document import Mistake, Place
from torchcdk.spec import Input

_RANGES = {
    "byte": (0, 2**8 - 1),
    **{
        name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        for name, bits in {"char": 8, "short": 16, "int": 32, "long": 64}.items()
    },
}
_LARGEST = {"float": 3.4e38, "double": math.inf}


def check_defaults(inputs: dict[Place, Input]) -> None:
    named: set[int | str] = set()
    optional = None
    for place, given in inputs.items():
        if given.default_json is None:
            if optional:
                message = f"List this before `{optional}`: inputs with a `default` come last."
                raise Mistake(place, message)
            named.update(given.shape)
            continue
        optional = given.name
        if fault := _fault(given, json.loads(given.default_json), named):
            raise Mistake((*place, "default"), fault)


def _fault(given: Input, default: Any, named: set[int | str]) -> str | None:
    """`named` has the sizes of the required inputs."""
    if given.encoding != "list":
        return "Only an input of numbers or booleans can have a default."
    if default is None:
        return None
    for value in _values(default):
        if expected := _expected(given.type, value):
            return f"Expected {expected}, but got {json.dumps(value)}."
    if not isinstance(default, list):
        is_open = any(s == -1 or (isinstance(s, str) and s not in named) for s in given.shape)
        advice = "Each size must be a number, or a name that a required input has too."
        return f"One value cannot fill the shape {list(given.shape)}. {advice}" * is_open or None
    if any(isinstance(size, str) for size in given.shape):
        return "A list cannot follow a named size. Write one value, which fills the shape."
    if not _fits(_shape(default), [int(size) for size in given.shape]):
        return f"This list does not fit the shape {list(given.shape)}."
    return None


def _values(default: Any) -> Iterator[Any]:
    if isinstance(default, list):
        for entry in default:
            yield from _values(entry)
    else:
        yield default


def _expected(kind: str, value: Any) -> str | None:
    if kind == "bool":
        return None if isinstance(value, bool) else "true or false"
    if kind in _RANGES:
        least, most = _RANGES[kind]
        fits = type(value) is int and least <= value <= most
        return None if fits else f"a whole number in the range of {kind}"
    fits = type(value) in (int, float) and abs(value) < _LARGEST[kind]
    return None if fits else f"a finite number in the range of {kind}"


def _shape(default: Any) -> list[int] | None:
    """None if its lists are ragged."""
    if not isinstance(default, list):
        return []
    first, *others = [_shape(entry) for entry in default] or [[]]
    return None if first is None or any(one != first for one in others) else [len(default), *first]


def _fits(found: list[int] | None, shape: list[int]) -> bool:
    if found is None or not shape:
        return False
    if len(found) == 1:
        known, free = abs(math.prod(shape)), shape.count(-1)
        return found[0] % known == 0 if free == 1 else not free and found[0] == known
    return len(found) == len(shape) and all(b in (a, -1) for a, b in zip(found, shape, strict=True))
