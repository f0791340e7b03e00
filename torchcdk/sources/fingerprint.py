"""A hash of a saved model that leaves out where and when it was saved."""

import hashlib
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from torchcdk.cache.files import hash_of, sha256_of
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.sources.onnx_file import external_data, hash_without_notes

# Source lines with their paths, a random id, and the input that an export happened to be shown.
_NOTE_MEMBERS = re.compile(r"\.debug_pkl$|/serialization_id$|/sample_inputs/|example_inputs\.pt$")
_JSON_MEMBERS = re.compile(r"(models/[^/]+|serialized_exported_program|MANIFEST)\.json$")
_NOTE_KEYS = {"stack_trace", "from_node", "nn_module_stack", "torch_version", "createdOn"}


def fingerprint(model: Path) -> str:
    found = detect_format(model)
    if found is ModelFormat.ONNX:
        return hash_of(
            hash_without_notes(model), [sha256_of(file) for file in external_data(model)]
        )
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
        return hash_of({name[start:]: _of_member(archive, name) for name in names})


def _of_member(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as member:
        if _JSON_MEMBERS.search(name):
            return hash_of(json.load(member, object_hook=_without_notes))
        assert isinstance(member, zipfile.ZipExtFile)
        if name.endswith((".pt", ".pth", ".pt2")) and member.peek(4).startswith(b"PK\x03\x04"):
            return _of_zip(member)
        return hashlib.file_digest(member, "sha256").hexdigest()


def _without_notes(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, value) for key, value in fields.items() if key not in _NOTE_KEYS]
