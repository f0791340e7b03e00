"""The host's part in getting a model: running the user's Python, and opening archives.

The builder is handed one of four formats: TorchScript, an exported program, an AOTInductor
package or ONNX.
"""

import mmap
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from torchcdk.cache.files import sha256_of
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.model_files.archive import read_archive
from torchcdk.model_files.bundle import files_in, unwrapped
from torchcdk.model_files.extraction import extract, stays_inside
from torchcdk.model_files.formats import SERVED, WEIGHTS, ModelFormat, detect_format
from torchcdk.model_files.onnx_classes import class_names
from torchcdk.model_files.origin import Origin
from torchcdk.model_files.python_handlers import idle_steps
from torchcdk.model_files.tarball import untar, zip_folder
from torchcdk.sources.bundle import folder_key, is_torchserve
from torchcdk.sources.model_refusals import refusal
from torchcdk.sources.script.process import ClassRun, Conversion, EagerJob, run_eager, run_export
from torchcdk.spec import Spec

# A protobuf entry with the key "location", then the value's length as a varint.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x07])")


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a source holds, once an archive is opened."""

    file: Path
    """Or the folder that a `model_fn` is given."""
    shown: str
    """The file, as messages name it."""
    model_file: Path | None
    compiled: bool = False
    labels: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()


def model_name(source: Path) -> str:
    """What `describe` calls the model, unless the settings say."""
    is_archive = detect_format(source) is ModelFormat.ARCHIVE
    return (is_archive and read_archive(source).name) or source.stem


def needs_class(spec: Spec, source: Path) -> bool:
    found = detect_format(source)
    if found is ModelFormat.ARCHIVE:
        return bool(spec.model_file or read_archive(source).model_file)
    return found in WEIGHTS and bool(spec.model_file)


def prepare_model(spec: Spec, folder: Path) -> tuple[Path, str]:
    """Puts the model in `folder`, without the cache. Gives its path and its name."""
    with tempfile.TemporaryDirectory(prefix="torchcdk-") as temporary:
        scratch = Path(temporary)
        if spec.source:
            source = spec.source if spec.has_model_fn else existing(spec.source, "source", spec)
        else:
            source = run_export(export_script(spec), scratch)
        name = spec.name or (model_name(source) if spec.source else "model")
        return place_model(spec, source, folder, scratch), name


def export_model(spec: Spec, folder: Path, scratch: Path) -> Path:
    """Runs the export script, and puts what it wrote in `folder`."""
    written = run_export(export_script(spec), scratch)
    if (found := detect_format(written)) not in (*SERVED, *WEIGHTS, ModelFormat.ARCHIVE):
        raise refusal(_shown(spec, written), found)
    _copy(written, folder)
    return folder / written.name


def place_model(
    spec: Spec, source: Path, folder: Path, scratch: Path, *, by_position: bool = False
) -> Path:
    """Puts the model that `source` holds in `folder`, with its origin and the files it needs."""
    parts = unpack(spec, source, scratch)
    found = ModelFormat.CHECKPOINT if spec.has_model_fn else detect_format(parts.file)
    model = folder / parts.file.name
    if found in SERVED:
        _copy(parts.file, folder)
        origin = Origin()
    elif found in WEIGHTS and parts.model_file:
        work = Conversion(model=model.absolute(), compiled=parts.compiled)
        origin = run_eager(eager_job(spec, parts, work, by_position=by_position), scratch)
    else:
        raise refusal(parts.shown, found)
    digest = folder_key(source) if spec.has_model_fn else sha256_of(source)
    labels = parts.labels or (class_names(model) if found is ModelFormat.ONNX else ())
    known = {"sha256": digest, "labels": labels, "doubts": origin.doubts + parts.doubts}
    origin.model_copy(update=known).save_beside(model)
    return model


def unpack(spec: Spec, source: Path, scratch: Path) -> Parts:
    shown, model_file = _shown(spec, source), spec.model_file
    if spec.has_model_fn:
        return _model_dir(spec, source, scratch / "model")
    if detect_format(source) is ModelFormat.TARBALL:
        source = _as_zip(source, scratch, shown)
    if detect_format(source) is not ModelFormat.ARCHIVE:
        return Parts(file=source, shown=shown, model_file=model_file)
    archive, unpacked = read_archive(source), scratch / "archive"
    extract(source, unpacked)
    if archive.model_file and not model_file:
        model_file = _member(unpacked, archive.model_file, "modelFile", shown)
    return Parts(
        file=_member(unpacked, archive.weights, "serializedFile", shown),
        shown=f"{archive.weights} in {shown}",
        model_file=model_file,
        compiled=archive.compile,
        labels=archive.labels,
        doubts=idle_steps(archive.handler, unpacked),
    )


def _model_dir(spec: Spec, source: Path, copy: Path) -> Parts:
    """A `model_fn` may write in its folder, so it gets a copy."""
    copy.mkdir()
    for name in files_in(source):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, copy / name)
    script = spec.model_file
    if script and script.is_relative_to(source):
        script = copy / script.relative_to(source)
    return Parts(file=copy, shown=_shown(spec, source), model_file=script)


def _as_zip(source: Path, scratch: Path, shown: str) -> Path:
    """A .mar at an address shows only once it is downloaded that it is a tar.gz."""
    untar(source, scratch / "tar", shown)
    if not is_torchserve(folder := unwrapped(scratch / "tar")):
        raise refusal(shown, ModelFormat.TARBALL)
    zip_folder(folder, scratch / "tar.zip")
    return scratch / "tar.zip"


def eager_job(
    spec: Spec, parts: Parts, work: Conversion | ClassRun, *, by_position: bool
) -> EagerJob:
    assert parts.model_file
    return EagerJob(
        spec=spec,
        model_file=parts.model_file,
        weights=parts.file,
        by_position=by_position,
        work=work,
    )


def _shown(spec: Spec, source: Path) -> str:
    if spec.remote_source or spec.source:
        return spec.bundle or spec.remote_source or str(source)
    return f"The file that {spec.export} wrote"


def existing(path: Path, key: str, spec: Spec) -> Path:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise BuildError(f"{spec.path}: `{key}` names {path}, which {problem}.")
    return path


def export_script(spec: Spec) -> Path:
    if not spec.export:
        raise BuildError(
            f"{spec.path} names no model. Add `source: FILE` or `export: SCRIPT` to it, "
            "or pass the model file as --source (source= in a stack)."
        )
    return existing(spec.export, "export", spec)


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
    for file in (model, *external_data(model)):
        target = folder / file.relative_to(model.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


def external_data(model: Path) -> list[Path]:
    """The files that hold an ONNX model's weights. `onnx` would load it whole to tell."""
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
