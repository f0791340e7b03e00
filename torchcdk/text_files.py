"""Reads text and JSON files as any editor or shell may have saved them."""

import json
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE
from pathlib import Path
from typing import Any

from torchcdk.errors import SettingsError


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read: {error.strerror}.") from None


def decode(data: bytes, origin: object) -> str:
    """UTF-8, or what a byte order mark says. `origin` names the file in errors."""
    marked = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_BE))
    try:
        text = data.decode(json.detect_encoding(data) if marked else "utf-8-sig")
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
