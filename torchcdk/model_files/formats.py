"""Tells what a model file is from its content, with no torch."""

import re
import zipfile
from enum import Enum
from pathlib import Path


class ModelFormat(Enum):
    """Each value finishes the sentence "The file is ..."."""

    TORCHSCRIPT = "a TorchScript model"
    EXPORTED = "an exported program"
    AOTINDUCTOR = "an AOTInductor package"
    ONNX = "an ONNX model"
    ARCHIVE = "a TorchServe archive"
    CHECKPOINT = "a PyTorch checkpoint"
    SAFETENSORS = "a safetensors file"
    MXNET = "an MXNet checkpoint"
    TARBALL = "a gzip archive"

    # Recognised only so that they can be refused by name.
    SHARED_LIBRARY = "a bare shared library"
    LFS_POINTER = "a Git LFS pointer"
    ORT = "a model in ONNX Runtime's own format"
    DAMAGED_ZIP = "a damaged zip archive"
    EMPTY = "empty"
    UNKNOWN = "not a model in any known format"


SERVED = (ModelFormat.TORCHSCRIPT, ModelFormat.EXPORTED, ModelFormat.AOTINDUCTOR, ModelFormat.ONNX)
"""What the builder takes as it is."""
WEIGHTS = (ModelFormat.CHECKPOINT, ModelFormat.SAFETENSORS)

_HEAD_BYTES = 512
_ZIP = b"PK\x03\x04"

# The first match wins. safetensors opens with a length, which can look like any short signature.
_SIGNATURES = (
    (rb'.{4}\x00{4}\{\s*"', ModelFormat.SAFETENSORS),
    (rb"version https://(git-lfs|hawser)", ModelFormat.LFS_POINTER),
    (rb"\x7fELF|\xcf\xfa\xed\xfe", ModelFormat.SHARED_LIBRARY),
    (rb'\x12\x01\x00{6}|\s*\{\s*"nodes"\s*:', ModelFormat.MXNET),
    (rb".{4}ORTM", ModelFormat.ORT),
    (rb"\x1f\x8b", ModelFormat.TARBALL),
    # The magic number that torch.save pickled first, before it wrote zips.
    (rb"\x80.{1,10}\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", ModelFormat.CHECKPOINT),
    # Protobuf: `ir_version`, then the tag of another of ModelProto's fields.
    (rb"\x08[\x01-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]", ModelFormat.ONNX),
)

_ZIP_MEMBERS = (
    (r"[^/]*-symbol\.json", ModelFormat.MXNET),
    (r"MAR-INF/MANIFEST\.json", ModelFormat.ARCHIVE),
    (r"[^/]*/[^/]*-symbol\.json", ModelFormat.MXNET),
    (r"([^/]*/)?data/aotinductor/.+", ModelFormat.AOTINDUCTOR),
    (r"([^/]*/)?(models/[^/]+|serialized_exported_program)\.json", ModelFormat.EXPORTED),
    (r"[^/]*/constants\.pkl", ModelFormat.TORCHSCRIPT),
    (r"[^/]*/data\.pkl", ModelFormat.CHECKPOINT),
)


def detect_format(path: Path) -> ModelFormat:
    """Raises OSError if the file cannot be read."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        return ModelFormat.EMPTY
    if head.startswith(_ZIP):
        return _zip_format(path)
    matches = (found for pattern, found in _SIGNATURES if re.match(pattern, head, re.DOTALL))
    return next(matches, ModelFormat.UNKNOWN)


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_ZIP)) == _ZIP


def _zip_format(path: Path) -> ModelFormat:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name.replace("\\", "/") for name in archive.namelist()]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return ModelFormat.DAMAGED_ZIP
    for pattern, found in _ZIP_MEMBERS:
        if any(re.fullmatch(pattern, name) for name in names):
            return found
    return ModelFormat.UNKNOWN
