"""Reads text and JSON files as any editor or shell may have saved them."""

import json
from pathlib import Path
from typing import Any

from torchcdk.errors import SettingsError


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read: {error.strerror}.") from None


def decode(data: bytes, origin: object, *, unmarked: bool = False) -> str:
    """UTF-8, or what a byte order mark says. `origin` names the file in errors.

    Args:
        unmarked: Also take UTF-16 and UTF-32 with no mark, as JSON's own rule tells them.
    """
    encoding = json.detect_encoding(data)
    if encoding.endswith(("-le", "-be")) and not unmarked:
        encoding = "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        position = error.start
    else:
        if "\0" not in text:
            return text
        position = data.find(b"\0")
    line = data.count(b"\n", 0, position) + 1
    raise SettingsError(f"{origin}:{line}: this is not UTF-8 text. Save the file as UTF-8.")


def read_text(path: Path) -> str:
    """The file's text, with every line ending in a line feed alone."""
    return decode(read_bytes(path), path).replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, origin: object) -> Any:
    """Refuses a key that is given twice, since one of its values would be lost."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, value in pairs:
            if entries.setdefault(key, value) != value:
                raise SettingsError(f"{origin}: the key {key!r} is given twice. Keep one.")
        return entries

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise SettingsError(
            f"{origin}:{error.lineno}: not valid JSON at column {error.colno}: {error.msg}."
        ) from None
    except (RecursionError, ValueError):
        raise SettingsError(f"{origin}: its JSON is too deep, or a number too long.") from None
