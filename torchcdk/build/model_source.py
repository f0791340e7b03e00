"""The host's part in getting a model: running the user's Python, and opening archives.

The builder is handed one of four formats: TorchScript, an exported program, an AOTInductor
package or ONNX.
"""

import hashlib
import mmap
import re
import shutil
import tempfile
from pathlib import Path

from torchcdk.build.model_refusals import refusal
from torchcdk.build.model_scripts import EagerJob, run_export, run_model_file
from torchcdk.build.script_files import script_files
from torchcdk.errors import BuildError
from torchcdk.model_files.archive import read_archive
from torchcdk.model_files.extraction import extract, stays_inside
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.model_files.origin import Origin
from torchcdk.spec import Spec

_SERVED = (ModelFormat.TORCHSCRIPT, ModelFormat.EXPORTED, ModelFormat.AOTINDUCTOR, ModelFormat.ONNX)
_WEIGHTS = (ModelFormat.CHECKPOINT, ModelFormat.SAFETENSORS)

# A protobuf entry with the key "location", then the value's length as a varint.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x07])")


def model_identity(spec: Spec) -> list[Path]:
    """The files whose contents decide what the model is."""
    if spec.remote_source:
        files = []  # Its address is pinned, and stands for its content.
    elif spec.source:
        files = [spec.source, *_external_data(_existing(spec.source, "source", spec))]
    else:
        files = script_files(_export_script(spec))
    if spec.model_file:
        files += script_files(_existing(spec.model_file, "model_file", spec))
    return files


def model_name(spec: Spec) -> str:
    """What `describe` calls the model."""
    if spec.name:
        return spec.name
    if not spec.source:
        return "model"
    if detect_format(_existing(spec.source, "source", spec)) is ModelFormat.ARCHIVE:
        return read_archive(spec.source).name or spec.source.stem
    return spec.source.stem


def prepare_model(spec: Spec, folder: Path) -> tuple[Path, str]:
    """Puts the model, and the files that it needs, in `folder`. Gives its path and its name."""
    with tempfile.TemporaryDirectory(prefix="torchcdk-") as temporary:
        scratch = Path(temporary)
        if spec.source:
            source, shown = _existing(spec.source, "source", spec), str(spec.source)
        else:
            script = _export_script(spec)
            source, shown = run_export(script, scratch), f"The file that {script} wrote"
        with source.open("rb") as file:
            origin = Origin(sha256=hashlib.file_digest(file, "sha256").hexdigest())

        model_file, compiled = spec.model_file, False
        if detect_format(source) is ModelFormat.ARCHIVE:
            archive, unpacked = read_archive(source), scratch / "archive"
            extract(source, unpacked)
            if archive.model_file and not model_file:
                model_file = _member(unpacked, archive.model_file, "modelFile", shown)
            source = _member(unpacked, archive.weights, "serializedFile", shown)
            shown, compiled = f"{archive.weights} in {shown}", archive.compile
            origin = origin.model_copy(update={"labels": archive.labels})

        found, model = detect_format(source), folder / source.name
        if found in _SERVED:
            _copy(source, folder)
        elif found in _WEIGHTS and model_file:
            job = EagerJob(
                spec=spec,
                model_file=model_file,
                weights=source,
                model=model.absolute(),
                message=scratch / "message.txt",
                compiled=compiled,
            )
            origin = origin.model_copy(update={"lines": (run_model_file(job),)})
        else:
            raise refusal(shown, found)
    origin.save_beside(model)
    return model, model_name(spec)


def _existing(path: Path, key: str, spec: Spec) -> Path:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise BuildError(f"{spec.path}: `{key}` names {path}, which {problem}.")
    return path


def _export_script(spec: Spec) -> Path:
    if not spec.export:
        raise BuildError(
            f"{spec.path} names no model. Add `source: FILE` or `export: SCRIPT` to it, "
            "or pass the model file as --source (source= in a stack)."
        )
    return _existing(spec.export, "export", spec)


def _member(unpacked: Path, name: str | None, key: str, archive: str) -> Path:
    if not name:
        raise BuildError(
            f"{archive} has no {key} in its manifest, so its Python handler must make the model. "
            "No Python runs in the function: save the model itself, and give that file."
        )
    if not stays_inside(name) or not (unpacked / name).is_file():
        raise BuildError(f"{archive} lacks {name}, its {key}. Archive the model again with it.")
    return unpacked / name


def _copy(model: Path, folder: Path) -> None:
    for file in (model, *_external_data(model)):
        target = folder / file.relative_to(model.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


def _external_data(model: Path) -> list[Path]:
    """The files that hold an ONNX model's weights. The host has no ONNX library to ask."""
    if detect_format(model) is not ModelFormat.ONNX:
        return []
    names = set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for match in _LOCATION.finditer(data):
            length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(match[1]))
            names.add(data[match.end() : match.end() + length].decode(errors="replace"))
    for name in names:
        if not stays_inside(name) or not (model.parent / name).is_file():
            raise BuildError(
                f"{model} keeps its weights in {name!r}, which is not in the model's folder. "
                "Copy that file along with the model."
            )
    return [model.parent / name for name in sorted(names)]
