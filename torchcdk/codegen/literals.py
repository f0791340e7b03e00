"""Python values as C++ expressions, laid out as a person would."""

import math
from dataclasses import dataclass

from torchcdk.spec import ElementType, TypeArgument

_WIDTH = 100
_INDENT = "    "
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_DTYPES: dict[ElementType, str] = {
    "bool": "boolean",
    "byte": "u8",
    "char": "i8",
    "short": "i16",
    "int": "i32",
    "long": "i64",
    "half": "f16",
    "float": "f32",
    "double": "f64",
}


@dataclass(frozen=True)
class Code:
    """C++ that the generator wrote. A plain str is a user's text, and is always escaped."""

    text: str


@dataclass(frozen=True)
class Braces:
    """`type{a, b}` for a list, or `type{.a = 1}` for a dict, which leaves out its Nones."""

    type: str
    items: list[object] | dict[str, object]


def dtype(name: ElementType | None) -> Code | None:
    return Code(f"DType::{_DTYPES[name]}") if name else None


def expression(value: object, indent: str = "", column: int = 0) -> str:
    """One line if it fits after `column`. Otherwise later lines start from `indent`."""
    if not isinstance(value, Braces):
        return _scalar(value)
    if isinstance(value.items, dict):
        pairs = [(f".{key} = ", item) for key, item in value.items.items() if item is not None]
    else:
        pairs = [("", item) for item in value.items]
    inner = indent + _INDENT
    parts = [label + expression(item, inner, len(inner + label)) for label, item in pairs]
    line = f"{value.type}{{{', '.join(parts)}}}"
    if column + len(line) < _WIDTH and "\n" not in line:
        return line
    return f"{value.type}{{\n" + "".join(f"{inner}{part},\n" for part in parts) + f"{indent}}}"


def _scalar(value: object) -> str:
    match value:
        case Code(text):
            return text
        case TypeArgument():
            return _scalar(dtype(value.type))
        case None:
            return "nullptr"
        case bool():
            return "true" if value else "false"
        case str():
            return '"' + "".join(map(_escaped, value)) + '"'
        case float() if not math.isfinite(value):
            name = "quiet_NaN" if math.isnan(value) else "infinity"
            return f"{'-' if value < 0 else ''}std::numeric_limits<double>::{name}()"
        case int() | float():
            return repr(value)
    raise TypeError(f"{type(value).__name__} has no C++ form")


def _escaped(letter: str) -> str:
    if letter in _ESCAPES:
        return _ESCAPES[letter]
    # An octal escape ends after three digits, where a hex one would swallow the next letter.
    return letter if letter.isprintable() else "".join(f"\\{byte:03o}" for byte in letter.encode())
