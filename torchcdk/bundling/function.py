"""The function's code: a program that names what is linked, and assets that hold the settings."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from torchcdk import pins
from torchcdk.builder.job import (
    ARTIFACT,
    CODE_SUFFIXES,
    KERNELS,
    SOURCE_SUFFIXES,
    FunctionReport,
    Report,
)
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import FunctionCode
from torchcdk.bundling.toolchain import archives
from torchcdk.bundling.toolchain.install import install_torch
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.code import library_sources
from torchcdk.cache.files import Tree, read_tree, tree_hash, with_unix_lines, write_tree
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.codegen import generate_assets, libraries, main_file
from torchcdk.errors import BuildError
from torchcdk.progress import warn
from torchcdk.spec import Spec
from torchcdk.zips import zip_member


def build_function(builder: Builder, spec: Spec, options: BuildOptions) -> FunctionCode:
    assets = build_assets(spec, folder := options.handler_dir)
    if folder:
        program = custom_program(builder, folder, options)
    else:
        sources = {"main.cpp": main_file(spec, s3_client=options.s3_client).encode()}
        linked = libraries(spec, s3_client=options.s3_client)
        program = compile_program(builder, sources, libraries=linked, pack=options.packs)
    key = keys.function(program.key, (assets / "hash").read_text())
    return replace(program, parts=(*program.parts, assets / ARTIFACT), key=key)


def build_assets(spec: Spec, handler_dir: Path | None) -> Path:
    """The entry of their zip and their hash. Packing a large tokenizer takes seconds."""
    own = read_assets(handler_dir) if handler_dir else {}

    def fill(entry: Path) -> None:
        (entry / "hash").write_text(tree_hash(files := own | generate_assets(spec)))
        with zipfile.ZipFile(entry / ARTIFACT, "w") as archive:
            for name, content in sorted(files.items()):
                archive.writestr(zip_member(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

    return cached(keys.assets(spec, own), fill)


def custom_program(builder: Builder, folder: Path, options: BuildOptions) -> FunctionCode:
    program = compile_program(builder, read_code(folder), pack=options.packs)
    if options.s3_client and not program.links("s3"):
        raise BuildError(
            f"s3_client is on, but the handler in {folder} does not link it. "
            "Set `store` to `s3_store` in its Spec."
        )
    return program


def read_code(folder: Path) -> dict[str, bytes]:
    """The C and C++ files under a user's folder."""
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
    return with_unix_lines(code)


def read_assets(folder: Path) -> dict[str, bytes]:
    assets = read_tree(folder / "assets") if (folder / "assets").is_dir() else {}
    return {f"assets/{name}": content for name, content in assets.items()}


def compile_kernels(builder: Builder) -> Path:
    """The library with which the builder's Python runs a quantized model."""

    def fill(entry: Path) -> None:
        with scratch_folder() as scratch:
            write_tree(library_sources(), scratch / "library")
            job = {"kind": "kernels", "library": builder.route.inside(scratch / "library")}
            builder.order("Compiling the kernels", job, entry, Report)

    return cached(keys.kernels(), fill) / KERNELS


def compile_program(
    builder: Builder,
    sources: Tree,
    *,
    libraries: list[str] | None = None,
    pack: bool = True,
    compiler_flags: Sequence[str] = (),
    aws_components: Sequence[str] = (),
) -> FunctionCode:
    """With no `libraries`, the builder links those that the sources turn out to need."""
    choices = {
        "libraries": libraries,
        "compiler_flags": compiler_flags,
        "aws_components": aws_components,
    }
    version = builder.options.torch_version or pins.TORCH_VERSION

    def torch_dir() -> PurePosixPath | None:
        is_pinned = version == pins.TORCH_VERSION
        return None if is_pinned else install_torch(builder.route, builder.prefix, version)

    def add_libtorch(entry: Path) -> None:
        job = {"kind": "libtorch", "torch_dir": torch_dir(), "pack": pack}
        builder.order("Packing libtorch" if pack else "Adding libtorch", job, entry, Report)

    def fill(entry: Path) -> None:
        inside = builder.route.inside
        with scratch_folder() as scratch:
            write_tree(sources, scratch / "sources")
            write_tree(library_sources(), scratch / "library")
            job = {
                "kind": "function",
                "sources": inside(scratch / "sources"),
                "library": inside(scratch / "library"),
                "torch_dir": torch_dir(),
                **choices,
            }
            if libraries is None:
                job["aws_lambda_sources"] = inside(archives.fetch_aws_lambda_sources())
            for line in builder.order(
                "Compiling the function", job, entry, FunctionReport
            ).warnings:
                warn(line)

    entry = cached(keys.program(sources, version, choices), fill)
    report = FunctionReport.kept_in(entry)
    shared = [cached(keys.libtorch(version, pack), add_libtorch)] if report.needs_libtorch else []
    return FunctionCode(
        parts=tuple(folder / ARTIFACT for folder in (*shared, entry)),
        key=keys.function(*(folder.name for folder in (*shared, entry))),
        linked=report.linked,
    )
