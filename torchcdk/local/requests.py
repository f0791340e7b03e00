"""Turns what a user has at hand, a request file, an image or some text, into a JSON request."""

import base64
import json
import os
import re
from pathlib import Path

from torchcdk.errors import SettingsError, TorchCdkError
from torchcdk.spec import Encoding
from torchcdk.text_files import decode, read_bytes

_FILE_NAME = re.compile(r"\S*\.(jsonl?|txt|csv|npy|jpe?g|png|webp|gif|bmp|bin)", re.IGNORECASE)
_REQUEST_START = re.compile(r'\s*\{\s*["}]')
_TEXT_SUFFIXES = (".json", ".jsonl", ".txt")
_WANTED = {
    "text": "takes text. Give a text file that is saved as UTF-8, or the text itself.",
    "list": "takes a JSON list of numbers. For image files, set `type: image` under `input`.",
}


def request_for(
    argument: str | Path, field: str = "data", encoding: Encoding | None = None
) -> bytes:
    """A request that gives `argument` to the input `field`, whose `encoding` may be unknown.

    A Path is a file. A str is a file if there is one of that name, or else JSON or plain text.
    """
    # Unlike Path.exists, this takes a sentence that is too long for a file's name.
    if isinstance(argument, Path) or os.path.exists(argument):  # noqa: PTH110
        return request_from_file(read_bytes(Path(argument)), Path(argument), field, encoding)
    text = os.fsencode(argument).decode(errors="replace")
    if _REQUEST_START.match(text):
        return text.encode()
    if _is_list(text, encoding):
        return _with_field(field, text)
    if encoding not in (None, "text") and text.lstrip().startswith("{"):
        raise TorchCdkError(
            f"{text[:200]} is not JSON, whose names stand in double quotes. If the shell removed "
            "them, put the request in a file."
        )
    if encoding not in (None, "text") or _FILE_NAME.fullmatch(text):
        raise TorchCdkError(
            f"There is no file {text[:200]}. Give a request file, an image, or the JSON itself."
        )
    return _with_field(field, json.dumps(text, ensure_ascii=False))


def request_from_file(data: bytes, path: Path, field: str, encoding: Encoding | None) -> bytes:
    """JSON is passed on as it is written, so that the function is the one to judge it."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".npy"):
        raise TorchCdkError(
            f"{path}: CSV and NPY travel over HTTP. Post the file to `torchcdk serve`."
        )
    try:
        text = decode(data, path)
    except SettingsError:
        if suffix in _TEXT_SUFFIXES:
            raise
        if encoding in _WANTED:
            raise TorchCdkError(
                f'{path} is not UTF-8 text, but "{field}" {_WANTED[encoding]}'
            ) from None
        return _with_base64(field, data)

    if suffix == ".jsonl":
        lines = [line for line in re.split(r"[\r\n]", text) if line.strip()]
        return _with_field("instances", f"[{','.join(lines)}]")
    if suffix == ".json" or encoding == "list":
        is_value = text.lstrip().startswith(("[", '"'))
        return _with_field(field, text) if is_value else text.encode()
    if _REQUEST_START.match(text) and not (suffix == ".txt" and encoding == "text"):
        return text.encode()
    if suffix != ".txt" and _is_list(text, encoding):
        return _with_field(field, text)
    if encoding in ("image", "base64"):
        return _with_base64(field, data)
    # An editor's line endings are no part of the text, and would change its tokens.
    text = text.replace("\r\n", "\n").rstrip("\n")
    return _with_field(field, json.dumps(text, ensure_ascii=False))


def _is_list(text: str, encoding: Encoding | None) -> bool:
    """Where the input's kind is unknown, only what parses is taken for a list."""
    if encoding is not None:
        return encoding == "list" and text.lstrip().startswith("[")
    try:
        return isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False


def _with_base64(field: str, data: bytes) -> bytes:
    return _with_field(field, f'"{base64.b64encode(data).decode()}"')


def _with_field(field: str, value: str) -> bytes:
    return f"{{{json.dumps(field)}: {value}}}".encode()
