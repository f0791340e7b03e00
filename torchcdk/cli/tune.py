"""`torchcdk tune`: which engine, precision and memory size suit a model."""

import argparse

from torchcdk.cli.options import (
    Subparsers,
    add_build_options,
    add_command,
    add_settings,
    build_options,
)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "tune", "measure the engines and precisions, and pick one")
    add_settings(parser)
    add_build_options(parser, handler_dir=False)


def run(options: argparse.Namespace) -> None:
    from torchcdk.cli.sources import load_arguments
    from torchcdk.tune import compare, print_report

    settings = load_arguments(options.settings, options.source)
    print_report(compare(settings, build_options(options)))
