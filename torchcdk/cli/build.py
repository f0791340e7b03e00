"""`torchcdk build`: compiles a folder of C and C++ into a function's zip."""

import argparse

from torchcdk.bundling import build_sources, prepare_builder
from torchcdk.bundling.options import BuilderOptions
from torchcdk.cache.files import atomic_write
from torchcdk.cli.destinations import check_file
from torchcdk.progress import note, warn


def run(options: argparse.Namespace) -> None:
    for name in ("pytorch", "aws", "operations"):
        if getattr(options, name):
            warn(f"--{name} has no effect: prebuilt libraries are used.")
    if options.pytorch_version:
        warn(f"Using PyTorch {options.pytorch_version}. Only the pinned release is tested.")
    builder = BuilderOptions(
        bundling=options.bundling,
        base_image=options.image,
        docker_flags=options.docker,
        docker_build_flags=options.docker_build,
        docker_run_flags=options.docker_run,
        torch_version=options.pytorch_version,
    )
    if options.no_run:
        prepare_builder(builder)
        return

    check_file(options.destination)
    function = build_sources(
        options.source,
        builder,
        compiler_flags=options.compilation,
        aws_components=tuple(options.aws_components),
    )
    with atomic_write(options.destination) as temporary:
        function.write(temporary)
    note(f"Wrote {options.destination} ({function.unzipped_bytes:,} bytes unzipped)")
