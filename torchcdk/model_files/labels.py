"""Reads the names of a classifier's classes, in each form that model servers use."""

import re
from typing import Any

from torchcdk.errors import SettingsError
from torchcdk.text_files import parse_json

_MAX_CLASSES = 10_000_000
_JSON_START = re.compile(r"""\s*(\{|\[[\s\[]*["'])""")  # but not a first label such as [PAD]


def parse_labels(text: str, origin: object) -> tuple[str, ...]:
    """The names by class index. `origin` names the file, and a `.json` there insists on JSON."""
    if str(origin).lower().endswith(".json") or _JSON_START.match(text):
        labels = _from_json(parse_json(text, origin), origin)
    else:
        labels = _from_lines(text, origin)
    if not labels:
        raise SettingsError(f"{origin}: it holds no labels.")
    return tuple(labels)


def _from_lines(text: str, origin: object) -> list[str]:
    lines = text.rstrip().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    labels = [line.strip() for line in lines] if text.strip() else []
    if "" in labels:
        raise SettingsError(
            f"{origin}:{labels.index('') + 1}: the line is empty, so it is unclear which class "
            "each later label names. Remove the line, or write its class's name."
        )
    return labels


def _from_json(value: Any, origin: object) -> list[str]:
    if isinstance(value, dict):
        value = value.get("object_type_names", value.get("id2label", value))
    if isinstance(value, list):
        return [_name(entry, index, origin) for index, entry in enumerate(value)]
    if not isinstance(value, dict):
        raise SettingsError(f'{origin}: expected a list of names, or {{"0": "name", ...}}.')
    names: dict[int, str] = {}
    for key, entry in value.items():
        if not key.strip().isdecimal() or len(key) > 16 or int(key) >= _MAX_CLASSES:
            raise SettingsError(
                f'{origin}: the key {key!r} is no class index. Expected {{"0": "name", ...}}.'
            )
        if int(key) in names:
            raise SettingsError(f"{origin}: class {int(key)} is given twice. Keep one.")
        names[int(key)] = _name(entry, int(key), origin)
    return [names.get(index, str(index)) for index in range(max(names, default=-1) + 1)]


def _name(entry: Any, index: int, origin: object) -> str:
    name = entry[-1] if isinstance(entry, list) and entry else entry
    if isinstance(name, bool) or not isinstance(name, str | int):
        raise SettingsError(
            f"{origin}: the label of class {index} must be text, or a list that ends in text."
        )
    return str(name).encode(errors="replace").decode()
