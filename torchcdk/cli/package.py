"""`torchcdk package`: the function's zip and the layer's, without CDK."""

import argparse
import shutil
from contextlib import ExitStack

from torchcdk.cli.options import (
    Subparsers,
    add_build_options,
    add_command,
    add_path,
    add_settings,
    build_options,
)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "package", "build function.zip and layer.zip from settings")
    add_settings(parser)
    add_build_options(parser, s3_client=True)
    add_path(
        parser, "--destination", folder=True, required=True, metavar="DIR", help="where they go"
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.bundling import build_package, size_table
    from torchcdk.cache.files import atomic_write
    from torchcdk.cli.destinations import check_folder
    from torchcdk.cli.sources import load_arguments
    from torchcdk.sources.opening import resolve

    spec = resolve(load_arguments(options.settings, options.source))
    check_folder(options.destination)
    package = build_package(spec, build_options(options))
    # Both are copied before either is renamed, so that a full disk leaves the old pair whole.
    with ExitStack() as stack:
        for name, artifact in (("function.zip", package.function), ("layer.zip", package.layer)):
            temporary = stack.enter_context(atomic_write(options.destination / name))
            shutil.copyfile(artifact.path, temporary)
    if not options.silent:
        print(size_table(package))
