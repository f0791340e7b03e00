"""Checks plain data against the schema, and words what is wrong for the file's author."""

import json
import re
from collections import defaultdict
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from torchcdk.settings.document import Mistake, Place, nearest
from torchcdk.settings.schema import (
    ColumnKeys,
    InputKeys,
    NormalizeKeys,
    OutputKeys,
    ResultKeys,
    ReturnKeys,
    SettingsKeys,
)
from torchcdk.tasks.task import Keys

_SECTIONS: dict[str, type[Keys]] = {
    "": SettingsKeys,
    "input": InputKeys,
    "input.columns": ColumnKeys,
    "normalize": NormalizeKeys,
    "return": ReturnKeys,
    "return.result": ResultKeys,
    "return.output": OutputKeys,
}
# What other tools call a key or a value, where spelling alone would not find ours.
_OTHER_NAMES = {
    "uint8": "byte",
    "int8": "char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "string": "text",
    "str": "text",
    "onnx": "onnxruntime",
    "dtype": "type",
    "std": "stddevs",
    "args": "arguments",
    "output": "return",
    "outputs": "return",
}
_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "string_type": "text",
    "string_too_short": "text that is not empty",
    "list_type": "a list",
    "model_type": "keys with values",
    "dict_type": "keys with values",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
    "literal_error": "{expected}",
}


def validate(data: dict[str, Any]) -> SettingsKeys:
    """Raises a group with every Mistake that the schema finds."""
    try:
        return SettingsKeys.model_validate(data)
    except ValidationError as failure:
        found: dict[Place, list[ErrorDetails]] = defaultdict(list)
        for error in failure.errors():
            found[_place(data, error)].append(error)
    # Each choice of a union reports apart, and the one that got furthest is the one meant.
    outer = {place[:length] for place in found for length in range(len(place))}
    raise ExceptionGroup(
        "settings",
        [Mistake(at, _message(at, errors)) for at, errors in found.items() if at not in outer],
    )


def _place(value: Any, error: ErrorDetails) -> Place:
    """The error's location without the names that pydantic gives to a union's choices."""
    place: Place = ()
    for step in error["loc"]:
        if step in (value if isinstance(value, dict) else ()) or (
            isinstance(value, list) and isinstance(step, int)
        ):
            place, value = (*place, step), value[step]
    return (*place, error["loc"][-1]) if error["type"] == "missing" else place


def _message(place: Place, errors: list[ErrorDetails]) -> str:
    if errors[0]["type"] == "extra_forbidden":
        return _unknown_key(place)
    if errors[0]["type"] == "missing":
        return "This key is needed. Add it, such as `name: age`."
    telling = [error for error in errors if not error["type"].endswith("_type")] or errors
    expected = " or ".join(dict.fromkeys(map(_expected, telling)))
    value = errors[0]["input"]
    message = f"Expected {expected}, but got {_shown(value)}."
    choices = re.findall(r"'(\w+)'", expected)
    if isinstance(value, str) and (guess := _guess(value, choices)):
        return f"{message} Did you mean `{guess}`?"
    return message


def _expected(error: ErrorDetails) -> str:
    wording = _EXPECTED.get(error["type"])
    return wording.format_map(error.get("ctx", {})) if wording else error["msg"]


def _shown(value: Any) -> str:
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _guess(word: str, known: list[str]) -> str | None:
    other = _OTHER_NAMES.get(word.lower())
    return other if other in known else nearest(word, known)


def _keys(section: type[Keys]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items()]


def _unknown_key(place: Place) -> str:
    *parents, key = place
    if parents[-1:] == ["normalize"]:
        parents = ["normalize"]
    elif parents[:1] == ["return"] and isinstance(parents[-1], int):
        parents = ["return", "result"]
    known = _keys(_SECTIONS[".".join(step for step in parents if isinstance(step, str))])
    homes = [name for name, section in _SECTIONS.items() if key in _keys(section)]
    homes.sort(key=lambda name: name.split(".")[:1] != parents[:1])  # the nearest first
    guess = _guess(str(key), known)
    if "columns" in parents and key in ("std", "stddevs", "scale", "means"):
        return f"Unknown key. Did you mean `{'mean' if key == 'means' else 'stddev'}`?"
    if homes and not (guess and key in _OTHER_NAMES):
        home = f"under `{homes[0]}`" if homes[0] else "at the top level, with no indent"
        return f"Unknown key here. It belongs {home}."
    if guess:
        return f"Unknown key. Did you mean `{guess}`?"
    return f"Unknown key. The keys here are {', '.join(known)}."
