"""Parses the command line."""

import argparse
from collections.abc import Sequence
from importlib import metadata

import shtab

from torchcdk.cli.commands import COMMANDS
from torchcdk.cli.options import FLAG_STRINGS


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="torchcdk", description="Put a PyTorch model on AWS Lambda as a native function."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {_version()}")
    _add_silent(parser, default=False)
    shtab.add_argument_to(parser, "--print-completion", help="print a shell's completion script")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, declare) in COMMANDS.items():
        aliases, sentence = ["scheme"] * (name == "template"), f"{summary[0].upper()}{summary[1:]}."
        command = subparsers.add_parser(name, aliases=aliases, help=summary, description=sentence)
        declare(command)
        command.set_defaults(command=name, parser=command)
        _add_silent(command, default=argparse.SUPPRESS)
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = make_parser()
    options, rest = parser.parse_known_args(_with_flag_strings_joined(arguments))
    # argparse ends a list of positionals at the first option: `invoke SETTINGS --source F INPUT`.
    if hasattr(options, "inputs"):
        options.inputs += [word for word in rest if not word.startswith("--")]
        rest = [word for word in rest if word.startswith("--") and word != "--"]
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _with_flag_strings_joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--compilation -O2` for another option."""
    words = iter(arguments)
    return [f"{word}={next(words, '')}" if word in FLAG_STRINGS else word for word in words]


def _add_silent(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--silent", action="store_true", default=default, help="print no progress messages"
    )


def _version() -> str:
    try:
        return metadata.version("torchcdk")
    except metadata.PackageNotFoundError:
        return "(not installed)"
