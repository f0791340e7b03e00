"""Arguments that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import shtab

if TYPE_CHECKING:
    from torchcdk.bundling.options import BuildOptions

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

SETTINGS_HELP = (
    "the settings file, a Hugging Face repository (hf://OWNER/NAME) or folder, or an archive"
)


def add_command(
    subparsers: Subparsers, name: str, summary: str, **options: Any
) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    return subparsers.add_parser(name, help=summary, description=description, **options)


def add_path(
    parser: argparse.ArgumentParser, name: str, *, folder: bool = False, **options: Any
) -> None:
    """An argument that the shell completes as a file, or as a folder."""
    action = parser.add_argument(name, **{"type": Path, **options})
    vars(action)["complete"] = shtab.DIRECTORY if folder else shtab.FILE


def add_settings(parser: argparse.ArgumentParser) -> None:
    add_path(parser, "settings", type=str, metavar="SETTINGS", help=SETTINGS_HELP)


def add_bundling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bundling",
        choices=("auto", "docker", "local"),
        default="auto",
        help="where to compile (default: in Docker if it answers, else on a Linux host)",
    )


def add_build_options(
    parser: argparse.ArgumentParser,
    *,
    handler_dir: bool = True,
    package: bool = False,
    s3_client: bool = False,
) -> None:
    # Kept as text, since a Path would spoil the slashes of s3:// and hf://.
    add_path(parser, "--source", type=str, metavar="FILE", help="the model, in place of `source`")
    if handler_dir:
        add_path(
            parser,
            "--handler-dir",
            folder=True,
            metavar="DIR",
            help="hand-edited C++, in place of the generated main.cpp",
        )
    add_bundling(parser)
    parser.add_argument(
        "--rebuild", action="store_true", help="make the model again, whatever the cache holds"
    )
    if package:
        parser.add_argument(
            "--package",
            choices=("zip", "image"),
            default="zip",
            help="as in the stack; an image has room for a larger model (default: zip)",
        )
    if s3_client:
        parser.add_argument(
            "--s3-client", action="store_true", help="link the S3 client, as s3_client=True does"
        )


def build_options(options: argparse.Namespace, *, any_size: bool = False) -> "BuildOptions":
    """From whichever of the flags above the command has."""
    from torchcdk.bundling.options import BuilderOptions, BuildOptions

    return BuildOptions(
        builder=BuilderOptions(bundling=options.bundling),
        packaging=getattr(options, "package", "zip"),
        handler_dir=getattr(options, "handler_dir", None),
        s3_client=getattr(options, "s3_client", False),
        rebuild=options.rebuild,
        any_size=any_size,
    )
