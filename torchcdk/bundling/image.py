"""The Docker build context of a function that is deployed as a container image."""

import tarfile
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TypeVar

from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import Artifact, FunctionCode, FunctionPackage
from torchcdk.cache import keys
from torchcdk.cache.code import library_sources
from torchcdk.cache.store import cached

Built = TypeVar("Built", bound=FunctionPackage)


def with_image(package: Built, options: BuildOptions) -> Built:
    if options.packaging != "image":
        return package
    return replace(package, image=image_context(package.function, package.layer))


def image_context(function: FunctionCode, layer: Artifact) -> Artifact:
    dockerfile = library_sources()["image.Dockerfile"]

    def fill(entry: Path) -> None:
        (context := entry / "context").mkdir()
        (context / "Dockerfile").write_bytes(dockerfile)
        _write_tar(function.parts, context / "function.tar")
        _write_tar([layer.path], context / "layer.tar")

    entry = cached(keys.image(function.key, layer.key, dockerfile), fill)
    return Artifact(entry / "context", entry.name, function.unzipped_bytes + layer.unzipped_bytes)


def _write_tar(zips: Sequence[Path], target: Path) -> None:
    """A tar keeps its files' modes on any host, and Docker's ADD unpacks it."""
    folders: set[PurePosixPath] = set()
    with tarfile.open(target, "w") as tar:
        for source in zips:
            with zipfile.ZipFile(source) as archive:
                for member in archive.infolist():
                    for folder in sorted({*PurePosixPath(member.filename).parents[:-1]} - folders):
                        folders.add(folder)
                        entry = tarfile.TarInfo(str(folder))
                        entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                        tar.addfile(entry)
                    entry = tarfile.TarInfo(member.filename)
                    entry.size, entry.mode = member.file_size, member.external_attr >> 16 & 0o777
                    with archive.open(member) as content:
                        tar.addfile(entry, content)
