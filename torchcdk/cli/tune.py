"""`torchcdk tune`: which engine, precision and memory size suit a model."""

import argparse

from torchcdk.cli.sources import build_options, load_arguments
from torchcdk.tune import compare, print_report


def run(options: argparse.Namespace) -> None:
    settings = load_arguments(options.settings, options.source).models.pick(
        options.model, "--model"
    )
    print_report(compare(settings, build_options(options)))
