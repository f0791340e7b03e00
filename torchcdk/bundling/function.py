"""The function's zip: what comes from the settings, or from hand-written sources."""

import shutil
import zipfile
from pathlib import Path

from torchcdk import pins
from torchcdk.builder.job import ARTIFACT, CODE_SUFFIXES, SOURCE_SUFFIXES, Report
from torchcdk.bundling.options import Artifact
from torchcdk.bundling.sizes import zip_artifact
from torchcdk.bundling.toolchain import archives
from torchcdk.bundling.toolchain.install import install_torch
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache.files import Tree, read_tree, write_tree
from torchcdk.cache.keys import (
    digest,
    key_of,
    library_sources,
    python_sources,
    toolchain_key,
    with_unix_lines,
)
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.progress import warn

_UNIX = 3  # on Windows, zipfile would mark the modes as meaningless


def read_sources(folder: Path) -> Tree:
    """The C and C++ files under a user's folder, and its `assets` folder."""
    if not folder.is_dir():
        raise BuildError(f"{folder} is not a folder. `torchcdk template` writes one to start from.")
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    code = {
        name.as_posix(): (folder / name).read_bytes()
        for name in files
        if name.suffix in CODE_SUFFIXES and not any(part.startswith(".") for part in name.parts)
    }
    if not any(Path(name).suffix in SOURCE_SUFFIXES for name in code):
        raise BuildError(f"{folder} holds no C or C++ file. `torchcdk template` writes one.")
    assets = read_tree(folder / "assets") if (folder / "assets").is_dir() else {}
    return with_unix_lines(code) | {f"assets/{name}": content for name, content in assets.items()}


def build_function(
    builder: Builder,
    sources: Tree,
    *,
    assets: Tree | None = None,
    libraries: list[str] | None = None,
    pack: bool = True,
    compiler_flags: tuple[str, ...] = (),
    aws_components: tuple[str, ...] = (),
) -> Artifact:
    """`assets` are added after compiling, so that new labels compile nothing."""
    sources = {name: content for name, content in sources.items() if name not in (assets or ())}
    choices = {
        "libraries": libraries,
        "pack": pack,
        "compiler_flags": compiler_flags,
        "aws_components": aws_components,
    }
    version = builder.options.torch_version or pins.TORCH_VERSION
    library = library_sources()
    recipe = {
        name: content
        for name, content in digest(python_sources(), "builder/", "target.py").items()
        if name.count("/") <= 1 or name.startswith("builder/function/")
    }
    key = key_of(
        "function",
        toolchain_key(),
        version,
        pins.AWS_LAMBDA_SOURCES.sha256,
        recipe,
        digest(library),
        digest(sources),
        choices,
    )

    def fill(entry: Path) -> None:
        inside = builder.route.inside
        with scratch_folder() as scratch:
            write_tree(sources, scratch / "sources")
            write_tree(library, scratch / "library")
            job = {
                "kind": "function",
                "sources": inside(scratch / "sources"),
                "library": inside(scratch / "library"),
                **choices,
            }
            if version != pins.TORCH_VERSION:
                job["torch_dir"] = install_torch(builder.route, builder.prefix, version)
            if libraries is None:
                job["aws_lambda_sources"] = inside(archives.fetch_aws_lambda_sources())
            for line in builder.order("Compiling the function", job, entry, Report).warnings:
                warn(line)

    def add_assets(entry: Path) -> None:
        shutil.copyfile(cached(key, fill) / ARTIFACT, entry / ARTIFACT)
        with zipfile.ZipFile(entry / ARTIFACT, "a") as archive:
            for name, content in sorted((assets or {}).items()):
                member = zipfile.ZipInfo(name)
                member.create_system, member.external_attr = _UNIX, 0o100644 << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)

    if not assets:
        return zip_artifact(cached(key, fill))
    return zip_artifact(cached(key_of("assets", key, digest(assets)), add_assets))
