"""`torchcdk settings`: a settings file to start from."""

import argparse
from pathlib import Path

from torchcdk.cli.destinations import write_file
from torchcdk.progress import note

_STARTER = Path(__file__).parent / "starters" / "settings.yaml"
_SCHEMA = Path(__file__).parents[1] / "settings" / "settings.schema.json"


def run(options: argparse.Namespace) -> None:
    default = Path("torchcdk.schema.json" if options.schema else "torchlambda.yaml")
    destination = options.destination or default
    write_file(destination, (_SCHEMA if options.schema else _STARTER).read_bytes())
    note(f"Wrote {destination}")
