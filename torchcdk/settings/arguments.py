"""Reads an operation's arguments, which may be written as C++, and fits them to types."""

import json
import math
import re
from typing import Any, NamedTuple

from torchcdk.spec import Argument, ElementType, TypeArgument

_ELEMENT_TYPES: dict[ElementType, tuple[str, ...]] = {
    "bool": ("bool",),
    "byte": ("byte", "uint8", "u8"),
    "char": ("char", "int8", "i8"),
    "short": ("short", "int16", "i16"),
    "int": ("int", "int32", "i32"),
    "long": ("long", "int64", "i64"),
    "half": ("half", "float16", "f16"),
    "float": ("float", "float32", "f32"),
    "double": ("double", "float64", "f64"),
}
_CONSTANTS = {"true": True, "false": False, "nullopt": None, "none": None, "null": None}
_COMMENT = re.compile(r"/\*.*?\*/")
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|[{\[][^{}\[\]]*[}\]]|[^,{}\[\]"']+?)\s*(?:,|\Z)""")
_LIST_TYPE = re.compile(r"[\w:]*(IntArrayRef|IntList|vector<\w+>)\s*(?=\{)")


class Fit(NamedTuple):
    value: Argument
    cost: int
    """How far a conversion it took. Of several overloads, the cheapest is called."""


def parse_arguments(entry: Any) -> list[Any]:
    """The values in one entry of `arguments`. Raises ValueError if they cannot be read."""
    if entry is None:
        return []
    if isinstance(entry, str):
        return _split(entry)
    return [_value(item) for item in (entry if isinstance(entry, list) else [entry])]


def _value(item: Any) -> Any:
    if isinstance(item, dict):
        raise ValueError('YAML reads braces as keys and values. Put them in quotes: "{1, 0}".')
    if isinstance(item, list):
        return [_value(inner) for inner in item]
    if isinstance(item, str) and len(values := _split(item)) == 1:
        return values[0]
    return item


def _split(text: str) -> list[Any]:
    rest = _LIST_TYPE.sub("", _COMMENT.sub("", text)).strip()
    values = []
    while rest:
        match = _TOKEN.match(rest)
        if not match:
            raise ValueError(f"Cannot read {json.dumps(text)} as values with commas between them.")
        values.append(_literal(match[1]))
        rest = rest[match.end() :]
    return values


def _literal(token: str) -> Any:
    if token[0] in "\"'":
        return token[1:-1]
    if token[0] in "{[":
        return _split(token[1:-1])
    if (word := token.rpartition("::")[2].lower()) in _CONSTANTS:
        return _CONSTANTS[word]
    if re.fullmatch(r"[-+]?\d+[uUlL]*", token):
        return int(token.rstrip("uUlL"))
    try:
        return float(re.sub(r"(?<=[\d.])[fF]$", "", token))
    except ValueError:
        return token


def fit(value: Any, kind: str) -> Fit | None:
    """The value as an ATen parameter of type `kind` takes it, or None if it does not."""
    if kind.endswith("?"):
        if value is None or value == []:
            return Fit(None, 0)
        kind = kind[:-1]
    if match := re.fullmatch(r"(int|float)\[(\d*)\]", kind):
        return _fit_list(value, match[1], int(match[2] or 1))
    match kind, value:
        case ("bool", bool()) | ("float", float()) | ("str", str()):
            return Fit(value, 0)
        case "bool", int(0 | 1):
            return Fit(bool(value), 2)
        case "bool", str() if value.lower() in ("yes", "no", "on", "off"):
            return Fit(value.lower() in ("yes", "on"), 2)
        case "Scalar", bool() | float():
            return Fit(value, 1)
        case "ScalarType", str():
            return _fit_type(value)
        case "int", float() if math.isfinite(value) and value.is_integer() and abs(value) < 2**53:
            return Fit(int(value), 2)
        case "int" | "float" | "Scalar", int() if type(value) is int and abs(value) < 2**63:
            return Fit(float(value) if kind == "float" else value, 0 if kind == "int" else 1)
    return None


def _fit_list(value: Any, kind: str, length: int) -> Fit | None:
    is_list = isinstance(value, list)
    fits = [fit(item, kind) for item in (value if is_list else [value] * length)]
    values: Any = tuple(item.value for item in fits if item)
    return Fit(values, 0 if is_list else 1) if all(fits) else None


def _fit_type(name: str) -> Fit | None:
    word = re.split(r"::|\.", name)[-1].removeprefix("k").lower()
    found = next((type_ for type_, names in _ELEMENT_TYPES.items() if word in names), None)
    return Fit(TypeArgument(type=found), 0) if found else None
