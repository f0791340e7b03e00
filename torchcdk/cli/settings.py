"""`torchcdk settings`: a settings file to start from."""

import argparse
from pathlib import Path

from torchcdk.cli.options import Subparsers, add_command, add_path

_STARTER = Path(__file__).parent / "starters" / "settings.yaml"
_SCHEMA = Path(__file__).parents[1] / "settings" / "settings.schema.json"


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "settings", "write a commented settings file")
    add_path(
        parser,
        "--destination",
        metavar="FILE",
        help="default: ./torchlambda.yaml, or ./torchcdk.schema.json with --schema",
    )
    parser.add_argument(
        "--schema", action="store_true", help="write the JSON Schema for editors instead"
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.cli.destinations import write_file
    from torchcdk.progress import note

    default = Path("torchcdk.schema.json" if options.schema else "torchlambda.yaml")
    destination = options.destination or default
    write_file(destination, (_SCHEMA if options.schema else _STARTER).read_bytes())
    note(f"Wrote {destination}")
