"""The function's code: a program that names what is linked, and assets that hold the settings."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from torchcdk import pins
from torchcdk.builder.job import ARTIFACT, CODE_SUFFIXES, SOURCE_SUFFIXES, FunctionReport, Report
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import FunctionCode
from torchcdk.bundling.toolchain import archives
from torchcdk.bundling.toolchain.install import install_torch
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache import keys
from torchcdk.cache.code import library_sources
from torchcdk.cache.files import Tree, read_tree, with_unix_lines, write_tree
from torchcdk.cache.store import cached, scratch_folder
from torchcdk.codegen import generate_assets, libraries, main_file
from torchcdk.errors import BuildError
from torchcdk.progress import warn
from torchcdk.spec import Spec

_UNIX = 3  # on Windows, zipfile would mark the modes as meaningless


def build_function(builder: Builder, spec: Spec, options: BuildOptions) -> FunctionCode:
    assets = build_assets(spec, folder := options.handler_dir)
    if folder:
        program = custom_program(builder, folder, options)
    else:
        sources = {"main.cpp": main_file(spec, s3_client=options.s3_client).encode()}
        linked = libraries(spec, s3_client=options.s3_client)
        program = compile_program(builder, sources, libraries=linked, pack=options.packs)
    return replace(program, parts=(*program.parts, assets), key=keys.function(program.key, assets))


def build_assets(spec: Spec, handler_dir: Path | None) -> Path:
    """Their zip is cached, since packing a large tokenizer takes seconds."""
    own = read_assets(handler_dir) if handler_dir else {}

    def fill(entry: Path) -> None:
        _write_zip(own | generate_assets(spec), entry / ARTIFACT)

    return cached(keys.assets(spec, own), fill) / ARTIFACT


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
        "pack": pack,
        "compiler_flags": compiler_flags,
        "aws_components": aws_components,
    }
    version = builder.options.torch_version or pins.TORCH_VERSION

    def torch_dir() -> PurePosixPath | None:
        is_pinned = version == pins.TORCH_VERSION
        return None if is_pinned else install_torch(builder.route, builder.prefix, version)

    def pack_libtorch(entry: Path) -> None:
        builder.order("Packing libtorch", {"kind": "pack", "torch_dir": torch_dir()}, entry, Report)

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
    packs = [cached(keys.packed_libtorch(version), pack_libtorch)] if report.needs_pack else []
    parts = tuple(folder / ARTIFACT for folder in (*packs, entry))
    return FunctionCode(parts=parts, key=entry.name, linked=report.linked)


def _write_zip(files: Tree, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = _UNIX, 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
