"""Opens a bundle: unpacks it into the cache, and finds the model in it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torchcdk.cache.files import content_hash, sha256_of
from torchcdk.cache.keys import key_of
from torchcdk.cache.store import cached
from torchcdk.errors import SettingsError
from torchcdk.model_files.archive import open_archive, read_archive
from torchcdk.model_files.bundle import Contents, bundle_name, check_limits, files_in, unwrapped
from torchcdk.model_files.extraction import extract
from torchcdk.model_files.formats import ModelFormat, detect_format, is_zip
from torchcdk.model_files.model_server import Checkpoint, read_checkpoint, symbols_in
from torchcdk.model_files.python_handlers import idle_steps
from torchcdk.model_files.sagemaker import (
    defined_in,
    idle_functions,
    inference_script,
    read_sagemaker,
)
from torchcdk.model_files.tarball import untar, zip_folder
from torchcdk.progress import step
from torchcdk.settings.bundle import keeps_photo, written_ranks
from torchcdk.settings.signature import read_signature
from torchcdk.sources.remote import fetched, file_name
from torchcdk.spec import Spec

_ZIP = "model.mar"
_TRANSLATION = "the graph as translated to ONNX (not with MXNet itself)"


def open_bundle(spec: Spec, written: dict[str, Any]) -> Contents:
    """`written` holds the settings' own keys."""
    assert spec.bundle
    shown, path = spec.bundle, _unpacked(spec, spec.bundle)
    folder = unwrapped(path) if path.is_dir() else None
    if folder is None or symbols_in(folder):
        return _mxnet(folder or path, shown, written)

    name = bundle_name(spec.source.name if spec.source else file_name(shown))
    if is_torchserve(folder):
        archive = cached(
            key_of("mar", folder_key(folder)), lambda to: zip_folder(folder, to / _ZIP)
        )
        return Contents(
            source=archive / _ZIP,
            keys={"name": read_archive(archive / _ZIP).name or name},
            lines=(f"From {shown}: a TorchServe archive.",),
        )
    # A script from outside expects the folder that SageMaker would give it.
    is_outside = spec.model_file and "model_fn" in defined_in(spec.model_file)
    contents = read_sagemaker(path if is_outside else folder, shown, spec.model_file)
    return replace(contents, keys={"name": name})


def is_torchserve(folder: Path) -> bool:
    return (folder / "MAR-INF/MANIFEST.json").is_file() and not symbols_in(folder)


def folder_key(folder: Path) -> str:
    return key_of("folder", {name: content_hash(folder / name) for name in files_in(folder)})


def _unpacked(spec: Spec, shown: str) -> Path:
    """A folder, or one file of an MXNet checkpoint."""
    if spec.remote_source:

        def download(entry: Path) -> None:
            with fetched(spec.model_copy(update={"remote_tokenizer": None})) as local:
                assert local.source
                if not _is_packed(local.source):
                    raise SettingsError(
                        f"{shown} is {detect_format(local.source).value}, and not an archive. An "
                        "MXNet checkpoint at an address must be one tar.gz or zip."
                    )
                _unpack(local.source, entry / "files", shown)

        return cached(key_of("unpacked", spec.remote_source), download) / "files"

    source = spec.source
    assert source
    if not source.exists():
        raise SettingsError(f"{spec.path}: `source` names {source}, which does not exist.")
    if source.is_dir() or not _is_packed(source):
        return source
    key = key_of("unpacked", sha256_of(source))
    return cached(key, lambda entry: _unpack(source, entry / "files", shown)) / "files"


def _is_packed(file: Path) -> bool:
    return is_zip(file) or detect_format(file) is ModelFormat.TARBALL


def _unpack(file: Path, folder: Path, shown: str) -> None:
    with step(f"Unpacking {shown}"):
        if not is_zip(file):
            untar(file, folder, shown)
            return
        with open_archive(file) as archive:
            members = archive.infolist()
        check_limits(shown, len(members), sum(member.file_size for member in members))
        extract(file, folder)


def _mxnet(source: Path, shown: str, written: dict[str, Any]) -> Contents:
    from torchcdk.sources.mxnet import translated  # onnx is slow to import

    checkpoint = read_checkpoint(source, shown)
    declared = read_signature(checkpoint.signature) if checkpoint.signature else []
    shapes = [one.shape for one in declared]
    photo = _photo_size(checkpoint, shapes) if keeps_photo(written) else None
    ranks = written_ranks(written)
    model = translated(checkpoint, ranks if any(ranks) else [len(shape) for shape in shapes])

    among = f" (of {checkpoint.epochs} epochs)" if checkpoint.epochs > 1 else ""
    taken = f"{checkpoint.symbol.name} with {checkpoint.params.name}{among}, translated to ONNX"
    if checkpoint.labels and "labels" not in written:
        taken += f", and {len(checkpoint.labels)} labels from synset.txt"
    lines = [f"From {shown}: {taken}."]
    if photo:
        lines.append(
            f"As the stock vision service does, it takes a photo resized to {list(photo)} by "
            "OpenCV's bicubic filter, with no crop, in RGB from 0 to 255, not normalised. Keys "
            "that you give win."
        )
    script = inference_script(source, shown) if source.is_dir() else None
    return Contents(
        source=model,
        keys={"name": checkpoint.name},
        photo=photo,
        signature=None if checkpoint.takes_photos else checkpoint.signature,
        labels=checkpoint.labels,
        python_handler=checkpoint.python_handler,
        original=_TRANSLATION,
        lines=tuple(lines),
        doubts=idle_functions(script, runs_model_fn=False)
        + idle_steps(checkpoint.python_handler, checkpoint.symbol.parent),
    )


def _photo_size(checkpoint: Checkpoint, shapes: list[list[int]]) -> tuple[int, int] | None:
    if checkpoint.takes_photos and not checkpoint.python_handler:
        match shapes:
            case [[_, 3, height, width]] if min(height, width) > 0:
                return height, width
    return None
