"""`torchcdk init`: starts a new CDK app."""

import argparse

from torchcdk.cli.sources import pinned
from torchcdk.progress import note
from torchcdk.starter.new_app import SETTINGS, write_app


def run(options: argparse.Namespace) -> None:
    if options.model_file and not options.source:
        options.parser.error("--model-file needs the weights as --source")
    notes = write_app(options.folder, options.source and pinned(options.source), options.model_file)
    note(f"Wrote a new app. Its settings are in {options.folder / SETTINGS}.")
    for line in notes:
        note(line)
