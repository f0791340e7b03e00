"""`torchcdk package`: the function's zip and the layer's, without CDK."""

import argparse
import shutil

from torchcdk.bundling import build_models, size_table
from torchcdk.cache.files import atomic_write
from torchcdk.cli.destinations import check_folder
from torchcdk.cli.sources import build_options, specs_of


def run(options: argparse.Namespace) -> None:
    specs = specs_of(options.settings, options.source)
    check_folder(options.destination)
    package = build_models(specs, build_options(options))
    # Both are copied before either is renamed, so that a full disk leaves the old pair whole.
    with (
        atomic_write(options.destination / "function.zip") as function,
        atomic_write(options.destination / "layer.zip") as layer,
    ):
        package.function.write(function)
        shutil.copyfile(package.layer.path, layer)
    if not options.silent:
        print(size_table(package))
