"""What the host needs to know of an ONNX file. `onnx` is slow to import, so it is asked once."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torchcdk.cache import keys
from torchcdk.cache.files import sha256_of
from torchcdk.cache.store import cached
from torchcdk.errors import BuildError
from torchcdk.model_files.extraction import stays_inside
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.model_files.onnx_model import load_onnx

# An exporter's release, and source lines with their paths.
_NOTES = {
    "ModelProto": ("producer_version",),
    **dict.fromkeys(("GraphProto", "FunctionProto", "NodeProto"), ("doc_string", "metadata_props")),
}


def external_data(model: Path) -> list[Path]:
    """The files beside an ONNX model that hold its weights."""
    if detect_format(model) is not ModelFormat.ONNX:
        return []

    def fill(entry: Path) -> None:
        tensors = (
            one for one in _messages(load_onnx(model)) if one.DESCRIPTOR.name == "TensorProto"
        )
        places = (pair for tensor in tensors for pair in tensor.external_data)
        names = {pair.value for pair in places if pair.key == "location"}
        (entry / "names.json").write_text(json.dumps(sorted(names)))

    names = json.loads((cached(keys.weight_files(model), fill) / "names.json").read_bytes())
    for name in names:
        if not stays_inside(name) or not (model.parent / name).is_file():
            raise BuildError(
                f"{model} keeps its weights in {name!r}, which is not in the model's folder. "
                "Copy that file along with the model."
            )
    return [model.parent / name for name in names]


def hash_without_notes(model: Path) -> str:
    if (loaded := load_onnx(model)) is None:
        return sha256_of(model)
    for message in list(_messages(loaded)):
        for name in _NOTES.get(message.DESCRIPTOR.name, ()):
            message.ClearField(name)
    return hashlib.sha256(loaded.SerializeToString(deterministic=True)).hexdigest()


def _messages(message: Any) -> Iterator[Any]:
    if message is None:
        return
    yield message
    if message.DESCRIPTOR.name == "TensorProto":  # listing its fields would copy its weights
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(inner)
