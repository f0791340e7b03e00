"""`torchcdk build`: compiles a folder of C and C++ into a function's zip."""

import argparse
import re
import shlex
import shutil

from torchcdk.cli.options import Subparsers, add_bundling, add_command, add_path

FLAG_STRINGS = {
    "--compilation": "for the compiler",
    "--docker": "for `docker` itself",
    "--docker-build": "for `docker build`",
    "--docker-run": "for `docker run`",
}


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "build", "compile a folder of C and C++ into a function's zip")
    add_path(parser, "source", folder=True, metavar="SOURCE_DIR", help="the folder to compile")
    add_path(
        parser,
        "--destination",
        default="./torchlambda.zip",
        metavar="FILE",
        help="default: %(default)s",
    )
    add_bundling(parser)
    for name, purpose in FLAG_STRINGS.items():
        parser.add_argument(
            name, type=_flags, default=(), metavar='"FLAGS"', help=f"flags {purpose}"
        )
    parser.add_argument(
        "--aws-components",
        nargs="+",
        default=(),
        metavar="NAME",
        help="parts of the AWS SDK to link besides core, such as s3 dynamodb",
    )
    parser.add_argument("--image", help="the builder's base image (default: Amazon Linux 2023)")
    parser.add_argument(
        "--pytorch-version",
        type=_release,
        metavar="RELEASE",
        help="link this release's CPU wheel, not the pinned one",
    )
    parser.add_argument(
        "--no-run", action="store_true", help="set the builder up, but compile nothing"
    )
    ignored = parser.add_argument_group("accepted from torchlambda, with no effect")
    ignored.add_argument("--pytorch", nargs="+", metavar="K=V")
    ignored.add_argument("--aws", nargs="+", metavar="K=V")
    ignored.add_argument("--operations", metavar="FILE")


def _flags(text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot split the flags: {error}") from None


def _release(text: str) -> str | None:
    if text.lower() in ("latest", "none"):
        return None
    if match := re.fullmatch(r"v?(\d+\.\d+)(\.\d+)?(\+cpu)?", text):
        return match[1] + (match[2] or ".0")
    raise argparse.ArgumentTypeError(
        f"{text!r} is no release, such as 2.13.0. PyTorch comes prebuilt, so not at any commit"
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.bundling import build_sources, prepare_builder
    from torchcdk.bundling.options import BuilderOptions
    from torchcdk.cache.files import atomic_write
    from torchcdk.cli.destinations import check_file
    from torchcdk.progress import note, warn

    for name in ("pytorch", "aws", "operations"):
        if getattr(options, name):
            warn(f"--{name} has no effect: prebuilt libraries are used.")
    if options.pytorch_version:
        warn(f"Using PyTorch {options.pytorch_version}. Only the pinned release is tested.")
    builder = BuilderOptions(
        bundling=options.bundling,
        base_image=options.image,
        docker_flags=options.docker,
        docker_build_flags=options.docker_build,
        docker_run_flags=options.docker_run,
        torch_version=options.pytorch_version,
    )
    if options.no_run:
        prepare_builder(builder)
        return

    check_file(options.destination)
    function = build_sources(
        options.source,
        builder,
        compiler_flags=options.compilation,
        aws_components=tuple(options.aws_components),
    )
    with atomic_write(options.destination) as temporary:
        shutil.copyfile(function.path, temporary)
    note(f"Wrote {options.destination} ({function.unzipped_bytes:,} bytes unzipped)")
