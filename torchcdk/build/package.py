"""One call from a spec to a checked package."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from torchcdk.build.cache import cached
from torchcdk.build.function import build_function, read_sources
from torchcdk.build.image import image_context
from torchcdk.build.launcher import Builder
from torchcdk.build.layer import build_layer
from torchcdk.build.options import Artifact, BuilderOptions, BuildOptions, Package
from torchcdk.build.progress import warn
from torchcdk.build.remote import fetched
from torchcdk.build.sizes import check_size
from torchcdk.build.sources import key_of
from torchcdk.codegen import generate, generate_assets
from torchcdk.errors import BuildError
from torchcdk.settings.tokenizer import check_tokenizer
from torchcdk.spec import Spec


def build_package(spec: Spec, options: BuildOptions | None = None) -> Package:
    """Builds whatever the cache lacks. With nothing changed, it needs no Docker or compiler."""
    options = options or BuildOptions()
    spec, builder = _with_local_tokenizer(spec), Builder(options.builder)
    if options.handler_dir:
        sources = {**read_sources(options.handler_dir), **generate_assets(spec)}
        if options.s3_client and not any(b"s3_store" in text for text in sources.values()):
            raise BuildError(
                f"s3_client is on, but the handler in {options.handler_dir} does not link it. "
                "Add `.store = s3_store` at the end of its Spec."
            )
    else:
        sources = generate(spec, s3_client=options.s3_client)
    image, custom = options.packaging == "image", options.handler_dir is not None

    # The model first: its faults show in seconds, and a first compile takes minutes.
    layer, report = build_layer(builder, spec, custom_handler=custom)
    function = build_function(builder, sources, pack=not image)
    check_size(spec, function, layer, image=image)
    if custom and not any(b"torchcdk" in text for text in sources.values()):
        warn("The handler has its own runtime loop and model path, so it was not started.")
    else:
        _start_once(builder, function, layer, None if custom else report.probe)
    return Package(
        function=function,
        layer=layer,
        report=report,
        image=image_context(function, layer) if image else None,
    )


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
            check_tokenizer(local.tokenizer, spec.max_length)
            shutil.copyfile(local.tokenizer, entry / "tokenizer.json")

    entry = cached(key_of("tokenizer", spec.remote_tokenizer, spec.max_length), fill)
    return spec.model_copy(update={"tokenizer": entry / "tokenizer.json", "remote_tokenizer": None})


def _start_once(builder: Builder, function: Artifact, layer: Artifact, probe: str | None) -> None:
    def fill(entry: Path) -> None:
        inside = builder.route.inside
        job = {"function_zip": inside(function.path), "layer_zip": inside(layer.path)}
        for line in builder.order("Starting it once", {**job, "probe": probe}, entry).lines:
            warn(line)

    cached(key_of("started", function.key, layer.key), fill)
