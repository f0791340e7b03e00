"""A hash of a saved model that leaves out where and when it was saved."""

import hashlib
import json
import mmap
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from torchcdk.cache.files import sha256_of
from torchcdk.cache.keys import key_of
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.sources.model_source import external_data

# Source lines with their paths, a random id, and the input that an export happened to be shown.
_NOTE_MEMBERS = re.compile(r"\.debug_pkl$|/serialization_id$|/sample_inputs/|example_inputs\.pt$")
_JSON_MEMBERS = re.compile(r"(models/[^/]+|serialized_exported_program|MANIFEST)\.json$")
_NOTE_KEYS = {"stack_trace", "from_node", "nn_module_stack", "torch_version", "createdOn"}

# For each ONNX message, by field number: the message inside, or None for a note to leave out.
_ONNX: dict[str, dict[int, str | None]] = {
    "model": {3: None, 7: "graph", 25: "function"},
    "graph": {1: "node", 10: None, 16: None},
    "function": {7: "node", 8: None, 14: None},
    "node": {5: "attribute", 6: None, 9: None},
    "attribute": {6: "graph", 11: "graph"},
}
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def fingerprint(model: Path) -> str:
    found = detect_format(model)
    if found is ModelFormat.ONNX:
        return key_of(_of_onnx(model), [sha256_of(file) for file in external_data(model)])
    if zipfile.is_zipfile(model) and found is not ModelFormat.SAFETENSORS:
        with model.open("rb") as file, suppress(ValueError, zipfile.BadZipFile):
            return _of_zip(file)
    return sha256_of(model)


def _of_zip(file: IO[bytes]) -> str:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not _NOTE_MEMBERS.search(name)]
        # torch puts all in one folder, named after the file.
        tops = {name.partition("/")[0] for name in names}
        start = len(tops.pop()) if len(tops) == 1 else 0
        return key_of({name[start:]: _of_member(archive, name) for name in names})


def _of_member(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as member:
        if _JSON_MEMBERS.search(name):
            return key_of(json.load(member, object_hook=_without_notes))
        assert isinstance(member, zipfile.ZipExtFile)
        if name.endswith((".pt", ".pth", ".pt2")) and member.peek(4).startswith(b"PK\x03\x04"):
            return _of_zip(member)
        digest = hashlib.sha256()
        while block := member.read(1 << 20):
            digest.update(block)
        return digest.hexdigest()


def _without_notes(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, value) for key, value in fields.items() if key not in _NOTE_KEYS]


def _of_onnx(model: Path) -> str:
    """It hashes the file's own bytes, which no release of `onnx` or protobuf can change."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _of_message(data, 0, len(data), "model").hex()
        except (LookupError, RecursionError):
            return sha256_of(model)  # It is damaged, and the builder will say how.


def _of_message(data: mmap.mmap, start: int, end: int, message: str) -> bytes:
    digest, known = hashlib.sha256(), _ONNX[message]
    for number, first, last in _fields(data, start, end):
        if number not in known:
            digest.update(b"%d %d " % (number, last - first))
            digest.update(data[first:last])
        elif inner := known[number]:
            digest.update(b"%d:" % number + _of_message(data, first, last, inner))
    return digest.digest()


def _fields(data: mmap.mmap, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each field's number, and where its value starts and ends."""
    while at < end:
        tag, start = _varint(data, at)
        if tag & 7 == _VARINT:
            at = _varint(data, start)[1]
        elif tag & 7 == _SIZED:
            size, start = _varint(data, start)
            at = start + size
        else:
            at = start + _FIXED_SIZES[tag & 7]
        yield tag >> 3, start, at


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1
