"""`torchcdk init`: starts a new CDK app."""

import argparse
from pathlib import Path

from torchcdk.cli.options import Subparsers, add_command, add_path


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers, "init", "start a new CDK app, with tests, a pipeline and a workflow"
    )
    add_path(
        parser,
        "folder",
        folder=True,
        nargs="?",
        default=Path(),
        metavar="DIR",
        help="default: here",
    )
    add_path(
        parser,
        "--source",
        type=str,
        metavar="MODEL",
        help="draft settings for this model file, archive, repository (hf://OWNER/NAME) or folder",
    )
    add_path(parser, "--model-file", metavar="FILE", help="its class, if it is only weights")


def run(options: argparse.Namespace) -> None:
    from torchcdk.cli.sources import pinned
    from torchcdk.progress import note
    from torchcdk.starter.new_app import SETTINGS, write_app

    if options.model_file and not options.source:
        options.parser.error("--model-file needs the weights as --source")
    notes = write_app(options.folder, options.source and pinned(options.source), options.model_file)
    note(f"Wrote a new app. Its settings are in {options.folder / SETTINGS}.")
    for line in notes:
        note(line)
