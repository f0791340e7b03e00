"""`torchcdk layer`: zips a model file, unchanged, as a Lambda layer."""

import argparse
import stat
import zipfile
from pathlib import Path, PurePosixPath

from torchcdk.cli.options import Subparsers, add_command, add_path
from torchcdk.errors import TorchCdkError

_METHODS = {
    "STORED": zipfile.ZIP_STORED,
    "DEFLATED": zipfile.ZIP_DEFLATED,
    "BZIP2": zipfile.ZIP_BZIP2,
    "LZMA": zipfile.ZIP_LZMA,
}
_UNIX = 3


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "layer", "zip a TorchScript model as a layer")
    add_path(parser, "model", metavar="MODEL", help="it keeps its file name")
    add_path(
        parser, "--destination", default="./model.zip", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--directory", type=_directory, default="", metavar="D", help="put the model in /opt/D"
    )
    parser.add_argument(
        "--compression",
        type=str.upper,
        choices=_METHODS,
        default="STORED",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--compression-level",
        type=int,
        choices=range(10),
        metavar="N",
        help="0 to 9 for DEFLATED, 1 to 9 for BZIP2",
    )


def _directory(text: str) -> PurePosixPath:
    directory = PurePosixPath(text.replace("\\", "/").lstrip("/"))
    if ".." in directory.parts:
        raise argparse.ArgumentTypeError("it must lie within /opt, so it cannot hold '..'")
    return directory


def run(options: argparse.Namespace) -> None:
    from torchcdk.cache.files import atomic_write
    from torchcdk.cli.destinations import check_file
    from torchcdk.progress import note, warn

    _check_model(options.model)
    check_file(options.destination)
    if options.destination.exists() and options.destination.samefile(options.model):
        raise TorchCdkError(f"{options.model} would be overwritten. Give another --destination.")
    if options.compression == "BZIP2" and options.compression_level == 0:
        raise TorchCdkError("BZIP2 takes a --compression-level from 1 to 9.")
    if options.compression in ("BZIP2", "LZMA"):
        warn(f"Lambda is not known to unpack {options.compression}. STORED and DEFLATED are safe.")

    # A fixed date and mode: the same zip on every machine, and one that Lambda's user can read.
    entry = zipfile.ZipInfo(str(options.directory / options.model.name))
    entry.create_system = _UNIX
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    method, level = _METHODS[options.compression], options.compression_level
    with atomic_write(options.destination) as temporary, zipfile.ZipFile(temporary, "w") as layer:
        layer.writestr(entry, options.model.read_bytes(), method, level)
    note(f"Wrote {options.destination}. Its function needs `model: /opt/{entry.filename}`.")


def _check_model(model: Path) -> None:
    from torchcdk.bundling.sizes import ZIP_LIMIT_BYTES
    from torchcdk.model_files.formats import ModelFormat, detect_format
    from torchcdk.progress import warn
    from torchcdk.sources.refusals import refusal

    if not model.is_file():
        raise TorchCdkError(f"There is no file {model}. Give the TorchScript model's path.")
    if (size := model.stat().st_size) >= ZIP_LIMIT_BYTES:
        raise TorchCdkError(
            f"{model} has {size:,} bytes, but a function and its layers must total under "
            f'{ZIP_LIMIT_BYTES:,}. Deploy it with `quantize: int8` or `package="image"`.'
        )
    found = detect_format(model)
    if found in (ModelFormat.EMPTY, ModelFormat.LFS_POINTER, ModelFormat.DAMAGED_ZIP):
        raise refusal(str(model), found)
    if found is not ModelFormat.TORCHSCRIPT:
        warn(
            f"{model} is {found.value}, but a generated function loads only TorchScript from this "
            "layer. `torchcdk package` converts other formats."
        )
