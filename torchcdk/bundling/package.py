"""One call from a spec to a checked package."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from torchcdk.builder.job import TOKENIZER, CheckReport, Report
from torchcdk.bundling.assets import function_assets
from torchcdk.bundling.check import check_function
from torchcdk.bundling.engine_choice import build_on_best_engine
from torchcdk.bundling.function import build_function, read_sources
from torchcdk.bundling.image import image_context
from torchcdk.bundling.layer import build_layer
from torchcdk.bundling.options import Artifact, BuilderOptions, BuildOptions, Package, PackageReport
from torchcdk.bundling.sizes import size_problem
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cache.files import Tree
from torchcdk.cache.keys import key_of
from torchcdk.cache.store import cached
from torchcdk.codegen import libraries, main_file
from torchcdk.doubts import weigh
from torchcdk.errors import BuildError
from torchcdk.progress import note, warn
from torchcdk.settings.tokenizer import check_tokenizer
from torchcdk.sources.remote import fetched
from torchcdk.sources.repository import read_repository
from torchcdk.sources.script.runs import one_build
from torchcdk.spec import Spec


@one_build()
def build_package(spec: Spec, options: BuildOptions | None = None) -> Package:
    """Builds whatever the cache lacks. With nothing changed, it needs no Docker or compiler."""
    options = options or BuildOptions()
    spec = _with_local_tokenizer(read_repository(spec))
    _tell(spec, Report(warnings=spec.warnings, doubts=spec.doubts))
    if spec.auto_engine:
        return build_on_best_engine(_build, spec, options)
    return _build(Builder(options.builder), spec, options)


def _build(builder: Builder, spec: Spec, options: BuildOptions) -> Package:
    image, custom = options.packaging == "image", options.handler_dir is not None
    sources, assets = _sources(spec, options), function_assets(spec, custom_handler=custom)

    # The model first: its faults show in seconds, and a first compile takes minutes.
    layer, found = build_layer(
        builder,
        spec,
        custom_handler=custom,
        by_position=not _mention(sources, b"fit_to_model"),
        rebuild=options.rebuild,
    )
    _tell(spec, found)
    spec = spec.model_copy(update={"inputs": found.inputs, "outputs": found.outputs})
    sources = _sources(spec, options)
    if spec.assembly and not (spec.assembly.takes_images or spec.tokenizer):
        spec = spec.model_copy(update={"tokenizer": layer.path.with_name(TOKENIZER)})
        assets = function_assets(spec, custom_handler=custom)
    linked = None if custom else libraries(spec, s3_client=options.s3_client)
    function = build_function(builder, sources, assets=assets, libraries=linked, pack=not image)
    too_large = size_problem(spec, function, layer, image=image)
    if too_large and not options.any_size:
        raise BuildError(too_large)
    if _mention(sources, b"torchcdk"):
        checked = check_function(builder, spec, function, layer, found, rebuild=options.rebuild)
    else:
        unstarted = "The handler has its own runtime loop and model path, so it was not started."
        checked = CheckReport(warnings=(unstarted,))
    _tell(spec, checked)
    if too_large:
        warn(f"{too_large}\nIt runs on this machine as it is.")
    return Package(
        spec=spec,
        function=function,
        layer=layer,
        report=PackageReport(
            lines=found.lines + checked.lines,
            warnings=found.warnings + checked.warnings,
            error=found.model_error if custom or spec.tolerance is not None else checked.error,
            limit=(spec.tolerance is None and checked.limit) or spec.model_tolerance,
            top1_agreement=checked.top1_agreement,
            probe=found.probe,
            peak_bytes=checked.peak_bytes,
        ),
        image=image_context(function, layer) if image else None,
    )


def _sources(spec: Spec, options: BuildOptions) -> Tree:
    if not options.handler_dir:
        return {"main.cpp": main_file(spec, s3_client=options.s3_client).encode()}
    sources = read_sources(options.handler_dir)
    if options.s3_client and not _mention(sources, b"s3_store"):
        raise BuildError(
            f"s3_client is on, but the handler in {options.handler_dir} does not link it. "
            "Add `.store = s3_store` at the end of its Spec."
        )
    return sources


def _mention(sources: Tree, word: bytes) -> bool:
    return any(word in text for text in sources.values())


def _tell(spec: Spec, report: Report) -> None:
    """Raises Doubted."""
    for line in report.lines:
        note(line)
    for warning in report.warnings:
        warn(warning)
    for line in weigh(report.doubts, spec.accept, spec.path.name):
        note(line)


def build_sources(
    folder: Path,
    options: BuilderOptions,
    *,
    compiler_flags: Sequence[str] = (),
    aws_components: Sequence[str] = (),
) -> Artifact:
    """Compiles a folder of generated or hand-written sources into a function's zip."""
    return build_function(
        Builder(options),
        read_sources(folder),
        compiler_flags=tuple(compiler_flags),
        aws_components=tuple(aws_components),
    )


def prepare_builder(options: BuilderOptions) -> None:
    """Downloads and installs the builder, and compiles nothing."""
    Builder(options).python()


def _with_local_tokenizer(spec: Spec) -> Spec:
    if not spec.remote_tokenizer:
        return spec

    def fill(entry: Path) -> None:
        with fetched(spec, source=False) as local:
            assert local.tokenizer
            check_tokenizer(local.tokenizer, spec.most_tokens)
            shutil.copyfile(local.tokenizer, entry / "tokenizer.json")

    entry = cached(key_of("tokenizer", spec.remote_tokenizer, spec.most_tokens), fill)
    return spec.model_copy(update={"tokenizer": entry / "tokenizer.json", "remote_tokenizer": None})
